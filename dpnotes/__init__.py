"""Where should differential-privacy noise go, in which model, at what ε, and what does that cost?

These names are the public interface. Each is imported on first use, so that a command loads only what it needs.
To read the mechanisms, methods and attacks, start at `dpnotes.core`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dpnotes.api.building_blocks import (
        attack,
        dataset,
        dp_sgd_gradient,
        dp_sgd_noise_multiplier,
        gaussian_mechanism,
        laplace_mechanism,
        list_methods,
    )
    from dpnotes.api.predicting import export, load, predict
    from dpnotes.api.releasing import ledger, release, schema
    from dpnotes.api.studying import open_study, recommend, study
    from dpnotes.core.attacks.target import Attack, Target
    from dpnotes.core.methods.registry import make_method
    from dpnotes.core.privacy.guarantee import Guarantee
    from dpnotes.core.schema import Categorical, Dataset, Numeric, Schema
    from dpnotes.messages import InputError
    from dpnotes.studies.auditing import audit
    from dpnotes.studies.estimate import estimate
    from dpnotes.studies.inflection import inflections
    from dpnotes.studies.intervals import summarise
    from dpnotes.studies.report.results import Results

__all__ = [
    "Attack", "Categorical", "Dataset", "Guarantee", "InputError", "Numeric", "Results", "Schema", "Target", "attack",
    "audit", "dataset", "dp_sgd_gradient", "dp_sgd_noise_multiplier", "estimate", "export", "gaussian_mechanism",
    "inflections", "laplace_mechanism", "ledger", "list_methods", "load", "make_method", "open_study", "predict",
    "recommend", "release", "schema", "study", "summarise",
]  # fmt: skip

_HOMES = {
    "messages": "InputError",
    "core.schema": "Categorical Dataset Numeric Schema",
    "core.privacy.guarantee": "Guarantee",
    "core.methods.registry": "make_method",
    "core.attacks.target": "Attack Target",
    "api.building_blocks": (
        "attack dataset dp_sgd_gradient dp_sgd_noise_multiplier gaussian_mechanism laplace_mechanism list_methods"
    ),
    "api.predicting": "export load predict",
    "api.releasing": "ledger release schema",
    "api.studying": "open_study recommend study",
    "studies.auditing": "audit",
    "studies.estimate": "estimate",
    "studies.inflection": "inflections",
    "studies.intervals": "summarise",
    "studies.report.results": "Results",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"dpnotes.{home}"), name)
    raise AttributeError(f"module 'dpnotes' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
