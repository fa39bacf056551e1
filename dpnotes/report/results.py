"""A study's results, which draw themselves in JupyterLab."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dpnotes.analysis.intervals import private_rows, summarise
from dpnotes.attacks.table import column_of
from dpnotes.experiment.record import Record
from dpnotes.messages import unknown_name


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What `dpnotes.study` returns. They come from the true data, so are not private.

    Attributes:
        folder: Where they are stored, if anywhere.
        failures: A line for each trial that failed.
    """

    record: Record
    folder: Path | None = None
    failures: tuple[str, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        """One row a trial, as in `results.csv`."""
        return self.record.table

    def summary(self, measure: str = "accuracy") -> pd.DataFrame:
        """A column's mean and 95% interval, for each method and ε. An attack's name gives its advantage."""
        measures = self.table.select_dtypes("number").columns
        if column_of(measure) not in map(column_of, measures):
            raise unknown_name("measure", measure, measures)
        return summarise(self.table, measure if measure in measures else column_of(measure))

    def charts(self) -> list[Any]:
        """The Altair charts of `report.html`."""
        from dpnotes.report.page import overview_charts

        return overview_charts(self.record)

    def __repr__(self) -> str:
        table = self.table
        return (
            f"<Results: {len(table)} trials of {', '.join(table['method'].unique())} on"
            f" {self.record.manifest.data['name']}>"
        )

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from dpnotes.report.display import mime_bundle, spec_of

        if private_rows(self.table).empty:
            display(self.summary())
        for chart in self.charts():
            display(mime_bundle(spec_of(chart)), raw=True)
        display({"text/plain": "These results come from the true data, and are not private."}, raw=True)
