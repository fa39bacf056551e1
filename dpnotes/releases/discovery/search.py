"""From undeclared rows to a schema. Rows are read only to be counted, and every count goes through the budget.

For categories and classes, exact spellings are counted and thresholded, and only those that pass are merged.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.release_shares import DiscoveryPlan
from dpnotes.core.privacy.thresholding import threshold
from dpnotes.core.schema import Array, Categorical, Column, Numeric, Outcome, Schema
from dpnotes.core.tasks import REGRESSION
from dpnotes.messages import InputError, notify, quote, quoted
from dpnotes.releases.discovery import kinds
from dpnotes.releases.discovery.bounds import Found, noisy_bounds
from dpnotes.tables.cells import MISSING, Cells, cell_text, spelling_key, value_key
from dpnotes.tables.identifiers import has_code_name, has_identifier_name
from dpnotes.tables.labels import LONGEST_CLASS
from dpnotes.tables.layout import HEADER_RULE
from dpnotes.tables.matrix import match_categories, measure
from dpnotes.tables.reading import DATE_ORDERS
from dpnotes.tables.release_rows import UndeclaredRows
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.table import MAX_CATEGORIES, MAX_CLASSES, name_key
from dpnotes.tables.times import EPOCH, date_of, parse_dates

MEASURES = (kinds.NUMBER, kinds.DATE, kinds.DURATION)
# Tuned as `plan.py` says. A column of categories gets this many times the share of a column of numbers.
CATEGORY_WEIGHT = 1.5
# Of a numeric label's share, this counts the rows that have one.
COUNT_PART = 0.25
# More classes than this, if all are numbers, are likelier an amount than a rating.
MANY_CLASSES = 10
SPENT = "The budget was spent all the same, and no model was saved."


@dataclass(frozen=True)
class Discovered:
    """What discovery gives to training.

    Attributes:
        usable: A noisy count of the rows that have a usable label.
        error: Its standard error.
    """

    schema_file: SchemaFile
    usable: float
    error: float


def discover(rows: UndeclaredRows, training: Array, plan: DiscoveryPlan, budget: Budget) -> Discovered:
    """`training` marks the rows that may be read. Refusals and notices here depend only on noisy answers."""
    return _Search(rows, np.flatnonzero(training & ~rows.blank), plan, budget).run()


class _Search:
    """The steps of one discovery, which share the rows and what has been found so far."""

    def __init__(self, rows: UndeclaredRows, usable: Array, plan: DiscoveryPlan, budget: Budget) -> None:
        self.rows, self.plan, self.budget = rows, plan, budget
        self.table, self.places, self.reading = rows.table.take(usable), rows.places[usable], rows.table.reading
        self.label, self.is_regression = str(self.reading.label), self.reading.task == REGRESSION
        self.dropped: dict[str, str] = {}
        if self.reading.person:  # a row's place in the file then depends on how many rows other people have
            self.places = np.full(len(usable), np.nan)

    def run(self) -> Discovered:
        # Classes come first, and a number only once the decimal mark is known.
        label = None if self.is_regression else self._classes()
        kind_of = self._kinds()
        self._formats(kind_of)
        outcome, usable, error = label or self._target()
        columns = self._columns(kind_of)
        for reason in dict.fromkeys(self.dropped.values()):
            notify(f"Dropped {quoted([name for name, why in self.dropped.items() if why == reason], 100)}: {reason}.")
        if not columns:
            raise InputError(
                f"No column stood out from the noise. {SPENT} Use more rows, a larger --epsilon, or a --schema."
            )
        schema = Schema(tuple(columns), label=self.label, outcome=outcome)
        dates, durations = (
            frozenset(name for name in schema.names if kind_of[name] == kind) for kind in (kinds.DATE, kinds.DURATION)
        )
        left_out = [name for name in self.rows.features if name in self.dropped]
        schema_file = SchemaFile.build(
            schema, replace(self.reading, drop=(*self.reading.drop, *left_out)), dates=dates, durations=durations,
            drafted=frozenset(), stated_unit=self.rows.stated_unit, discovered=(*self.plan.alone, self.rows.unit),
        )  # fmt: skip
        return Discovered(schema_file, usable, error)

    def _classes(self) -> tuple[Outcome, float, float]:
        mechanism, markers = self.plan.mechanism("label"), self.reading.markers(self.label)
        counts = spelling_counts(self.table.columns[self.label], markers)
        (found,) = self.budget.frequent_keys("classes", mechanism, self.plan.failure_delta / 2, [counts])
        classes = merged(found, MAX_CLASSES, codes=has_code_name(self.label))
        if self.rows.header_is_assumed and name_key(self.label) in map(name_key, classes):
            raise InputError(
                f"{quote(self.label)} is one of its own column's classes, so the header seems to be a row of data, "
                f"which must not be published. {SPENT} If it does name the columns, give --header yes. {HEADER_RULE}"
            )
        least = f"about {self.plan.class_threshold:,.0f} {self._units}"
        if len(classes) < 2:
            raise InputError(
                f"{'Only one class' if classes else 'No class'} of {quote(self.label)} was found, and two are needed: "
                f"at this ε, a class takes {least}. {SPENT} To predict a number, give --task regression. Otherwise "
                "check any notes above, or use more rows, a larger --epsilon, or a reviewed --schema."
            )
        notify(f"Found these classes of {quote(self.label)}: {quoted(classes)}. It takes {least} to find one.")
        if len(classes) > MANY_CLASSES and not np.isnan(np.fmin(*map(Cells.of_objects(classes).numbers, ".,"))).any():
            notify(f"These {len(classes):,} classes are all numbers. To predict a number, give --task regression.")
        self._keep(match_categories(self.table.columns[self.label], classes, markers)[0] < len(classes))
        return typed(classes), sum(found.values()), mechanism.deviation(1) * math.sqrt(len(found))

    def _target(self) -> tuple[Outcome, float, float]:
        mechanism = self.plan.mechanism("label")
        found = self._bounds({self.label: kinds.NUMBER}, mechanism.part(1 - COUNT_PART))
        if not found:
            raise InputError(
                f"Too few labels of {quote(self.label)} are numbers to stand out from the noise. {SPENT} To predict "
                "classes, leave out --task regression. Otherwise check --decimal, or use more rows or more ε."
            )
        self._keep(~np.isnan(self._values(self.label, kinds.NUMBER)))
        count = mechanism.part(COUNT_PART)
        usable = self.budget.add("the number of usable rows", count, np.array([len(self.table)]), 1).item()
        return found[self.label], usable, count.deviation(1)

    def _kinds(self) -> dict[str, str]:
        names = self.rows.features
        # Numbers under an identifier's or a code's name are not amounts. An unnamed first column holds row names.
        known = {
            name: kinds.CODE
            for name in names
            if has_identifier_name(name) or has_code_name(name) or (name == "c1" and "c2" not in self.table.columns)
        }
        if others := [name for name in names if name not in known]:
            counts = [kinds.kind_counts(self.table.columns[n], self.reading.markers(n), self.places) for n in others]
            found = kinds.column_kinds(np.array(counts), self.plan.mechanism("kinds"), self.budget)
            known |= zip(others, found, strict=True)
        return {name: known[name] for name in names}

    def _formats(self, kind_of: dict[str, str]) -> None:
        half, columns, reading = self.plan.mechanism("formats").part(0.5), self.table.columns, self.reading
        numbers = [name for name in kind_of if kind_of[name] == kinds.NUMBER]
        if self.is_regression:
            numbers.append(self.label)
        dates = [name for name in kind_of if kind_of[name] == kinds.DATE]
        decimal, order = reading.decimal, reading.date_order
        if not decimal:
            readings = ((columns[name].numbers("."), columns[name].numbers(",")) for name in numbers)
            likely = "," if reading.separator == ";" else "."
            decimal, (doubt,) = kinds.winner(kinds.votes(readings, len(self.table)), ".,", half, self.budget, likely)
            in_doubt = doubt > kinds.CLEAR
            decimal = decimal or (likely if in_doubt else ".")
            if in_doubt or decimal == ",":
                why = "Numbers such as 1,234 or 1.234 can be read in two ways. " if in_doubt else ""
                mark = "comma" if decimal == "," else "point"
                notify(f"{why}Numbers were read with a decimal {mark}. --decimal changes that.")
        if dates and not order:
            day_first, month_first = ([parse_dates(columns[name].text, each) for name in dates] for each in DATE_ORDERS)
            counts = kinds.votes(zip(day_first, month_first, strict=True), len(self.table), by_column=True)
            order, doubts = kinds.winner(counts, DATE_ORDERS, half, self.budget)
            why = "dates such as 01/02/2024 can be read in two ways, and --date-order would say which"
            self.dropped |= {name: why for name, doubt in zip(dates, doubts, strict=True) if doubt > kinds.CERTAIN}
            if order:
                notify(f"Dates were read {order}. --date-order changes that.")
        self.reading = replace(reading, decimal=decimal, date_order=order)

    def _columns(self, kind_of: dict[str, str]) -> list[Column]:
        """Categories and bounds divide one share, which is fixed, by the number of columns of each."""
        measured = {name: kind for name, kind in kind_of.items() if kind in MEASURES and name not in self.dropped}
        spelt = {name: kind for name, kind in kind_of.items() if kind in (kinds.TEXT, kinds.CODE)}
        mechanism, weight = self.plan.mechanism("values"), CATEGORY_WEIGHT * len(spelt) + len(measured)
        found: dict[str, Column] = {}
        self.dropped |= {name: "it numbers the rows" for name, kind in kind_of.items() if kind == kinds.ROW_NUMBER}
        if spelt:
            found |= self._categories(spelt, mechanism.part(CATEGORY_WEIGHT * len(spelt) / weight))
        if measured:
            found |= self._bounds(measured, mechanism.part(len(measured) / weight))
            reason = "too few values could be read to stand out from the noise"
            self.dropped |= {name: reason for name in measured if name not in found}
        return [found[name] for name in kind_of if name in found]

    def _categories(self, kind_of: dict[str, str], mechanism: Mechanism) -> dict[str, Categorical]:
        counts = [spelling_counts(self.table.columns[name], self.reading.markers(name)) for name in kind_of]
        delta, columns = self.plan.failure_delta / 2, {}
        least = f"about {threshold(mechanism, delta, len(counts)):,.0f} {self._units}"
        for name, found in zip(kind_of, self.budget.frequent_keys("categories", mechanism, delta, counts), strict=True):
            if found:
                columns[name] = Categorical(name, merged(found, MAX_CATEGORIES, codes=kind_of[name] == kinds.CODE))
            else:
                self.dropped[name] = (
                    f"no value is shared by {least}, as in an identifier, free text or a nearly empty column"
                )
        if columns:
            notify(f"It takes {least} to find a category. Rarer ones count as unknown.")
        return columns

    def _bounds(self, kind_of: dict[str, str], mechanism: Mechanism) -> dict[str, Numeric]:
        values = {name: self._values(name, kind) for name, kind in kind_of.items()}
        found = noisy_bounds(values, mechanism, self.budget)
        for name, each in found.items():
            if each.markers and kind_of[name] == kinds.NUMBER:
                markers = [cell_text(marker) for marker in each.markers]
                missing = (*self.reading.missing, *((name, marker) for marker in markers))
                self.reading = replace(self.reading, missing=missing)
                notify(f"In {quote(name)}, {' and '.join(markers)} lies far from the rest, and is read as missing.")
        return {name: _numeric(name, each, kind_of[name]) for name, each in found.items()}

    def _values(self, name: str, kind: str) -> Array:
        return measure(self.table.columns[name], self.reading.markers(name), self.reading, kind).values

    def _keep(self, usable: Array) -> None:
        """Later steps leave out the rows that have turned out to be blank."""
        self.table, self.places = self.table.take(np.flatnonzero(usable)), self.places[usable]

    @property
    def _units(self) -> str:
        return "people" if self.reading.person else "rows"


def _numeric(name: str, found: Found, kind: str) -> Numeric:
    if kind != kinds.DATE:
        return Numeric(name, found.lower, found.upper)
    # A schema's file holds whole days of the calendar.
    upper = max((date_of(math.ceil(found.upper)) - EPOCH).days, (date_of(-math.inf) - EPOCH).days + 1)
    return Numeric(name, float(min((date_of(math.floor(found.lower)) - EPOCH).days, upper - 1)), float(upper))


def spelling_counts(cells: Cells, markers: Sequence[str]) -> Counter[str]:
    """How many cells have each spelling. A cell adds 1 to one spelling, or to none if it is missing or very long.

    One row can change the type of a DataFrame's column, and so how it writes every other row's number or time.
    Those are therefore counted under one spelling that no type changes.
    """
    spellings, keys, positions = cells.distinct
    missing = {*MISSING, *(value_key(spelling_key(marker)) for marker in markers)}
    counts: Counter[str] = Counter()
    for text, key, count in zip(spellings, keys, np.bincount(positions).tolist(), strict=True):
        if len(text) <= LONGEST_CLASS and (value := value_key(key)) not in missing:
            counts[text if value == key else _as_read_back(value)] += count
    return counts


def _as_read_back(value: str) -> str:
    """`value_key` joins a date to its time with a T, and knows the pair again only with a space."""
    return value.replace("T", " ")


def merged(found: Mapping[str, float], most: int, *, codes: bool = False) -> tuple[str, ...]:
    """The commonest spelling of each value, for up to `most` values. Among `codes`, 250.0 is not 250.00."""
    best: dict[str, str] = {}
    for text in sorted(found, key=lambda text: -found[text]):
        is_own_code = codes and re.fullmatch(r"-?\d+\.0+", text)
        best.setdefault(text if is_own_code else value_key(spelling_key(text)), text)
    return tuple(sorted(list(best.values())[:most], key=spelling_key))


def typed(classes: Sequence[str]) -> tuple[Any, ...]:
    """Whole numbers or booleans, if all the spellings that were found are such. The column's own type is not used."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in classes):
        return tuple(sorted(map(int, classes)))
    return (False, True) if set(classes) == {"False", "True"} else tuple(classes)
