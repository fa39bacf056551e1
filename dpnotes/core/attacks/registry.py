"""Every attack, by name. A new one is a function in this folder and a line in `ATTACKS`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from dpnotes.core.attacks import attribute, membership
from dpnotes.core.attacks.target import Attack
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.messages import InputError, unknown_name
from dpnotes.plugins import imported, is_import_name, source_fingerprint

_NEEDS_CLASSES = (CLASSIFICATION,)
ATTACKS = {
    "salem-mi": Attack(membership.salem, tasks=_NEEDS_CLASSES),
    "yeom-mi": Attack(membership.yeom),
    "shokri-mi": Attack(membership.shokri, needs_references=True),
    "lira": Attack(membership.lira, needs_references=True),
    "lira-offline": Attack(partial(membership.lira, online=False), needs_references=True),
    "rmia": Attack(membership.rmia, needs_references=True),
    "yeom-ai": Attack(attribute.yeom, infers_attributes=True, tasks=_NEEDS_CLASSES),
    "salem-ai": Attack(attribute.salem, infers_attributes=True, tasks=_NEEDS_CLASSES),
    "impute-ai": Attack(attribute.impute, infers_attributes=True, uses_model=False, tasks=_NEEDS_CLASSES),
}
DEFAULT_ATTACKS = {CLASSIFICATION: ("salem-mi", "yeom-ai"), REGRESSION: ("yeom-mi",)}


def find_attack(given: Any) -> tuple[str, Attack]:
    """An attack and its name, from that name, `module:name`, or the user's own function or `Attack`."""
    if not isinstance(given, str):
        attack = _own(repr(given), given)
        return f"own:{getattr(attack.run, '__name__', 'attack')}", attack
    if is_import_name(name := given.strip()):
        return name, _own(name, imported(name))
    if name.lower() not in ATTACKS:
        raise unknown_name("attack", name, [*ATTACKS, "none", "module:name"])
    return name.lower(), ATTACKS[name.lower()]


def find_attacks(given: Iterable[Any]) -> dict[str, Attack]:
    """By name. "none" stands for no attack."""
    found: dict[str, Attack] = {}
    for item in given:
        if str(item).strip().lower() != "none":
            name, attack = find_attack(item)
            if name in found and not isinstance(item, str):
                raise InputError(f"Two attacks are named {name!r}: give their functions different names.")
            found[name] = attack
    return found


def check_can_do(name: str, attack: Attack, task: str) -> None:
    if not attack.can_do(task):
        able = ", ".join(name for name, each in ATTACKS.items() if each.can_do(task))
        raise InputError(f"The attack {name} cannot do {task}. These can: {able}.")


def _own(name: str, own: Any) -> Attack:
    if not isinstance(own, Attack) and not callable(own):
        raise InputError(f"{name} is neither an Attack nor a function of a target and a generator.")
    attack = own if isinstance(own, Attack) else Attack(own)
    return replace(attack, revision=f"{attack.revision}.{source_fingerprint(attack.run)}")


def column_of(attack: str) -> str:
    """The results column that holds an attack's advantage. Its other figures add a suffix."""
    return attack.replace("-", "_").replace(":", "_").replace(".", "_")
