"""Where should differential-privacy noise go, in which model, at what ε, and what does that cost?

These names are the public interface. Each is imported on first use, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dpnotes.api import (
        audit,
        estimate,
        export,
        ledger,
        list_methods,
        load,
        open_study,
        predict,
        recommend,
        release,
        schema,
        study,
    )
    from dpnotes.api.building_blocks import (
        attack,
        dataset,
        dp_sgd_gradient,
        dp_sgd_noise_multiplier,
        gaussian_mechanism,
        laplace_mechanism,
    )
    from dpnotes.core.attacks.target import Attack, Target
    from dpnotes.core.methods.registry import make_method
    from dpnotes.core.privacy.guarantee import Guarantee
    from dpnotes.core.schema import Categorical, Dataset, Numeric, Schema
    from dpnotes.messages import InputError
    from dpnotes.studies.report.results import Results

__all__ = [
    "Attack", "Categorical", "Dataset", "Guarantee", "InputError", "Numeric", "Results", "Schema", "Target",
    "attack", "audit", "dataset", "dp_sgd_gradient", "dp_sgd_noise_multiplier", "estimate", "export",
    "gaussian_mechanism", "laplace_mechanism", "ledger", "list_methods", "load", "make_method", "open_study", "predict",
    "recommend", "release", "schema", "study",
]  # fmt: skip
_HOMES = (
    "messages", "core.privacy.guarantee", "core.schema", "core.methods.registry",
    "core.attacks.target", "api.building_blocks", "api", "studies.report.results",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"dpnotes.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'dpnotes' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
