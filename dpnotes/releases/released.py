"""A released model, and the privacy statement that is published with it."""

import hashlib
import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dpnotes.core.attacks.ceiling import risk_in_words
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.releases.quality import Quality
from dpnotes.tables.schema_file import SchemaFile

BLANKS_COUNTED = (
    "A row that could not be read, or had no usable label, was left blank, and still counts in that number.",
    "The guarantee compares well-formed files that dpnotes accepts. Within its limits on size, one row can make it "
    "refuse a file in three ways: bytes that are not in the file's encoding, ambiguous quotation marks, or a repeated "
    "identifier. A workbook with an impossible date is not well formed. Refusals, and notes shown while the table was "
    "read, are not private.",
)
BLANKS_DROPPED = (
    "An earlier dpnotes made this model. It left out rows with no usable label before it counted them, and one row "
    "could change how others were read. The guarantee covers neither.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """A model that may be published. It prints as its privacy statement.

    Attributes:
        rows: How many rows it was trained on, which the guarantee treats as public.
        counts_blank_rows: Whether `rows` includes those that could not be used. In the oldest folders it does not.
        shares: Where the budget of the training rows went: each purpose, and its share. Empty in older folders.
        method_reason: Why this method, if dpnotes chose it.
        ledger: The `epsilon`, `delta`, `limit` and number of `releases` of the ledger that was charged, just after.
        quality: What was measured on held-out rows, inside the budget.
        positive: The class that matters, if one was named.
    """

    method: str
    guarantee: Guarantee
    rows: int
    model: ArrayModel
    schema_file: SchemaFile
    counts_blank_rows: bool = True
    shares: tuple[tuple[str, float], ...] = ()
    method_reason: str = ""
    ledger: dict[str, Any] | None = None
    quality: Quality | None = None
    positive: Any = None

    @cached_property
    def weights(self) -> bytes:
        stream = io.BytesIO()
        np.savez(stream, **self.model.arrays)  # type: ignore[arg-type, unused-ignore]
        return stream.getvalue()

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()

    def __repr__(self) -> str:
        return str(privacy_statement(self))


@dataclass(frozen=True)
class Statement:
    """A privacy statement's parts. The text file and the card both show these, so cannot promise different things."""

    warning: str
    paragraphs: Sequence[str]
    figures: Sequence[str]
    limits: Sequence[str]

    def __str__(self) -> str:
        return "\n\n".join(
            [
                "PRIVACY STATEMENT",
                *(textwrap.fill(text) for text in (self.warning, *self.paragraphs) if text),
                "\n".join(textwrap.fill(line, subsequent_indent="    ") for line in self.figures),
                "LIMITS",
                "\n".join(textwrap.fill(limit, initial_indent="- ", subsequent_indent="  ") for limit in self.limits),
            ]
        )


def privacy_statement(release: Release) -> Statement:
    method, guarantee, rows, schema_file = release.method, release.guarantee, release.rows, release.schema_file
    label = schema_file.schema.label
    unit, units = guarantee.unit, "people" if guarantee.unit == "person" else "rows"
    summary = f" ({METHODS[method].summary})" if method in METHODS else ""
    public = f"Everything in schema.toml is treated as public, and so are the table's header and the number of {units}."
    if schema_file.discovered:
        public = (
            f"The table's header, the label's name, the options given and the number of {units} are treated as public. "
            "The rest of schema.toml was found with noise, at the cost that is given under Schema. Any later edit to "
            "it is treated as public."
        )
    made = f"trained on {rows:,} {units}"
    if release.quality:
        made = f"made from {rows:,} {units}, of which {release.quality.held_out_rows:,} were held out to measure it,"
    limits = [
        f"Repeated releases add up. Two models from the same {units} are covered by the sum of their ε and "
        "the sum of their δ. This statement is for one model; `dpnotes ledger` can keep the total.",
        public,
        *(BLANKS_COUNTED if release.counts_blank_rows else BLANKS_DROPPED),
        "A study reads the true data. If one was used to choose this method or ε, that choice is not covered.",
        "The model can reveal what is true of people in general, whether or not they are in the data.",
    ]
    if unit != "person":
        limits.append("The guarantee is for one row. For a person with several rows it is weaker.")
    elif not schema_file.reading.person:
        limits.append("That each row is a different person is the owner's statement, and was not checked.")
    exposed = schema_file.schema.from_data
    warning = (
        f"WARNING: schema.toml publishes these exactly, and they came from the private rows: {', '.join(exposed)}. "
        "They can give away who is in the data. What follows holds only if they are in fact public knowledge."
    )
    paragraphs = (
        f"This model predicts {label!r}. It was {made} by {method}{summary}, "
        "under differential privacy, with fresh system randomness that was not kept. ε (epsilon) limits what "
        f"the model can reveal about one {unit}: smaller is more private. δ (delta) is a small allowance for "
        "that limit to fail.",
        f"{risk_in_words(guarantee)} All of this holds within the limits below.",
    )
    return Statement(warning if exposed else "", paragraphs, _figures(release), limits)


def _figures(release: Release) -> list[str]:
    lines = str(release.guarantee).splitlines()
    if release.shares:
        lines += ["Where ε went:", *(f"    {share:5.1%} to {purpose}" for purpose, share in release.shares)]
    if release.method_reason:
        lines.append(f"Why this method: {release.method_reason}")
    return lines
