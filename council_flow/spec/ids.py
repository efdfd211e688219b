"""Checks on the ids of seats, rounds, sections and models: that they differ, and form no cycle."""

from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from council_flow.project import WINDOWS_DEVICE
from council_flow.spec.nodes import Node
from council_flow.spec.problems import Problems, quote

RESERVED_SEATS = ("chair", "default")
RESERVED_ROUNDS = ("options", "synthesis", "judge")


def check_ids(ids: Iterable[Node], noun: str, problems: Problems, reserved: Collection[str] = ()) -> None:
    """Report ids that are reserved or repeated. They become file names, so letter case does not count."""
    seen: dict[str, Node] = {}
    for node in ids:
        folded = node.value.strip().casefold()
        folded = folded.replace("-", "_") if noun == "section" else folded  # A chair's reply may mix them up.
        if folded in reserved or (noun == "round" and WINDOWS_DEVICE.fullmatch(folded)):
            owner = "every council" if folded in reserved else "Windows"
            message = f"{quote(node.value)} is reserved by {owner}, so it cannot name a {noun}"
            is_chair = (noun, folded) == ("persona", "chair")
            fix = "set the chair's model in `output.model`" if is_chair else "choose another id"
            problems.add("bad-id", node, message, fix)
        elif folded in seen:
            again = problems.latest(node, seen[folded])
            first = seen[folded] if again is node else node
            message = f"the {noun} {quote(again.value)} is given twice"
            message += "" if first.value == again.value else f", once as {quote(first.value)}"
            problems.add("duplicate-id", again, message, "remove or rename one", first)
        seen.setdefault(folded, node)


def report_cycles(key: str, edges: dict[str, list[Node]], problems: Problems) -> bool:
    """Report cycles among names whose edges are nodes that hold names. Says whether there was one."""
    graph = {name: {node.value: node for node in nodes} for name, nodes in edges.items()}
    for found in range(20):
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            ring = error.args[1][::-1]
            links = [graph[name].pop(target) for name, target in pairwise(ring)]
            message = f"`{key}` forms a cycle: {' -> '.join(ring)}"
            problems.add("cycle", problems.latest(*links), message, "remove one of these links")
        else:
            return found > 0
    return True
