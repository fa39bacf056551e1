"""The paper's Tables 3 and 4: the best method under a limit on accuracy loss, or on ε."""

import math

import numpy as np
import pandas as pd

from dpnotes.analysis.intervals import private_rows, summarise

_CLASSES = (2, 10, 20, 50, 100)
# As Zhao, Kaafar and Kourtellis print them. Every entry is S3-NB's, but for those listed below.
_TABLE_3: dict[float, tuple[float, ...]] = {
    0.01: (50.00, 16.52, 38.11, 31.71, 30.17),
    0.02: (47.23, 14.18, 35.99, 30.01, 28.61),
    0.05: (37.62, 9.47, 29.61, 24.89, 23.92),
    0.10: (21.61, 7.31, 18.99, 16.37, 16.10),
    0.20: (7.70, 4.52, 8.16, 8.32, 8.52),
    0.30: (1.14, 3.48, 4.99, 5.64, 6.08),
}
_TABLE_4: dict[float, tuple[float, ...]] = {
    0.01: (0.321, 0.804, 0.863, 0.950, 0.958),
    0.1: (0.321, 0.802, 0.858, 0.949, 0.952),
    1: (0.301, 0.540, 0.634, 0.717, 0.727),
    10: (0.136, 0.038, 0.142, 0.137, 0.139),
    100: (0.001, -0.141, -0.055, -0.124, -0.135),
    1000: (-0.001, -0.127, -0.042, -0.109, -0.121),
}
_S1_NN_IN_TABLE_3 = {(0.01, 2)}
_S1_NN_IN_TABLE_4 = {*((0.01, classes) for classes in _CLASSES), (0.1, 2), (0.1, 10), (0.1, 50)}
COLUMNS = ["limit", "classes", "method", "value", "low", "high"]


def _printed(table: dict[float, tuple[float, ...]], s1_nn: set[tuple[float, int]]) -> pd.DataFrame:
    rows = [
        (limit, classes, "s1-nn" if (limit, classes) in s1_nn else "s3-nb", value, math.nan, math.nan)
        for limit, values in table.items()
        for classes, value in zip(_CLASSES, values, strict=True)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


PRINTED_TABLE_3 = _printed(_TABLE_3, _S1_NN_IN_TABLE_3)
PRINTED_TABLE_4 = _printed(_TABLE_4, _S1_NN_IN_TABLE_4)


def mean_losses(table: pd.DataFrame) -> pd.DataFrame:
    """ACL by class count, method and ε, averaged over data sets."""
    return summarise(private_rows(table), "acl", ["classes", "method", "epsilon"]).sort_values("epsilon")


def crossing(curve: pd.DataFrame, limit: float, line: str = "mean") -> float:
    """The ε at which a curve, or an edge of its band, first falls to `limit`. Infinite if it never does.

    Between budgets it is interpolated in log ε.
    """
    losses, epsilons = curve[line].to_numpy(), curve["epsilon"].to_numpy()
    if np.isnan(losses).all():
        return math.nan
    within = np.flatnonzero(losses <= limit)
    if not len(within) or within[0] == 0:
        return float(epsilons[0]) if len(within) else math.inf
    step = [within[0], within[0] - 1]
    return float(np.exp(np.interp(limit, losses[step], np.log(epsilons[step]))))


def least_epsilon(losses: pd.DataFrame) -> pd.DataFrame:
    """Table 3: for each limit on ACL, the smallest ε that any method needs. Its band gives the interval."""
    rows = [
        (limit, classes, method, *(crossing(curve, limit, line) for line in ("mean", "low", "high")))
        for (classes, method), curve in losses.groupby(["classes", "method"])
        for limit in _TABLE_3
    ]
    return _best(pd.DataFrame(rows, columns=COLUMNS))


def least_loss(losses: pd.DataFrame) -> pd.DataFrame:
    """Table 4: for each ε, the smallest ACL of any method."""
    measured = losses[losses["epsilon"].isin(_TABLE_4)].rename(columns={"epsilon": "limit", "mean": "value"})
    return _best(measured[COLUMNS])


def _best(options: pd.DataFrame) -> pd.DataFrame:
    return (
        options[np.isfinite(options["value"].astype(float))].sort_values("value").drop_duplicates(["limit", "classes"])
    )
