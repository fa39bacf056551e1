format: jb-book
root: notebooks/findings
parts:
  - caption: The paper, run twice
    chapters:
      - file: notebooks/primer
      - file: notebooks/method
      - file: notebooks/accuracy
      - file: notebooks/membership
      - file: notebooks/attributes
      - file: notebooks/real_data
      - file: notebooks/recommendations
      - file: notebooks/verdicts
  - caption: Beyond the paper
    chapters:
      - file: notebooks/strong_attacks
      - file: notebooks/audits
      - file: notebooks/stage_or_model
      - file: notebooks/boosting
      - file: notebooks/trust
      - file: notebooks/features
      - file: notebooks/delta
      - file: notebooks/groups
      - file: notebooks/costs
      - file: notebooks/estimate
  - caption: Your own table
    chapters:
      - file: notebooks/own_table
      - file: notebooks/discovery
  - caption: Manual
    chapters:
      - file: book/manual/install
      - file: book/manual/commands
      - file: book/manual/studies
      - file: book/manual/releasing
      - file: book/manual/quality
      - file: book/manual/handover
      - file: book/manual/guarantee
      - file: book/manual/audit
      - file: book/manual/tables
      - file: book/manual/datasets
      - file: book/manual/api
      - file: book/manual/formats
      - file: book/manual/extending
      - file: book/manual/rerunning
      - file: book/manual/speed
      - file: book/references
