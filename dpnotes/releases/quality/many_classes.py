"""Accuracy and recalls, from each class's noisy counts of right and wrong answers.

The whole confusion matrix would cost the same, but k² noisy cells would then go into the accuracy, and not 2k.
"""

from dpnotes.core.methods.models import ArrayModel
from dpnotes.releases.quality.counts import HeldOut, share_of
from dpnotes.releases.quality.figures import Interval, Quality


def measure_many_classes(model: ArrayModel, held: HeldOut, names: list[str]) -> Quality:
    is_right = model.log_proba(held.X).argmax(axis=1) == held.y
    drawn = held.plausible(held.histogram(held.y, is_right.astype(int), (len(names), 2), 1), 1)
    right, sizes = drawn[:, :, 1], drawn.sum(axis=2)
    accuracy, recalls = share_of(right.sum(axis=1), sizes.sum(axis=1)), share_of(right, sizes)
    guessing = share_of(sizes[:, sizes.mean(axis=0).argmax()], sizes.sum(axis=1))
    return Quality(
        held.rows,
        {"accuracy": Interval.of(accuracy)},
        {"accuracy": max(Interval.of(guessing).value, 1 / len(names))},
        beats_guessing=Interval.of(accuracy - guessing).low > 0,
        recalls={name: Interval.of(recall) for name, recall in zip(names, recalls.T, strict=True)},
    )
