"""The commands, as Python functions. This folder alone joins the runner, the analysis and the report.

Wherever a function takes a list, it also takes the command's comma-separated text, in which double quotes
protect a comma. `**reading` stands for the fields of `Reading`, which say how a table is read.
"""

from dpnotes.api.predicting import export, load, predict
from dpnotes.api.questions import audit, estimate, list_methods
from dpnotes.api.releasing import ledger, release, schema
from dpnotes.api.studying import open_study, recommend, study

__all__ = [
    "audit", "estimate", "export", "ledger", "list_methods", "load", "open_study", "predict", "recommend",
    "release", "schema", "study",
]  # fmt: skip
