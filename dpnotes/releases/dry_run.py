"""What a release would do, told before anything is spent."""

from collections.abc import Iterator
from dataclasses import dataclass

from dpnotes.messages import InputError, counted
from dpnotes.releases.discovery.search import COUNTING
from dpnotes.releases.ledger import Entry, Ledger
from dpnotes.releases.planning import ReleasePlan, roughly, shares_of
from dpnotes.releases.summary import NO_SCORECARD
from dpnotes.tables.release_rows import ReleaseRows


@dataclass(frozen=True)
class DryRun:
    """What a release would do. It prints as plain words.

    Attributes:
        refusal: Why the release would be refused before spending, if it would.
    """

    lines: tuple[str, ...]
    refusal: str

    def __repr__(self) -> str:
        verdict = f"It would be refused: {self.refusal}" if self.refusal else "It would go ahead."
        return "\n".join([*self.lines, verdict, "This was a dry run: nothing was spent or written. Do not publish it."])


def rehearse(plan: ReleasePlan, rows: ReleaseRows, ledger: Ledger | None, entries: list[Entry]) -> DryRun:
    lines = list(_forecast(plan, rows))
    try:
        plan.check_size(rows.size, ledger)
        if ledger:
            lines.append(f"The ledger admits it, and would then stand so. {ledger.check_admits(entries).balance()}")
    except InputError as refusal:
        return DryRun(tuple(lines), str(refusal))
    return DryRun(tuple(lines), "")


def _forecast(plan: ReleasePlan, rows: ReleaseRows) -> Iterator[str]:
    """The plan in words. The table's rounded size stands in for the noisy count, and nothing else of it is read."""
    size, gaps, label = int(float(f"{rows.size:.2g}")), plan.declared.gaps, plan.declared.label
    (method, reason), discovery, count = plan.method_for(size), plan.discovery(size), plan.count
    yield f"Guarantee: ε = {plan.epsilon:g}, δ = {plan.spent_delta:.3g}, for one {rows.unit}."
    yield f"Method: {method.name}. {reason}".strip()
    yield "It can be exported as a scorecard." if method.has_scorecard else NO_SCORECARD
    if plan.delta and not plan.method:
        yield "The release chooses by a noisy count, so near the boundary it may choose otherwise. --method settles it."
    steps = {COUNTING: [count]}
    if label in gaps:
        step = "label" if gaps[label] == "classes" else "numeric label"
        steps["discovering the label's values"] = [discovery.mechanism(step)]
    if discovery.undeclared:
        steps[f"discovering {counted(discovery.undeclared, 'column')}"] = list(
            map(discovery.mechanism, ("kinds", "formats", "values"))
        )
    yield "Shares of the budget, about:"
    for purpose, share in shares_of(
        plan, {purpose: sum(each.amount for each in own) for purpose, own in steps.items()}
    ):
        yield f"    {share:4.0%} to {purpose}"
    if plan.measure:
        yield f"About {plan.held_out_share(size):.0%} of the {rows.units} are held out, to measure the model."
    if gaps.get(label) == "classes":
        needs = [roughly(discovery.rows_for_class(look)) for look in discovery.label_looks]
        yield (
            f"A class needs about {needs[0]} {rows.units} to be found, and the second commonest at least {needs[-1]}, "
            "or the budget is spent for no model. A second look at the label takes a quarter of the budget. If the"
            " classes are public knowledge, give --classes."
        )
    if discovery.undeclared:
        least = discovery.category_threshold(discovery.mechanism("values"), discovery.undeclared)
        yield f"A category needs up to about {roughly(least)} {rows.units}. Rarer ones count as unknown."
