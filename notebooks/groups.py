# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Who pays?
#
# **Does privacy cost every group the same accuracy, and protect every group as well?**

# %% tags=["parameters", "remove-cell"]
profile = "published"  # or "quick" (a small grid, computed now) or "full" (the whole grid)
methods = None  # None keeps the profile's own; otherwise a list, or text such as "s2-nn,s3-nb"
epsilons = None
repeats = None
seed = 0
out = None  # where a computed profile keeps its studies; by default runs/PROFILE

# %% tags=["remove-cell"]
from dpnotes.report import notebook

notebook.begin()

from dpnotes.book import fairness, sections
from dpnotes.book.profiles import results_for
from dpnotes.report import study_charts

shown = results_for(["groups-adult"], profile, methods=methods, epsilons=epsilons, repeats=repeats, seed=seed, out=out)
groups, gaps = shown.detail("groups"), shown.detail("gaps")
by_sex, by_race = (groups[groups["column"] == name] for name in ("sex", "race"))

# %% tags=["remove-input"]
notebook.say(*fairness.answer(groups), shown.note)

# %% [markdown]
# Noise drowns small signals first, so one might expect small groups to pay most. We look for that on
# Adult, which predicts whether a person earns over 50,000 dollars. The groups are the census's own
# categories. On your table, `--group COL` gives the same charts.
#
# ## Accuracy
#
# Accuracy is highest where one answer is nearly always right, so a gap between groups need not come from
# privacy. Compare each line with its own dashed level.

# %% tags=["hide-input"]
study_charts.group_chart(by_sex, "accuracy", shown.ceilings)

# %% tags=["hide-input"]
study_charts.group_chart(by_race, "accuracy", shown.ceilings)

# %% [markdown]
# An S1 model at a small ε falls back on "low income" for everyone, which costs most where high incomes are
# commonest. Its errors then fall on the high earners of every group alike.
#
# The cost of privacy itself is each group's accuracy without privacy less its accuracy with it, on the same
# split.

# %% tags=["hide-input"]
sections.means_table(fairness.costs(groups), "cost", ["column", "group"], "method")

# %% [markdown]
# ## Leakage
#
# The guarantee is the same for everyone, but an attack's success need not be. Small groups have few test
# rows, so their intervals are wide.

# %% tags=["hide-input"]
study_charts.group_chart(by_sex, "advantage", shown.ceilings)

# %% tags=["hide-input"]
study_charts.group_chart(by_race, "advantage", shown.ceilings)

# %% [markdown]
# ## Fairness gaps
#
# These come from Fairlearn. *Demographic parity* is the largest difference between groups in how often a
# high income is predicted. *Equalised odds* is the largest difference in true-positive or false-positive
# rates. A model that always gives one answer has neither gap, so read them beside accuracy. A largest
# difference is also inflated by chance when some groups are small.

# %% tags=["hide-input"]
notebook.say("Demographic parity:")
sections.means_table(gaps, "demographic_parity_gap", ["column", "method"], "epsilon", digits=2)
notebook.say("Equalised odds:")
sections.means_table(gaps, "equalized_odds_gap", ["column", "method"], "epsilon", digits=2)
