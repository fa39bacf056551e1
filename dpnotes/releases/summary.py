"""What a release says first, in the terminal and at the head of its card. The privacy statement has the rest."""

import textwrap

from dpnotes.core.attacks.ceiling import plain_risk
from dpnotes.core.methods.registry import ADDITIVE, in_plain_words
from dpnotes.core.privacy.guarantee import DISCOVERED_INSIDE
from dpnotes.messages import quote, quoted
from dpnotes.releases.released import Release

NOT_MEASURED = "Not measured: no rows were held out. With --measure, a release measures its model inside the budget."
NO_SCORECARD = f"There is no scorecard, since this model's columns interact. --method {ADDITIVE} gives one."
DIRECTIONS = {"up": "never falls", "down": "never rises"}
WIDTH, INDENT = 100, 10


def summary_of(release: Release) -> dict[str, list[str]]:
    """Paragraphs, by heading."""
    guarantee, schema_file = release.guarantee, release.schema_file
    privacy = f"{guarantee.lines()['Guarantee']}. A smaller ε (epsilon) is more private."
    if guarantee.unit != "person":
        privacy += " A person with several rows is less protected."
    if schema_file.discovered and not guarantee.schema_source.startswith(DISCOVERED_INSIDE):
        privacy += f" The schema was {guarantee.schema_source}."
    summary = {
        "Model": [f"It predicts {quote(schema_file.schema.label)}, with {in_plain_words(release.method).name}."],
        "Quality": release.quality.headlines() if release.quality else [NOT_MEASURED],
        "Privacy": [privacy],
        "Risk": [plain_risk(guarantee.epsilon, guarantee.delta, guarantee.unit)],
    }
    if release.monotone:
        subject = f"the probability of {quote(release.positive)}" if schema_file.schema.classes else "the prediction"
        summary["Monotone"] = [
            f"As {quote(name)} rises, with the other columns fixed, {subject} {DIRECTIONS[direction]}."
            for name, direction in release.monotone.items()
        ]
    if dropped := schema_file.reading.drop:
        summary["Dropped"] = [f"The model does not use {quoted(dropped, 12)}."]
    return summary


def as_text(summary: dict[str, list[str]]) -> str:
    """Each heading stands in the margin. A path or a command is never broken within a word."""
    lines = []
    for heading, paragraphs in summary.items():
        for at, paragraph in enumerate(paragraphs):
            lines += textwrap.wrap(
                paragraph, WIDTH, initial_indent=("" if at else heading).ljust(INDENT), subsequent_indent=INDENT * " ",
                break_long_words=False, break_on_hyphens=False,
            )  # fmt: skip
    return "\n".join(lines)
