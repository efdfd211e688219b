"""The collector that every check of a spec reports to, and the wording that the checks share."""

import difflib
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise
from typing import Literal

from council_flow.diagnostics import Diagnostic
from council_flow.errors import SpecError
from council_flow.project import WINDOWS_DEVICE
from council_flow.secrets import mask
from council_flow.spec.codes import WARNINGS
from council_flow.spec.nodes import Node, SourceFile

MOST_PROBLEMS = 500
"""The problems that are reported for one spec."""
_MOST_LISTED = 12
_MOST_COMPARED = 200
_MOST_CYCLES = 20
RESERVED_SEATS = ("chair", "default")
RESERVED_ROUNDS = ("options", "synthesis", "judge")


class Problems:
    """The errors and warnings that are found while one spec is loaded."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int, str, str], Diagnostic] = {}
        self._lines: set[tuple[str, SourceFile, int]] = set()
        self.reported = 0
        """How many times an error has been reported, repeats included."""
        self.layers: list[SourceFile] = []
        """The spec's file, then each file that it extends."""
        self.inherited: Node | None = None
        """The `extends` through which built-in values come in."""

    def add(self, code: str, at: Node, message: str, help: str, related: Node | None = None) -> None:
        """Record a problem at a node. Raise `SpecError` once there are too many to go on.

        The code decides whether it is a warning. `related` is the other of two places that clash. A problem
        in an inherited built-in is placed at the user's `extends`, and a repeat is kept once.
        """
        if at.source.builtin and self.inherited:
            # A built-in is sound by itself, so the mistake is in what the user's file does to it.
            message += f" (inherited from the built-in {at.source.path.name}, line {at.line})"
            at = self.inherited
        severity: Literal["error", "warning"] = "warning" if code in WARNINGS else "error"
        if severity == "error":
            self.reported += 1
        place = at.place
        key = (place.path, place.line, place.column, code, message)
        other = related.place if related else None
        self._found.setdefault(key, Diagnostic(code, place, message, help, severity, other))
        self._lines.add((code, at.source, at.line))
        if len(self._found) >= MOST_PROBLEMS:
            message = f"checking stopped at the limit of {MOST_PROBLEMS} problems"
            raise SpecError([*self.sorted(), Diagnostic("limit", place, message, "fix those above first")])

    def require(self, node: Node, noun: str, key: str, help: str) -> None:
        """Report a key that a mapping still lacks once the specs are merged.

        `noun` names the mapping in the message, as in "the model". A key that is broken is not reported
        again.
        """
        if node.get(key) is None and not node[key].broken:
            self.add("missing-key", node.label, f"{noun} has no `{key}`", help)

    @property
    def past_limit(self) -> bool:
        """Tell whether a problem with the code `limit` has been reported."""
        return any(found.code == "limit" for found in self._found.values())

    def has(self, code: str, at: Node) -> bool:
        """Tell whether that code has been reported on the node's line."""
        return (code, at.source, at.line) in self._lines

    def latest(self, *nodes: Node) -> Node:
        """Pick which of several clashing values to blame: the one that the most derived spec wrote.

        The first wins a tie.
        """
        written = [node for node in nodes if not node.absent] or [nodes[0]]
        return min(written, key=self.depth)

    def depth(self, node: Node) -> int:
        """Count the `extends` that lie between the spec and the file that holds the node.

        The spec's own file is at 0. A file outside the chain, such as a pack, is deeper than any in it.
        """
        return self.layers.index(node.source) if node.source in self.layers else len(self.layers)

    def sorted(self) -> tuple[Diagnostic, ...]:
        """Return the problems file by file, in the order of their lines and columns."""
        diagnostics = self._found.values()
        paths = list(dict.fromkeys(diagnostic.place.path for diagnostic in diagnostics))

        def position(diagnostic: Diagnostic) -> tuple[int, int, int]:
            place = diagnostic.place
            return paths.index(place.path), place.line, place.column

        return tuple(sorted(diagnostics, key=position))

    def raise_errors(self) -> None:
        """Raise `SpecError` with every problem, if any of them is an error."""
        if self.reported:
            raise SpecError(self.sorted())


def quote(value: object) -> str:
    """Put a user's value in backticks for a message: on one line, short, and without any credential."""
    text = mask(str(value)[:400]).replace("\n", "\\n")
    return f"`{text}`" if len(text) <= 80 else f"`{text[:77]}...`"


def nearest(word: str, known: Iterable[str], cutoff: float = 0.65) -> str | None:
    """Find the known name most like a word, or `None` if none is as alike as `cutoff`, from 0 to 1."""
    by_lower_case = {name.lower(): name for name in islice(known, _MOST_COMPARED)}
    close = difflib.get_close_matches(word[:80].lower(), by_lower_case, n=1, cutoff=cutoff)
    # difflib rates swapped letters in a short word as no likeness at all.
    close = close or [
        name for name in by_lower_case if len(name) == len(word) and sorted(name) == sorted(word)
    ]
    return by_lower_case[close[0]] if close else None


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """Format a line of help: the nearest known name, or else the names to choose from and `otherwise`."""
    names = list(islice(known, _MOST_COMPARED))
    if close := nearest(word, names):
        return f"did you mean `{close}`?"
    listed = ", ".join(names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        listed += ", ..."
    if not listed:
        return otherwise or "remove it"
    if otherwise:
        return f"use one of {listed}; or {otherwise}"
    return f"use one of {listed}"


def check_ids(ids: Iterable[Node], noun: str, problems: Problems, reserved: Collection[str] = ()) -> None:
    """Report ids that are reserved or repeated. They become file names, so letter case does not count.

    `noun` says what they are ids of, such as "round". A round also cannot have the name of a Windows device.
    """
    seen: dict[str, Node] = {}
    for node in ids:
        folded = node.value.strip().casefold()
        if noun == "section":
            folded = folded.replace("-", "_")  # A chair's reply may mix them up.
        if folded in reserved or (noun == "round" and WINDOWS_DEVICE.fullmatch(folded)):
            owner = "every council" if folded in reserved else "Windows"
            message = f"{quote(node.value)} is reserved by {owner}, so it cannot name a {noun}"
            if (noun, folded) == ("persona", "chair"):
                fix = "set the chair's model in `output.model`"
            else:
                fix = f"choose another id; the reserved ones are {', '.join(reserved)}"
            problems.add("bad-id", node, message, fix)
        elif folded in seen:
            again = problems.latest(node, seen[folded])
            first = seen[folded] if again is node else node
            message = f"the {noun} {quote(again.value)} is given twice"
            if first.value != again.value:
                message += f", once as {quote(first.value)}"
            problems.add("duplicate-id", again, message, "remove or rename one", first)
        seen.setdefault(folded, node)


def report_cycles(key: str, edges: dict[str, list[Node]], problems: Problems) -> bool:
    """Report the cycles that a key such as `after` forms, and return whether there is one.

    `edges` gives, for each name, the nodes in which it names others.
    """
    graph = {}
    for name, nodes in edges.items():
        graph[name] = {node.value: node for node in nodes}
    for cycles_found in range(_MOST_CYCLES):
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            ring = error.args[1][::-1]
            # Taking this cycle's links out lets the next search find another.
            links = [graph[name].pop(target) for name, target in pairwise(ring)]
            message = f"`{key}` forms a cycle: {' -> '.join(ring)}"
            problems.add("cycle", problems.latest(*links), message, "remove one of these links")
        else:
            return cycles_found > 0
    return True
