"""What several commands share."""

import argparse
import json
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any, TypeAlias

from dpnotes.tables.reading import Reading

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

READING = [option.name for option in fields(Reading)]
AS_JSON = {"dest": "as_json", "action": "store_true", "help": "print JSON"}
DELTA = {"type": float, "metavar": "D", "help": "δ (default: 1e-5, or 0.1 / rows if that is smaller)"}
JOBS = {"type": int, "metavar": "N", "help": "worker processes (default: one a core)"}
SEED = {"type": int, "metavar": "S", "help": "default: 0"}


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[..., int | None], reads: Collection[str] = ()
) -> Callable[..., Any]:
    """Options that are left out stay out, so each default is written once, in the Python function."""
    own = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    own.set_defaults(run=run)
    table = own.add_argument_group("reading a table")
    for option in fields(Reading):
        if option.name in reads:
            flag = "--" + option.name.replace("_", "-")
            table.add_argument(
                flag, help=option.metadata["help"], action="append" if option.name == "missing" else "store"
            )
    return own.add_argument


def show(answer: Any, as_json: bool) -> None:
    print(json.dumps(answer.to_json(), indent=1, allow_nan=False) if as_json else answer)
