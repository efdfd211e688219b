"""Who sits on a council: the first seats of its packs, then the spec's `personas` entries."""

import functools
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, cycle, zip_longest
from typing import Any, Literal

from msgspec.structs import asdict, replace

from council_flow.errors import LimitError, UsageError
from council_flow.limits import PERSONAS
from council_flow.records.spec import Model, Pack, Persona
from council_flow.spec.files import Files
from council_flow.spec.merge import MergedSpec
from council_flow.spec.models import Models
from council_flow.spec.nodes import Node, title_of
from council_flow.spec.packs import (
    build_addons,
    build_pack,
    builtin_pack,
    builtin_packs,
    pack_trees,
    persona_fields,
)
from council_flow.spec.problems import RESERVED_SEATS, check_ids, nearest, quote, suggest
from council_flow.text import count

_MOST_USEFUL_SEATS = 6
MIX_SIZE = 5


def deal(packs: Sequence[Pack]) -> tuple[Persona, ...]:
    """Every seat of the packs, one from each in turn. Of two with the same id, the first dealt stays."""
    dealt: dict[str, Persona] = {}
    for persona in chain.from_iterable(zip_longest(*(pack.personas for pack in packs))):
        if persona is not None:
            dealt.setdefault(persona.id, persona)
    return tuple(dealt.values())


def size_for_models(defaults: Sequence[str]) -> int:
    """What `size: models` comes to: a seat for each default model, or three seats for a single one."""
    return len(defaults) if len(defaults) > 1 else 3


def take(packs: Sequence[Pack], size: int | None, strategy: Pack) -> tuple[Persona, ...]:
    """The first `size` seats of a pack or a mix, and then of `strategy`. No pack gives no seats."""
    if not packs:
        return ()
    own = deal(packs)
    if size is None:
        return own if len(packs) == 1 else own[: max(MIX_SIZE, len(packs))]
    if size < 1:
        raise UsageError(f"a size of {size} seats nobody", "use a size of 1 or more")
    _check_limit(size)
    ids = {persona.id for persona in own}
    seats = own + tuple(persona for persona in strategy.personas if persona.id not in ids)
    if size > len(seats):
        names = "+".join(pack.name for pack in packs)
        spare = len(seats) - len(own)
        raise UsageError(
            f"a size of {size} cannot be filled: {names} has {count(len(own), 'seat')}"
            + (f", and {strategy.name} adds {spare}" if spare else ""),
            f"use a size of {len(seats)} or less, mix in another pack (`a+b`), or add seats under `personas`",
        )
    return seats[:size]


def seat(
    taken: Sequence[Persona], packs: Sequence[Pack], entries: Mapping[str, Mapping[str, Any] | None]
) -> tuple[Persona, ...]:
    """Apply `personas` entries, in order, to the seats taken.

    `packs` is empty under `auto`. There an entry never inherits from a routed seat, so that what it
    means does not depend on the topic.
    """
    seats = {persona.id: persona for persona in taken}
    amendable = {persona.id: persona for persona in (*deal(packs), *taken)} if packs else {}
    for id, fields in entries.items():
        if fields is None:
            seats.pop(id, None)
        else:
            seats[id] = replace(amendable.get(id, Persona(id)), **{**fields, "id": id})
    if not seats:
        raise UsageError("the council has no seats", "name a `pack`, or add a seat under `personas`")
    _check_limit(len(seats))
    return tuple(
        replace(persona, name=persona.name or title_of(persona.id).title()) for persona in seats.values()
    )


def _check_limit(seats: int) -> None:
    if seats > PERSONAS:
        raise LimitError(f"{count(seats, 'persona')} are more than the limit of {PERSONAS}", "seat fewer")


def check_persona(node: Node, models: Models, addons: Collection[str] | None) -> None:
    """Report the model and add-ons of a persona that lead nowhere. `None` lets any add-on through."""
    models.check(node["model"])
    for addon in node["addons"].elements:
        if addons is not None and addon.value not in addons:
            fix = suggest(addon.value, addons, "define it under `addons` in the spec")
            models.problems.add("unknown-addon", addon, f"unknown add-on {quote(addon.value)}", fix)


def _has_brief(persona: Persona) -> bool:
    return bool(persona.mission or persona.optimizes_for or persona.distrusts)


class Seats:
    """A spec's packs, add-ons and persona entries, seated and checked as for a run with no topic or flags."""

    def __init__(self, merged: MergedSpec, files: Files, models: Models) -> None:
        self.root, self.files, self.problems, self.models = merged.root, files, files.problems, models
        self.listed = self.root["personas"]
        self.addons = build_addons(self.root["addons"], self.problems, merged.complete)
        self._addons_known = merged.complete and not self.root["addons"].broken
        self.known = merged.complete and not any(self.root[k].broken for k in ("pack", "size", "personas"))
        """False when a mistake that was already reported hides who is seated."""
        self._pack = functools.cache(lambda tree: build_pack(tree, files))
        self.auto = self.root.get("pack") == "auto"
        trees = pack_trees(self.root["pack"], files) if self.root.get("pack") and not self.auto else []
        self.known &= not any(tree["personas"].broken for tree in trees)
        self._named = tuple(self._pack(tree) for tree in trees if not tree.broken)
        self.packs: Literal["auto"] | tuple[Pack, ...] = "auto" if self.auto else self._named
        for node in (node for tree in trees for node in tree["personas"].present.values()):
            self._check_references(node)
        self.entries = {key: self._entry(node) for key, node in self.listed.entries.items()}
        labels = (node.label for node in self.listed.present.values())
        check_ids(labels, "persona", self.problems, RESERVED_SEATS)
        self.seated = self._seat() if self.known else ()
        self._ids = {persona.id for persona in self.seated}
        if self.known:
            self._check_unseated(merged.declared_personas)
            self._check_count()
            self._check_judge()
            self._warn([tree["personas"] for tree in trees])

    @property
    def fixed(self) -> bool:
        """Whether the seats are the same for every topic and choice of models."""
        return self.known and not self.auto and self.root.get("size") != "models"

    def may_seat(self, name: str) -> bool:
        if not self.known or name in self._ids:
            return True
        if self.fixed or name in self.entries:
            return False
        return any(p.id == name for pack in self._named or builtin_packs() for p in pack.personas)

    def model_names(self) -> dict[str, str | None]:
        """Each seat's alias or id, with the `default` list dealt in turn."""
        dealt = cycle(self.models.defaults or [None])
        return {persona.id: persona.model or next(dealt) for persona in self.seated}

    def _entry(self, node: Node) -> Mapping[str, Any] | None:
        if node.value is None and not node.broken:
            return None
        self._check_references(node)
        return {**self._used(node["use"]), **persona_fields(node, self.files)}

    def _check_references(self, node: Node) -> None:
        check_persona(node, self.models, self.addons if self._addons_known else None)

    def _used(self, use: Node) -> dict[str, Any]:
        if not use.value:
            return {}
        pack_name, _, name = use.value.rpartition("/")
        tree = self.files.named("pack", use, pack_name)
        if tree["personas"].broken:
            return {}
        personas = {persona.id: persona for persona in self._pack(tree).personas}
        if name not in personas:
            message = f"the pack {quote(pack_name)} has no persona {quote(name)}"
            self.problems.add("unknown-persona", use, message, suggest(name, personas))
            return {}
        self._check_references(tree["personas"][name])
        return {field: value for field, value in asdict(personas[name]).items() if field != "id"}

    def _seat(self) -> tuple[Persona, ...]:
        size, at = self.root.get("size"), self.root["size"]
        if size == "models":
            size = size_for_models(self.models.defaults)
        if size and size > PERSONAS:
            self.problems.add("limit", at, f"`size` passes the limit of {PERSONAS} personas", "seat fewer")
        elif not self.auto and not self._named:
            if size and self.root["pack"].absent:
                message = "`size` is set without a `pack`"
                self.problems.add("conflict", at.label, message, "add one, or remove it")
            return self._apply(())
        else:
            strategy = builtin_pack("strategy")
            try:
                # Routing can draw on every pack, so `strategy` stands in for as many seats as it has.
                size = min(size, len(strategy.personas)) if size and self.auto else size
                return self._apply(take(self._named or (strategy,), size, strategy))
            except UsageError as error:
                code = "limit" if isinstance(error, LimitError) else "bad-value"
                at = self.problems.latest(self.listed.label if code == "limit" else at, self.root["pack"])
                self.problems.add(code, at, error.message, error.help)
        self.known = False
        return ()

    def _apply(self, taken: tuple[Persona, ...]) -> tuple[Persona, ...]:
        """Apply the entries. An empty council is left for `_check_count`, which knows the other causes."""
        ids = {persona.id for persona in taken} | set(self.entries)
        anyone = any(self.entries.get(key, {}) is not None for key in ids)
        return seat(taken, self._named, self.entries) if anyone else ()

    def _check_unseated(self, declared: set[str]) -> None:
        pack, depth = self.root["pack"], self.problems.depth
        for key, node in self.listed.entries.items():
            # A `null` written for an earlier pack is not a mistake of the spec that changed the pack.
            stale = not pack.absent and depth(node) > depth(pack)
            if self.entries[key] is not None or key in declared or stale:
                continue
            names = [persona.id for persona in self._on_offer()]
            spares = [persona.id for persona in builtin_pack("strategy").personas] if names else []
            if key not in names + spares:
                otherwise = f"write `{key}: {{}}` to add a seat with no brief"
                fix = suggest(key, [*names, *sorted(declared)], otherwise)
                message = f"an empty entry unseats a persona, but there is no {quote(key)}"
                self.problems.add("unknown-persona", node.label, message, fix)
                self.known = False

    def _on_offer(self) -> list[Persona]:
        """Every persona of the spec's packs, or under `auto` of the built-in ones."""
        return [p for pack in (builtin_packs() if self.auto else self._named) for p in pack.personas]

    def _check_count(self) -> None:
        size = self.root.get("size")
        number = max(len(self.seated), size if self.auto and isinstance(size, int) else 0)
        at = self.problems.latest(self.listed.label, self.root["size"], self.root["pack"])
        if number > PERSONAS:
            message = f"{number} seats pass the limit of {PERSONAS} personas"
            self.problems.add("limit", at, message, "seat fewer")
        elif number > _MOST_USEFUL_SEATS:
            fix = f"every seat adds a call per round and lengthens each prompt; keep to {_MOST_USEFUL_SEATS}"
            self.problems.add("many-seats", at, f"the council has {number} seats", fix)
        elif not number and self.known:
            self.problems.add("no-speakers", at, "the council has no seats", "add a `pack` or `personas`")
            self.known = False
        folded = {key.casefold(): node for key, node in self.listed.present.items()}
        for persona in self.seated:
            if persona.id not in self.entries and (node := folded.get(persona.id.casefold())):
                written = quote(node.label.value)
                message = f"{written} differs from the pack's `{persona.id}` only in letter case"
                fix = f"write `{persona.id}` to amend that seat"
                self.problems.add("duplicate-id", node.label, message, fix)

    def _check_judge(self) -> None:
        """Refuse a seat with the id `judge`, under which the judge's call is billed and reported."""
        judge = self.root["output"]["judge"]
        if judge.value and "judge" in self._ids:
            message = "`output.judge` is set, so no seat can have the id `judge`"
            at = self.problems.latest(self.listed["judge"].label, judge.label)
            self.problems.add("conflict", at, message, "give the seat another id, and `name: Judge`")

    def _warn(self, pack_entries: list[Node]) -> None:
        if self.problems.reported:
            return  # A brief with a mistake in it would be judged on what is left of it.
        self._warn_if_misspelt()
        self._warn_of_spares()
        briefed = list(filter(_has_brief, self.seated))
        if briefed and not self.auto and not any("execution" in p.grounded_in for p in self.seated):
            at = self.problems.latest(self.listed.label, self.root["size"], self.root["pack"])
            fix = "add `grounded_in: [execution]` to the seat that would do the work"
            self.problems.add("no-execution", at, "no seat is grounded in execution", fix)
        names = self.model_names()
        first: dict[object, str] = {}
        for p in briefed:
            alias = self.models.aliases.get(names[p.id] or "")
            model = repr(alias or Model(names[p.id] or ""))
            brief = (p.mission, p.optimizes_for, p.distrusts, frozenset(p.addons), p.context, model)
            if (twin := first.setdefault(brief, p.id)) != p.id:
                places = [each[key].label for key in (p.id, twin) for each in (self.listed, *pack_entries)]
                message = f"`{p.id}` has the same brief and model as `{twin}`"
                fix = "give it another concern, add-on or model, or remove it"
                self.problems.add("twin-seats", self.problems.latest(*places), message, fix)

    def _warn_of_spares(self) -> None:
        """Warn when a `size` that was written for another pack fills this one up with strangers."""
        size, pack, names = self.root["size"], self.root["pack"], {pack.name for pack in self._named}
        spares = [p.id for p in self.seated if p.pack and p.pack not in names and p.id not in self.entries]
        if names and spares and self.problems.depth(size) > self.problems.depth(pack):
            own = len(deal(self._named))
            message = f"the pack has {count(own, 'seat')}, so the inherited `size: {size.value}` also seats "
            fix = f"write `size: {own}` to seat only the pack, or `size: {size.value}` to keep them"
            self.problems.add("spare-seats", pack, message + ", ".join(spares), fix)

    def _warn_if_misspelt(self) -> None:
        """Warn of a seat with no brief and no name, whose id is that of a pack's persona or nearly so."""
        for persona in self.seated:
            node = self.listed[persona.id]
            if node.absent or _has_brief(persona) or node.get("name") or node.get("use"):
                continue
            homes = {each.id: each.pack for each in self._on_offer() if _has_brief(each)}
            if meant := nearest(persona.id, homes, 0.85):
                message = f"{quote(persona.id)} adds a seat with no brief, and does not amend `{meant}`"
                fix = f"did you mean `{meant}`? To keep a new seat, give it a `mission` or a `name`"
                if self.auto:
                    fix = f"`pack: auto` has no seats to amend; add `use: {homes[meant]}/{meant}`"
                self.problems.add("not-amended", node.label, message, fix)
