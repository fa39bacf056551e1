"""From a schema with gaps to a whole one. Rows are read only to be counted, and every count goes through the budget.

For categories and classes, exact spellings are counted and thresholded, and only those that pass are merged.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.release_shares import CATEGORIES_DELTA_PART, CLASSES_DELTA_PART, DiscoveryPlan
from dpnotes.core.schema import Array
from dpnotes.core.tasks import REGRESSION
from dpnotes.messages import InputError, notify, quote, quoted
from dpnotes.releases.discovery import kinds
from dpnotes.releases.discovery.bounds import Found, noisy_bounds
from dpnotes.tables.cells import MISSING, Cells, cell_text, spelling_key, value_key
from dpnotes.tables.declaration import Declaration, Items
from dpnotes.tables.identifiers import has_code_name, has_identifier_name, is_thing, shaped_as_identifiers
from dpnotes.tables.labels import LONGEST_CLASS, typed
from dpnotes.tables.matrix import match_categories, measure
from dpnotes.tables.reading import DATE_ORDERS
from dpnotes.tables.release_rows import ReleaseRows
from dpnotes.tables.table import MAX_CATEGORIES, MAX_CLASSES
from dpnotes.tables.times import EPOCH, date_of, parse_dates

Count = tuple[float, float]  # a noisy count, and its standard error
MEASURES = (kinds.NUMBER, kinds.DATE, kinds.DURATION)
# Tuned as `release_shares.py` says. A column of categories gets this many times the share of a column of numbers.
CATEGORY_WEIGHT = 1.5
# Of a numeric label's share, this counts the rows that have one.
COUNT_PART = 0.15
# Bounds narrower than this share of their size may hold one value. They do if nearly all the rows fill one of so many
# cells, which is a prime so that round numbers are spread among them.
NARROW, CELLS_BY_BITS, NEARLY_ALL = 0.25, 17, 0.97
# Classes were missed if those that were found fall short of the count by this share, and by so many of their errors.
MISSED_SHARE, MISSED_ERRORS = 0.08, 3.0
# More classes than this, if all are numbers, are likelier an amount than a rating.
MANY_CLASSES = 10
COUNTING = "counting the usable rows"
SPENT = "The budget was spent all the same, and no model was saved."


class Search:
    """The steps of one discovery, which share the rows and what has been found so far.

    Refusals and notices here depend only on noisy answers.
    """

    def __init__(self, rows: ReleaseRows, plan: DiscoveryPlan, budget: Budget) -> None:
        self.declared, self.units, self.plan, self.budget = rows.declared, rows.units, plan, budget
        self.table, self.reading, self.label = rows.table, rows.declared.reading, rows.declared.label
        self.is_regression = rows.declared.task == REGRESSION
        self.dropped: dict[str, str] = {}

    def run(self) -> tuple[Declaration, Count | None]:
        """The whole schema and, if the label had a gap, a count of the rows that it has a place for."""
        declared, outcome, usable = self.declared, self.declared.outcome, None
        # Classes come first, and a number only once the decimal mark is known.
        if self.label in declared.gaps and not self.is_regression:
            outcome, usable = self._classes()
        kind_of = self._kinds()
        self._formats(kind_of)
        if self.label in declared.gaps and self.is_regression:
            outcome, usable = self._target()
        found = self._columns({name: kind for name, kind in kind_of.items() if name in declared.gaps})
        for reason in dict.fromkeys(self.dropped.values()):
            notify(f"Dropped {quoted([name for name, why in self.dropped.items() if why == reason], 100)}: {reason}.")
        columns = {name: found.get(name, items) for name, items in declared.columns.items() if name not in self.dropped}
        if not columns:
            raise InputError(
                f"No column stood out from the noise. {SPENT} Use more rows, a larger --epsilon, or a --schema."
            )
        # Sorted, so that it does not tell which of them a draft had left out.
        reading = replace(self.reading, drop=tuple(sorted({*self.reading.drop, *self.dropped})))
        whole = replace(declared, reading=reading, outcome=outcome, columns=columns, source=None)
        return whole, usable

    def _classes(self) -> tuple[Items, Count]:
        cells, markers = self.table.columns[self.label], self.reading.markers(self.label)
        counts = spelling_counts(cells.take(np.flatnonzero(~shaped_as_identifiers(None, cells))), markers)
        delta = CLASSES_DELTA_PART * self.plan.failure_delta
        for look in self.plan.label_looks:
            (found,) = self.budget.frequent_keys("finding the classes", look, delta, [counts])
            # A table with more classes was refused. Only a value that one row has could, very rarely, add to them.
            classes = _in_order(merged(found, codes=has_code_name(self.label))[:MAX_CLASSES])
            count, error = sum(found.values()), look.deviation(math.sqrt(len(found)))
            if len(classes) > 1 and self.plan.rows - count < max(MISSED_SHARE * self.plan.rows, MISSED_ERRORS * error):
                break
        least = f"about {self.plan.rows_for_class(look):,.0f} {self.units}"
        if len(classes) < 2:
            raise InputError(
                f"{'Only one class' if classes else 'No class'} of {quote(self.label)} was found, and two are needed: "
                f"at this ε, a class takes {least}. {SPENT} To predict a number, give --task regression. If the "
                "classes are public knowledge, give --classes. Otherwise use more rows, or a larger --epsilon."
            )
        notify(f"Found these classes of {quote(self.label)}: {quoted(classes)}. It takes {least} to be sure of one.")
        if len(classes) > MANY_CLASSES and not np.isnan(Cells.of_objects(classes).numbers_by_either_mark()).any():
            notify(f"These {len(classes):,} classes are all numbers. To predict a number, give --task regression.")
        self.table = self.table.take(np.flatnonzero(match_categories(cells, classes, markers)[0] < len(classes)))
        # The column's own type is not used, since one row can change it.
        items = {"classes": (False, True) if set(classes) == {"False", "True"} else typed(classes)}
        return items, (count, error)

    def _target(self) -> tuple[Items, Count]:
        mechanism, values = self.plan.mechanism("numeric label"), self._values(self.label, kinds.NUMBER)
        bounds = noisy_bounds({self.label: values}, mechanism.part(1 - COUNT_PART), self.budget, is_label=True)
        found, count, has_label = bounds.get(self.label), mechanism.part(COUNT_PART), ~np.isnan(values)
        # A row adds 1 to the cell that its value's bits pick, so the sensitivity is 1.
        cells = CELLS_BY_BITS if found and found.upper - found.lower < NARROW * abs(found.upper) else 1
        by_bits = np.bincount(values[has_label].view(np.int64) % cells, minlength=cells)
        counts = self.budget.add(COUNTING, count, by_bits, 1)
        if not found or (cells > 1 and counts.max() + 2 * count.deviation(1) > NEARLY_ALL * self.plan.rows):
            raise InputError(
                f"No more than one value of {quote(self.label)} stood out from the noise, so there is nothing to "
                f"predict or to measure. {SPENT} If its other values are rare, use more rows or a larger --epsilon. "
                "To predict classes, leave out --task regression. Otherwise check --decimal."
            )
        self.table = self.table.take(np.flatnonzero(has_label))
        usable = float(counts.sum()), count.deviation(math.sqrt(cells))
        return _with_bounds(self.declared.outcome, found, kinds.NUMBER), usable

    def _kinds(self) -> dict[str, str]:
        columns, known = self.table.columns, {}
        for name, items in self.declared.columns.items():
            kind = items.get("type")
            # An unnamed first column holds row names.
            is_named = has_identifier_name(name) or (name == "c1" and "c2" not in columns)
            if kind in MEASURES:
                known[name] = kind
            elif is_named and not self.declared.is_declared_category(name):
                known[name] = kinds.IDENTIFIER
            elif kind or is_thing(name) or has_code_name(name):
                known[name] = kinds.CODE
        if others := [name for name in self.declared.columns if name not in known]:
            counts = [kinds.kind_counts(name, columns[name], self.reading.markers(name)) for name in others]
            found = kinds.column_kinds(np.array(counts), self.plan.mechanism("kinds"), self.budget)
            known |= zip(others, found, strict=True)
        return {name: known[name] for name in self.declared.columns}

    def _formats(self, kind_of: dict[str, str]) -> None:
        half, columns, reading = self.plan.mechanism("formats").part(0.5), self.table.columns, self.reading
        numbers = [name for name in kind_of if kind_of[name] == kinds.NUMBER]
        if self.is_regression:
            numbers.append(self.label)
        dates = [name for name in kind_of if kind_of[name] == kinds.DATE]
        decimal, order = reading.decimal, reading.date_order
        if numbers and not decimal:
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

    def _columns(self, kind_of: dict[str, str]) -> dict[str, Items]:
        """Categories and bounds divide one share, by the number of columns of each."""
        measured = {name: kind for name, kind in kind_of.items() if kind in MEASURES and name not in self.dropped}
        spelt = {name: kind for name, kind in kind_of.items() if kind in (kinds.TEXT, kinds.CODE)}
        mechanism, weight = self.plan.mechanism("values"), CATEGORY_WEIGHT * len(spelt) + len(measured)
        self.dropped |= {name: "it looks like an identifier" for name in kind_of if kind_of[name] == kinds.IDENTIFIER}
        found = self._categories(spelt, mechanism.part(CATEGORY_WEIGHT * len(spelt) / weight)) if spelt else {}
        bounds = self._bounds(measured, mechanism.part(len(measured) / weight)) if measured else {}
        for name, kind in measured.items():
            if name in bounds:
                found[name] = _with_bounds(self.declared.columns[name] | {"type": kind}, bounds[name], kind)
            else:
                self.dropped[name] = "too few values could be read to stand out from the noise"
        return found

    def _categories(self, kind_of: dict[str, str], mechanism: Mechanism) -> dict[str, Items]:
        counts = [spelling_counts(self._shareable(name), self.reading.markers(name)) for name in kind_of]
        delta, columns = CATEGORIES_DELTA_PART * self.plan.failure_delta, {}
        least = f"about {self.plan.category_threshold(mechanism, len(counts)):,.0f} {self.units}"
        frequent = self.budget.frequent_keys("finding categories", mechanism, delta, counts)
        for name, found in zip(kind_of, frequent, strict=True):
            if found:
                categories = merged(found, codes=kind_of[name] == kinds.CODE)
                if len(categories) > MAX_CATEGORIES:  # the budget is spent, so this must not cost the model
                    notify(
                        f"WARNING: {quote(name)} is over the limit of {MAX_CATEGORIES:,} categories: noisy counts "
                        f"found {len(categories):,}. The commonest are kept, and the others count as unknown."
                    )
                columns[name] = {"type": "category", "categories": _in_order(categories[:MAX_CATEGORIES])}
            else:
                self.dropped[name] = f"it holds identifiers, or no value is shared by {least}, as in free text"
        if columns:
            notify(f"It takes {least} to find a category. Rarer ones count as unknown.")
        return columns

    def _shareable(self, name: str) -> Cells:
        """One person's many rows could pass any threshold, so a cell that looks like theirs is never counted."""
        cells = self.table.columns[name]
        if self.declared.is_declared_category(name):
            return cells
        return cells.take(np.flatnonzero(~shaped_as_identifiers(name, cells)))

    def _bounds(self, kind_of: dict[str, str], mechanism: Mechanism) -> dict[str, Found]:
        values = {name: self._values(name, kind) for name, kind in kind_of.items()}
        found = noisy_bounds(values, mechanism, self.budget)
        for name, each in found.items():
            if each.markers and kind_of[name] == kinds.NUMBER:
                markers = [cell_text(marker) for marker in each.markers]
                missing = (*self.reading.missing, *((name, marker) for marker in markers))
                self.reading = replace(self.reading, missing=missing)
                notify(f"In {quote(name)}, {' and '.join(markers)} stands apart from the rest, so is read as missing.")
        return found

    def _values(self, name: str, kind: str) -> Array:
        return measure(self.table.columns[name], self.reading.markers(name), self.reading, kind).values


def _with_bounds(declared: Items, found: Found, kind: str) -> Items:
    """A bound that was declared stays. If the other is found on its wrong side, that one keeps its stand-in."""
    lower, upper = found.lower, found.upper
    if kind == kinds.DATE:  # a schema's file holds whole days of the calendar
        upper = max((date_of(math.ceil(upper)) - EPOCH).days, (date_of(-math.inf) - EPOCH).days + 1)
        lower = min((date_of(math.floor(lower)) - EPOCH).days, upper - 1)
    items = {"lower": float(lower), "upper": float(upper)} | declared
    return items if items["lower"] < items["upper"] else declared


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


def merged(found: Mapping[str, float], *, codes: bool = False) -> tuple[str, ...]:
    """The commonest spelling of each value, with the commonest first. Among `codes`, 250.0 is not 250.00."""
    best: dict[str, str] = {}
    for text in sorted(found, key=lambda text: -found[text]):
        is_own_code = codes and re.fullmatch(r"-?\d+\.0+", text)
        best.setdefault(text if is_own_code else value_key(spelling_key(text)), text)
    return tuple(best.values())


def _in_order(spellings: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(spellings, key=spelling_key))
