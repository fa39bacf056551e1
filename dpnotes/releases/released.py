"""A released model, and the privacy statement that is published with it."""

import hashlib
import io
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dpnotes.core.attacks.ceiling import risk_in_words
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.registry import METHODS, SYNTHETIC
from dpnotes.core.privacy.guarantee import ADD_OR_REMOVE, Guarantee
from dpnotes.core.schema import Schema
from dpnotes.releases.quality import Quality
from dpnotes.tables.schema_file import SchemaFile

REFUSALS = (
    "The guarantee compares well-formed files that dpnotes accepts. One row can make it refuse a file: by the table's "
    "size or number of classes, bytes outside the file's encoding, ambiguous quotation marks, a repeated identifier, "
    "a header that looks like a row, rows that mostly do not fit the header, or values that do not suit --monotone. "
    "Refusals, dry runs and notes in the terminal are not private."
)
# For older folders, whose `rows` is exact.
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


@dataclass(frozen=True, eq=False)
class Release:
    """A model that may be published. It prints as its privacy statement.

    Attributes:
        rows: A noisy count of the usable rows, or people. In older folders it is exact, and was treated as public.
        counts_blank_rows: Whether `rows` includes those that could not be used, as it did in some older folders.
        shares: Where the budget of the training rows went: each purpose, and its share. Empty in older folders.
        method_reason: Why this method, if dpnotes chose it.
        ledger: The `epsilon`, `delta`, `limit` and number of `releases` of the ledger that was charged, just after.
        quality: What was measured on held-out rows, inside the budget.
        positive: The class that matters, if one was named.
        monotone: "up" or "down", by the name of each column that the model is monotone in.
    """

    method: str
    guarantee: Guarantee
    rows: int
    model: ArrayModel
    schema_file: SchemaFile
    counts_blank_rows: bool = False
    shares: tuple[tuple[str, float], ...] = ()
    method_reason: str = ""
    ledger: dict[str, Any] | None = None
    quality: Quality | None = None
    positive: Any = None
    monotone: Mapping[str, str] = field(default_factory=dict)

    @property
    def schema(self) -> Schema:
        return self.schema_file.schema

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
    public = (
        "The table's header, the label's name, the options given and everything in schema.toml are treated as public."
    )
    if schema_file.discovered:
        public = (
            "The table's header, the label's name, the options given and whatever a schema declared are treated as "
            "public. The rest of schema.toml was found with noise, at the cost that is given under Schema."
        )
    size, reading = f"about {rows:,} {units} (a noisy count)", [REFUSALS]
    if guarantee.adjacency != ADD_OR_REMOVE:
        size, public = f"{rows:,} {units}", f"{public} So is the exact number of {units}."
        reading = list(BLANKS_COUNTED if release.counts_blank_rows else BLANKS_DROPPED)
    made = f"made from {size}, some of which were held out to measure it," if release.quality else f"trained on {size}"
    limits = [
        f"Repeated releases add up. Two models from the same {units} are covered by the sum of their ε and "
        "the sum of their δ. This statement is for one model; `dpnotes ledger` can keep the total.",
        public,
        *reading,
        "A study reads the true data. If one was used to choose this method or ε, that choice is not covered.",
        "The model can reveal what is true of people in general, which needs no row of theirs.",
    ]
    if method == SYNTHETIC:
        limits.append("Sampled rows have this guarantee, and no stronger one. One may match a real person by chance.")
    if unit != "person":
        limits.append("The guarantee is for one row. For a person with several rows it is weaker.")
    elif not schema_file.reading.person:
        limits.append("That each row is a different person is the owner's statement, and dpnotes could not confirm it.")
    exposed = schema_file.schema.from_data  # only an older folder has any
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
