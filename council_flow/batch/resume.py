"""Deciding whether a run on disk is still the council that the command asks for.

The two plans are compared field by field, so a new field is checked unless `MAY_CHANGE` lists it. A change
that the user made is refused, because results would be mixed. One that came with an upgrade is not.
"""

import functools
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from council_flow.errors import UsageError
from council_flow.plan.records import Plan
from council_flow.project import is_bare
from council_flow.records.spec import Document, Model
from council_flow.resources import builtin_path
from council_flow.spec.yaml_reader import Loader

MAY_CHANGE: Mapping[type, Sequence[str]] = {
    Plan: (
        "budget",
        "name",
        "description",
        "sha256",
        "project",
        "pack",
        "pack_reason",
        "report_template",
        "library_root",
        "withheld",
        "aliases",
    ),
    Model: ("price", "timeout", "concurrency", "context_window", "api_key_env", "fallback"),
    Document: ("path", "notices", "among"),
}
"""The fields on which no answer depends. Packs and fallbacks are compared as seats and models."""

Wording = frozenset[str]
"""The digests of every text in one release's built-in councils, packs, add-ons and formats."""

_PROSE = ("name", "title", "description", "objective", "instruction", "style", "opens_with", "mission",
          "optimizes_for", "distrusts")  # fmt: skip
_PLAIN_NAMES = {"unrolled": "rounds", "format": "output format", "original_ask": "topic"}


def require_same(stored: Plan, asked: Plan, releases: Sequence[Wording]) -> bool:
    """Refuse a plan that the user has changed, and say whether an upgrade has reworded it.

    `releases` holds the wording of each release that may have made the stored plan, oldest first.
    """
    changed: dict[str, None] = {}
    reworded = False
    # A server may reword what it says of a tool.
    asked = replace(asked, tools={name: stored.tools.get(name, "") for name in asked.tools})
    asked = _with_routing_of(stored, asked)
    if releases[0] != current_wording():
        asked = _with_profiles_of(stored, asked)
    for path, old, new in _differences(stored, asked):
        if (path[0] == "templates" and is_bare(path[1])) or _is_rewording(path[-1], old, new, releases):
            reworded = True
        else:
            about_models = path[0] in ("chair", "judge", "checker") or "models" in path
            changed["models" if about_models else _PLAIN_NAMES.get(path[0], path[0])] = None
    if changed:
        go_on = "add --change-models for the turns still to come, " if list(changed) == ["models"] else ""
        raise UsageError(
            f"its {', '.join(changed)} changed since it was run",
            f"results would be mixed: undo the change, {go_on}choose another --output, "
            "or give the case a new id",
        )
    return reworded


def same_models(stored: Plan, asked: Plan) -> bool:
    """Whether the speakers of both plans have models that would give the same answers."""
    return not any(_differences(stored.chains, _with_profiles_of(stored, asked).chains))


def _differences(old: Any, new: Any, *path: str) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Each innermost pair of unequal values, with the field names and keys that lead to it."""
    if old == new:
        return
    if is_dataclass(old) and type(old) is type(new):
        exempt = [name for kind, names in MAY_CHANGE.items() if isinstance(old, kind) for name in names]
        for name in (field.name for field in fields(old) if field.name not in exempt):
            yield from _differences(getattr(old, name), getattr(new, name), *path, name)
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _differences(old.get(key, ...), new.get(key, ...), *path, key)
    elif isinstance(old, tuple | list) and isinstance(new, tuple | list) and len(old) == len(new):
        for before, after in zip(old, new, strict=True):
            yield from _differences(before, after, *path)
    else:
        yield path, old, new


def _with_routing_of(stored: Plan, asked: Plan) -> Plan:
    """The asked plan with the stored one's personas, where an upgrade routes `pack: auto` to other seats."""
    routed = stored.pack_reason and asked.pack_reason and stored.topic == asked.topic
    if not routed or len(stored.seats) != len(asked.seats):
        return asked
    pairs = list(zip(asked.seats, stored.seats, strict=True))
    moved = {
        new.id: replace(old, models=new.models)
        for new, old in pairs
        if new.persona.pack and old.persona.pack and (new.persona.pack, new.id) != (old.persona.pack, old.id)
    }
    seats = {seat.id: moved.get(seat.id, seat) for seat in asked.seats}
    steps = (replace(s, speakers=tuple(seats[who].id for who in s.speakers)) for s in asked.unrolled)
    return replace(asked, seats=tuple(seats.values()), unrolled=tuple(steps))


def _with_profiles_of(stored: Plan, asked: Plan) -> Plan:
    """The asked plan with the stored profile for each model that has only this release's default."""
    profiles = {model.id: model.profile for model in stored.models}
    return asked.with_models(
        lambda m: replace(m, profile=profiles.get(m.id, "")) if m.profile == Model(m.id).profile else m
    )


def _is_rewording(field: str, old: Any, new: Any, releases: Sequence[Wording]) -> bool:
    """Whether an earlier release's text became this one's. A swap of two that both ship is the user's."""
    old, new = (
        " ".join(text) if field in _PROSE and isinstance(text, tuple) else text for text in (old, new)
    )
    if field not in _PROSE or not all(isinstance(text, str | None) for text in (old, new)):
        return False
    was, now, current = _digest(old or ""), _digest(new or ""), current_wording()
    return now in current and any(
        was in each and (was not in current or now not in each) for each in releases
    )


@functools.cache
def current_wording() -> Wording:
    """The wording of the installed release."""
    files = [yaml.load(path.read_bytes(), Loader) for path in builtin_path("specs").rglob("*.yaml")]
    return frozenset(map(_digest, ["", *_prose(files)]))


def first_wording() -> Wording:
    """The wording of the first release, whose folders do not record it."""
    return frozenset(Path(__file__).with_name("first_wording.txt").read_text().split())


def _prose(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        yield from (text for name, item in value.items() for text in _prose(item, name))
    elif isinstance(value, list) and key in _PROSE:
        yield " ".join(value)
    elif isinstance(value, list):
        yield from (text for item in value for text in _prose(item))
    elif isinstance(value, str) and key in _PROSE:
        yield value


def _digest(text: str) -> str:
    return hashlib.sha256(text.strip().encode("utf-8", "surrogatepass")).hexdigest()[:10]
