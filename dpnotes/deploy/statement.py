"""The privacy statement that is published with a model."""

import textwrap

from dpnotes.analysis.ceiling import cap_in_words, highest_advantage
from dpnotes.data.tables import SchemaFile
from dpnotes.methods.table import METHODS
from dpnotes.privacy.guarantee import LOCAL, Guarantee


def privacy_statement(method: str, guarantee: Guarantee, rows: int, schema_file: SchemaFile) -> str:
    label = schema_file.schema.label
    unit, units = guarantee.unit, "people" if guarantee.unit == "person" else "rows"
    summary = f" ({METHODS[method].summary})" if method in METHODS else ""
    limits = [
        f"Repeated releases add up. Two models from the same {units} are covered by the sum of their ε and "
        "the sum of their δ. Keep a record of every release.",
        f"The number of {units}, and everything in schema.toml, are treated as public.",
        "A study reads the true data. If one was used to choose this method or ε, that choice is not covered.",
        "The model can reveal what is true of people in general, whether or not they are in the data.",
    ]
    if unit != "person":
        limits.append("The guarantee is for one row. For a person with several rows it is weaker.")
    elif not schema_file.reading.person:
        limits.append("That each row is a different person is the owner's statement, and was not checked.")
    if guarantee.trust == LOCAL:
        limits.append("The rows were randomised here, after collection, so whoever made this release saw them.")
    exposed = schema_file.schema.from_data
    warning = (
        f"WARNING: schema.toml publishes these exactly, and they came from the private rows: {', '.join(exposed)}. "
        "They can give away who is in the data. What follows holds only if they are in fact public knowledge."
    )
    return "\n\n".join(
        [
            "PRIVACY STATEMENT",
            *([textwrap.fill(warning)] if exposed else []),
            textwrap.fill(
                f"This model predicts {label!r}. It was trained on {rows:,} {units} by {method}{summary}, under "
                "differential privacy, with fresh system randomness that was not kept."
            ),
            textwrap.fill(f"{cap_in_words(highest_advantage(guarantee))} It holds within the limits below."),
            "\n".join(textwrap.fill(line, subsequent_indent="    ") for line in str(guarantee).splitlines()),
            "LIMITS",
            "\n".join(textwrap.fill(limit, initial_indent="- ", subsequent_indent="  ") for limit in limits),
        ]
    )
