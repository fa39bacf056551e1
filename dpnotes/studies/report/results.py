"""A study's results, which draw themselves in JupyterLab."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dpnotes.core.attacks.registry import column_of
from dpnotes.core.tasks import headline, metrics_for
from dpnotes.messages import InputError, unknown_name
from dpnotes.studies.advice import REMEASURE
from dpnotes.studies.intervals import private_rows, summarise
from dpnotes.studies.record import Record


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

    def summary(self, measure: str | None = None) -> pd.DataFrame:
        """A column's mean and 95% interval, for each method and ε: by default accuracy, or R² for regression.

        An attack's name gives its advantage.
        """
        measure = measure or headline(self.record.manifest.task)
        measures = self.table.select_dtypes("number").columns
        if measure in metrics_for(self.record.manifest.task) and measure not in measures:
            raise InputError(f"This study has trials from before {measure} was measured. {REMEASURE}")
        if column_of(measure) not in map(column_of, measures):
            raise unknown_name("measure", measure, measures)
        return summarise(self.table, measure if measure in measures else column_of(measure))

    def charts(self) -> list[Any]:
        """Altair charts of every method's utility and leakage against ε."""
        from dpnotes.studies.report.study_charts import overview_charts

        return overview_charts(self.record)

    def __repr__(self) -> str:
        table = self.table
        return (
            f"<Results: {len(table)} trials of {', '.join(table['method'].unique())} on"
            f" {self.record.manifest.data['name']}>"
        )

    def _ipython_display_(self) -> None:
        from IPython.display import display

        from dpnotes.studies.report.display import mime_bundle, spec_of

        if private_rows(self.table).empty:
            display(self.summary())
        for chart in self.charts():
            display(mime_bundle(spec_of(chart)), raw=True)
        display({"text/plain": "These results come from the true data, and are not private."}, raw=True)
