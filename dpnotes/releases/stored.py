"""What a ledger and a model's folder share: JSON that carries its own check, and one refusal for a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dpnotes.checks import UnknownVersionError, json_check
from dpnotes.messages import InputError


def sealed(content: dict[str, Any]) -> dict[str, Any]:
    return content | {"check": json_check(content)}


def check_seal(stored: dict[str, Any]) -> None:
    """Take the `check` out of what was `sealed`, and refuse the rest unless it matches."""
    if stored.pop("check") != json_check(stored):
        raise ValueError("its contents have changed since dpnotes wrote them")


@contextmanager
def refusing_damage(before: str, after: str = "") -> Iterator[None]:
    """Turn any failure to make sense of a file into one line, which gives the cause between these two texts.

    Errors are not listed by kind, since a parser can be led to raise almost any: JSON may nest without end, and an
    array's header may claim terabytes.
    """
    try:
        yield
    except UnknownVersionError:
        raise
    except Exception as error:
        causes = {KeyError: f"it has no {error}", RecursionError: "its values are nested too deeply"}
        cause = causes.get(type(error), " ".join(str(error).split())[:300].rstrip("."))
        raise InputError(f"{before}: {cause}. {after}".strip()) from error
