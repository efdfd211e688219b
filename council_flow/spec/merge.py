"""Laying a spec over the ones that it `extends`."""

from dataclasses import dataclass, field

from council_flow.limits import EXTENDS_DEPTH
from council_flow.spec.files import Files
from council_flow.spec.nodes import Node
from council_flow.spec.problems import Problems, nearest, quote, suggest


@dataclass
class MergedSpec:
    """A spec with its parents merged in. A `null` stays, and reads as absent, so a check can point at it."""

    root: Node
    complete: bool = True
    """False when a file in the chain could not be read, so nothing can be called unknown or missing."""
    rounds_known: bool = True
    """False when a round's id could not be read."""
    removed_rounds: dict[str, Node] = field(default_factory=dict)
    declared_personas: set[str] = field(default_factory=set)
    """Every id that some file gave a seat, including those that a later one unseated."""


def merge_chain(top: Node, files: Files) -> MergedSpec:
    layers = _chain(top, files)
    merged = MergedSpec(top.holding({}), complete=not layers[-1].broken and not layers[-1]["extends"].broken)
    merged.rounds_known = merged.complete
    rounds: list[Node] = []
    for layer in reversed([layer for layer in layers if not layer.broken]):
        base = _prepare_base(merged.root, layer, files.problems)
        rounds = _merge_rounds(rounds, layer["rounds"], merged, files.problems)
        merged.root = _merge(base, layer)
        merged.declared_personas.update(layer["personas"].present)
    entries = merged.root.entries
    entries.pop("extends", None)
    if "rounds" in entries:
        entries["rounds"] = entries["rounds"].holding(rounds)
    if "name" not in top.entries:
        entries.pop("name", None)
    return merged


def _chain(top: Node, files: Files) -> list[Node]:
    """The spec, then each one that it extends. A broken node ends a chain that could not be followed."""
    layers, problems = [top], files.problems
    problems.layers.append(top.source)
    while (name := layers[-1]["extends"]).value:
        if len(layers) > EXTENDS_DEPTH:
            message = f"`extends` passes the limit of {EXTENDS_DEPTH} levels"
            problems.add("limit", name, message, "build on fewer specs")
            return [*layers, name.as_broken()]
        parent = files.named("spec", name, name.value)
        if not parent.broken and parent.source in problems.layers:
            ring = [*problems.layers[problems.layers.index(parent.source) :], parent.source]
            message = "`extends` forms a cycle: " + " -> ".join(source.shown for source in ring)
            problems.add("cycle", name, message, "remove one of these links")
            return [*layers, name.as_broken()]
        if parent.source.builtin and not name.source.builtin:
            problems.inherited = name
        layers.append(parent)
        problems.layers.append(parent.source)
    return layers


def _merge(base: Node, over: Node) -> Node:
    if not isinstance(over.value, dict) or not isinstance(base.value, dict):
        return over
    entries = dict(base.value)
    for key, node in over.value.items():
        entries[key] = _merge(entries[key], node) if key in entries else node
    return over.holding(entries)


def _prepare_base(base: Node, layer: Node, problems: Problems) -> Node:
    """The base, made ready for the two rules that are not a merge by key."""
    entries = dict(base.entries)
    chosen = [key for key in ("format", "sections") if key in layer["output"].present]
    if len(chosen) == 2:
        message = "`format` and `sections` are both given"
        problems.add("conflict", layer["output"]["sections"].label, message, "keep one of them")
    if chosen and base["output"].entries:
        kept = {k: v for k, v in base["output"].entries.items() if k not in ("format", "sections")}
        entries["output"] = base["output"].holding(kept)
    if models := dict(base["models"].entries):
        # `ALIAS: ID` is short for `ALIAS: {id: ID}`, so settings can be laid over it.
        for alias, model in models.items():
            if isinstance(model.value, str) and isinstance(layer["models"][alias].value, dict):
                models[alias] = model.holding({"id": model})
        entries["models"] = base["models"].holding(models)
    return base.holding(entries)


def _merge_rounds(inherited: list[Node], listed: Node, merged: MergedSpec, problems: Problems) -> list[Node]:
    if listed.absent:
        return inherited
    merged.rounds_known &= listed.intact
    if listed.value is None and not listed.broken:
        return []
    rounds = {node.get("id"): node for node in inherited}
    order = list(rounds)
    seen: dict[str, Node] = {}
    moves = []
    named = {entry.get("id") for entry in listed.elements}
    unnamed = [name for name in order if name not in named]
    for entry in listed.elements:
        name = entry.get("id")
        if name is None:
            merged.rounds_known = False
        elif name in seen:
            message = f"the round {quote(name)} is given twice"
            problems.add("duplicate-id", entry["id"], message, "merge the two or rename one", seen[name])
        elif entry.get("remove"):
            if name in rounds:
                order.remove(name)
                del rounds[name]
                merged.removed_rounds[name] = entry["remove"].label
            elif merged.rounds_known:
                message = f"there is no inherited round {quote(name)} to remove"
                problems.add("unknown-round", entry["id"], message, suggest(name, rounds))
        else:
            own = entry.holding({k: v for k, v in entry.entries.items() if k not in ("before", "remove")})
            if name not in rounds:
                order.append(name)
                _warn_if_misspelt(entry, unnamed, problems)
            rounds[name] = _merge(rounds[name], own) if name in rounds else own
            if "ballot" in own.entries:  # One kind's settings mean nothing to another, so they never merge.
                rounds[name].entries["ballot"] = own["ballot"]
            moves += [(name, entry["before"])] if entry.get("before") else []
        seen.setdefault(name, entry["id"])
    for name, before in moves:
        if before.value in rounds and before.value != name:
            order.remove(name)
            order.insert(order.index(before.value), name)
        elif merged.rounds_known:
            others = (other for other in order if other != name)
            message = f"there is no other round {quote(before.value)}"
            problems.add("unknown-round", before, message, suggest(before.value, others))
    return [rounds[name] for name in order]


def _warn_if_misspelt(entry: Node, inherited: list[str], problems: Problems) -> None:
    """Warn of a new round whose id is nearly an inherited one, unless it is placed or numbered."""
    name = entry.get("id")
    if entry["before"].absent and entry["after"].absent and not name[-1].isdigit():
        meant = nearest(name, inherited, 0.85)
        if meant and meant.casefold() != name.casefold():
            message = f"{quote(name)} adds a round, and does not amend `{meant}`"
            fix = f"did you mean `{meant}`? To keep a new round, give it `after` or `before`"
            problems.add("not-amended", entry["id"], message, fix)
