"""Run directory format 1: the name of every stored event, and the keys of every stored record.

This is the only place that knows what is on disk. To rename an attribute, write `key=attribute` here, and no
stored byte changes. The format only grows, and only by keys that may be absent.
"""

import dataclasses
import functools
import typing
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import msgspec

from council_flow.journal import events as ev
from council_flow.journal.upgrade import upgrade_record
from council_flow.plan.records import FollowUp, Plan, Standing
from council_flow.plan.steps import Scope, Seat, Step
from council_flow.providers.base import Reply
from council_flow.records.change import Change, ChangedFile, Hunk
from council_flow.records.messages import Answer, Claim, Message, Note, Quote, Score, ScorePart
from council_flow.records.sources import Lookup, LookupResult, Source
from council_flow.records.spec import Addon, Budget, Document, Format, Model, Persona, Price, Round, Section
from council_flow.records.usage import Failure, Session, Usage
from council_flow.secrets import SecretPart

T = TypeVar("T")
FORMAT = 1

# Keys are written in this order. `key?` is left out while it holds its default, `-attribute` is never stored,
# and `*attribute` is a mapping whose entries stand among the record's own keys.
EVENTS: dict[str, tuple[type, str]] = {
    "started": (ev.Started, "format plan permissions recorded offline fail_on?"),
    "budget-set": (ev.BudgetSet, "max_usd max_calls allotted"),
    "models-changed": (ev.ModelsChanged, "chains aliases? permissions dearer"),
    "consented": (ev.Consented, "scope"),
    "round-opened": (ev.RoundOpened, "round paid"),
    "round-closed": (ev.RoundClosed, "round"),
    "round-skipped": (ev.RoundSkipped, "round reason"),
    "turn-excused": (ev.TurnExcused, "turn reason"),
    "call-started": (
        ev.CallStarted,
        "attempt turn model link=fallback_index reserved repair passed_over? limit? prefixes? ballot_tokens?",
    ),
    "call-ended": (ev.CallEnded, "attempt billing usd usage? failure? session?"),
    "rejected": (ev.ReplyRejected, "attempt problem text"),
    "accepted": (ev.Accepted, "message"),
    "looked-up": (ev.LookedUp, "turn result"),
    "turn-failed": (ev.TurnFailed, "turn reason too_long"),
    "reopened": (ev.Reopened, "spoiled?"),
    "note-added": (ev.NoteAdded, "note"),
    "recovered": (ev.Recovered, "turn action reason session?"),
    "stopped": (ev.Stopped, "status reason cap? needs?"),
    "cut-short": (ev.CutShort, "reason"),
    "closed": (ev.Closed, "score?"),
}
RECORDS: dict[type, str] = {
    **dict(EVENTS.values()),
    Addon: "id name instruction",
    Answer: "text choice? *values spoiled? cites? sections? grade? lookups?",
    ev.Attempt: "id persona model system prompt max_output_tokens saw key schema? session? reply?",
    Budget: "max_usd? max_calls? confirm",
    Change: "title files left_out? messages? untracked? unread prefix? base",
    ChangedFile: "path how hunks? old_path? credentials?",
    Claim: "text quotes? support? problem? invented?",
    Document: "name text path? extracted? -digest -listing notices? -among -found_by",
    Failure: "kind message help retry retry_after? billed cause?",
    FollowUp: "parent recaps before? answering?",
    Format: "name sections description instruction",
    Hunk: "first_line marks text",
    Lookup: "tool input",
    LookupResult: "sources? note? notices?",
    Message: "turn id round persona model answer saw? labels? key origin results?",
    Model: "id fallback? base_url? api_key_env? price? max_output_tokens? context_window? timeout? "
    "concurrency? session params profile reasoning? stream? api?",
    Note: "id text",
    ev.Permissions: "hosts? secrets config_reviewed",
    Persona: "id name mission optimizes_for distrusts grounded_in? addons? model? context? pack?",
    Plan: "name sha256 topic seats stages=unrolled chair format templates seed project description "
    "original_ask context? inputs options? pack? pack_reason assessors? report_template? "
    "min_score budget library? library_root? withheld? tracked? tools? encoding? "
    "on_failure quorum? language? chair_prompt? answer_rounds? history? scopes? aliases? topic_notices? "
    "follow_up? change? -touched_by_change",
    Price: "input output cache_read? cache_write? long_from? long?",
    Quote: "message text check start? end? by sentence? corrected_from?",
    Reply: "text usage? failure? session? raw",
    Round: "id title after? speakers? excluded? order sees anonymous objective prompt words ballot? "
    "ballot_settings? must_cite repeat? max_repeat? until? when? style? lookups? tracked? aside?",
    Scope: "id context? options?",
    Score: "total parts failures?",
    ScorePart: "id points out_of reason advice",
    Seat: "persona models addons?",
    SecretPart: "kind line start end",
    Section: "id title kind instruction max_items? cite role? opens_with?",
    Session: "id totals?",
    Source: "id path text in_project extracted? first_line first_page? first_slide? first_sheet? "
    "heading? grep?",
    Standing: "round choice count choices",
    Step: "id round number speakers after? scope? closing? optional?",
    Usage: "input output cache_read cache_write reasoning usd?",
}


class Key(NamedTuple):
    """One stored key of a record."""

    attribute: str
    hint: Any
    left_out: tuple[Any, ...]
    """The value for which it is not written, if there is one."""


@functools.cache
def keys_of(record: type) -> dict[str, Key]:
    """A record's stored keys by name. The mapping whose entries stand among them is under `*`."""
    hints, fields = typing.get_type_hints(record), {f.name: f for f in dataclasses.fields(record)}
    keys = {}
    for entry in (entry for entry in RECORDS[record].split() if not entry.startswith("-")):
        name, _, attribute = entry.strip("?*").partition("=")
        field = fields[attribute or name]
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        left_out = (default,) if entry.endswith("?") else ()
        keys["*" if entry.startswith("*") else name] = Key(field.name, hints[field.name], left_out)
    return keys


def to_stored(value: Any) -> Any:
    """A record as the JSON value that is stored."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return [item if type(item) is str else to_stored(item) for item in value]
    if isinstance(value, Mapping):
        return {key: to_stored(item) for key, item in value.items()}
    if not (record := next((kind for kind in type(value).__mro__ if kind in RECORDS), None)):
        return value
    stored: dict[str, Any] = {}
    for name, key in keys_of(record).items():
        if (item := getattr(value, key.attribute)) not in key.left_out:
            stored |= to_stored(item) if name == "*" else {name: to_stored(item)}
    return stored


def from_stored(record: type[T], stored: Any) -> T:
    """The record that a stored value holds.

    Raises `KeyError` for a key from a newer release, and `ValueError` for a value of the wrong type.
    """
    return msgspec.convert(_by_attribute(record, stored), record, strict=False)


def _by_attribute(hint: Any, stored: Any) -> Any:
    """The stored value, with the keys of each record in it replaced by that record's attributes."""
    if not isinstance(stored, list | dict):
        return stored
    if hint in RECORDS and isinstance(stored, dict):
        keys = keys_of(hint)
        found: dict[str, Any] = {}
        for name, item in upgrade_record(hint, stored).items():
            if name not in keys and "*" in keys:
                found.setdefault(keys["*"].attribute, {})[name] = item
            else:
                found[keys[name].attribute] = _by_attribute(keys[name].hint, item)
        return found
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is tuple and isinstance(stored, list):
        return [_by_attribute(arguments[0], item) for item in stored]
    if origin is Mapping and isinstance(stored, dict):
        return {name: _by_attribute(arguments[1], item) for name, item in stored.items()}
    shaped = [each for each in arguments if each in RECORDS or typing.get_origin(each) in (tuple, Mapping)]
    return _by_attribute(shaped[0], stored) if shaped else stored
