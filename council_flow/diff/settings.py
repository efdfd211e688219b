"""The settings in which two plans differ. Layout, comments and the file that holds a value do not count."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from council_flow.codec import dump
from council_flow.plan.records import CHAIR, JUDGE, Plan, Seat
from council_flow.records.spec import Model, Round
from council_flow.spec.template_files import builtin_templates

Fields = dict[str, Any]
Items = dict[str, Fields]

AREAS = ("seats", "models", "rounds", "sections", "settings", "files")
_USUAL = {
    "order": "parallel",
    "sees": "all",
    "prompt": "turn",
    "session": "fresh",
    "kind": "text",
    "confirm": "once",
    "on_failure": "continue",
    "min_score": 70,
}


@dataclass(frozen=True)
class Change:
    area: str
    change: Literal["added", "removed", "changed"]
    ids: tuple[str, ...]
    """The seats, rounds, sections or files that share the change. Empty for the council as a whole."""
    key: str | None
    """`None` when a whole item comes or goes. Its fields are then in `after` or `before`."""
    before: Any
    after: Any


def changed_settings(before: Plan | None, after: Plan | None) -> tuple[Change, ...]:
    old, new = (_facts(plan) if plan else {} for plan in (before, after))
    shared: dict[str, Change] = {}
    for area in AREAS:
        for change in _compare(area, old.get(area, {}), new.get(area, {})):
            same = repr(replace(change, ids=()) if change.key or area == "models" else change)
            shared[same] = replace(change, ids=shared[same].ids + change.ids) if same in shared else change
    return tuple(shared.values())


def _compare(area: str, old: Items, new: Items) -> Iterator[Change]:
    for name in [*(name for name in old if name not in new), *new]:
        ids = (name,) if name else ()
        if name not in old:
            yield Change(area, "added", ids, None, None, _notable(new[name]))
        elif name in new:
            for key in {**old[name], **new[name]}:
                if (was := old[name].get(key)) != (now := new[name].get(key)):
                    yield Change(area, "changed", ids, key, was, now)
        elif area != "models" or name == JUDGE:
            yield Change(area, "removed", ids, None, _notable(old[name]), None)
    was, now = [name for name in old if name in new], [name for name in new if name in old]
    if was != now and area in ("seats", "rounds", "sections"):
        yield Change(area, "changed", (), "order", list(old), list(new))


def _notable(fields: Fields) -> Fields:
    """Without what is unset or at its default."""
    return {
        key: value
        for key, value in fields.items()
        if "params." in key
        or not (value is False or value in (None, "", (), [], _USUAL.get(key.split(".")[-1])))
    }


def _facts(plan: Plan) -> dict[str, Items]:
    """By area and item, under the names that a spec gives them."""
    chains = {seat.id: seat.models for seat in plan.seats} | {CHAIR: plan.chair}
    chains |= {JUDGE: plan.judge} if plan.judge else {}
    return {
        "seats": {seat.id: _seat(seat) for seat in plan.seats},
        "models": {name: _chain(chain) for name, chain in chains.items()},
        "rounds": {stage.round.id: _round(stage.round) for stage in plan.stages},
        "sections": {section.id: _fields(section, "id") for section in plan.format.sections},
        "settings": {"": _settings(plan)},
        "files": _files(plan),
    }


def _fields(record: Any, *left_out: str) -> Fields:
    return {key: value for key, value in asdict(record).items() if key not in left_out}


def _seat(seat: Seat) -> Fields:
    names = [document.name for document in seat.persona.context]
    return {**_fields(seat.persona, "id", "model", "pack"), "context": names}


def _chain(chain: Sequence[Model]) -> Fields:
    """Each seat carries its models' settings, so a move to another alias of the same id shows."""
    fields: Fields = {"model": chain[0].id, "fallback": [model.id for model in chain[1:]]}
    for number, model in enumerate(chain):
        own = _fields(model, "id", "fallback", "params") | {"price": dump(model.price)}
        own |= {f"params.{key}": value for key, value in model.params.items()}
        fields |= {f"fallback.{number}.{k}": v for k, v in _notable(own).items()} if number else own
    return fields


def _round(round_: Round) -> Fields:
    fields = _fields(round_, "id", "excluded", "max_repeat")
    fields |= {"except": round_.excluded, "sees": round_.sees or "none", "repeat.max": round_.max_repeat}
    return fields | {"prompt": round_.prompt.removeprefix("./")}


def _settings(plan: Plan) -> Fields:
    return {
        "name": plan.name,
        "description": plan.description,
        "pack": "auto" if plan.pack_reason else plan.pack,
        "options": plan.options,
        "context": [document.name for document in plan.context],
        **{f"inputs.{name}": value for name, value in plan.inputs.items()},
        **{f"budget.{key}": value for key, value in asdict(plan.budget).items()},
        "on_failure": plan.on_failure,
        "quorum": plan.quorum,
        "output.format": plan.format.name,
        "output.format.instruction": plan.format.instruction,
        "output.template": plan.report_template and plan.report_template.removeprefix("./"),
        "output.min_score": plan.min_score,
    }


def _files(plan: Plan) -> Items:
    """The context and the project's own templates. Only their source shows a branch that no dry run takes."""
    documents = [*plan.context, *(document for seat in plan.seats for document in seat.persona.context)]
    texts = [(document.name, document.text) for document in dict.fromkeys(documents)]
    texts += [
        (key.removeprefix("./"), text)
        for key, text in plan.templates.items()
        if key not in builtin_templates()
    ]
    files: Items = {}
    for name, text in texts:
        files[f"{name} ({len(files) + 1})" if name in files else name] = {"text": text}
    return files
