"""The diagnostic codes, the collector that every check reports to, and the checks on ids that all share."""

import difflib
from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import islice, pairwise
from typing import Literal

from council_flow.diagnostics import Diagnostic
from council_flow.errors import SpecError
from council_flow.project import WINDOWS_DEVICE
from council_flow.secrets import mask
from council_flow.spec.nodes import Node, SourceFile

ERRORS = {
    "unreadable-file": "A file is missing, is not a regular file, or is not text.",
    "outside-project": "A path leads out of the project and the spec's own folder, or into `.git`.",
    "limit": "A file, a spec or a template is past a stated limit.",
    "yaml-syntax": "A file is not YAML, or holds a tag or a second document.",
    "duplicate-key": "A mapping has the same key twice.",
    "unknown-key": "A key is not part of the language.",
    "missing-key": "A required key is absent.",
    "wrong-type": "A value is of the wrong kind, such as text where a list belongs.",
    "bad-value": "A value is out of range, or is not one of those allowed.",
    "bad-id": "An id is reserved, or is not safe in a file name.",
    "duplicate-id": "Two ids or options are the same, in any letter case or once repeats are numbered.",
    "conflict": "Two settings cannot hold together, or one has no effect without another.",
    "literal-key": "A file holds a credential. The diagnostic masks it.",
    "unknown-spec": "`extends` names no built-in council.",
    "unknown-pack": "A name is not a built-in pack.",
    "unknown-persona": "An id names no seat, or no persona of that pack.",
    "unknown-addon": "An id names no add-on.",
    "unknown-model": "A name is neither an alias nor an id that an installed provider serves.",
    "unknown-round": "An id names no round.",
    "unknown-format": "A name is not a built-in format.",
    "unknown-template": "A name is not a built-in template, or is computed and so cannot be checked.",
    "unknown-input": "A template reads an input that the spec does not declare.",
    "cycle": "`after`, `extends`, `fallback` or templates lead back to where they began.",
    "no-speakers": "A council has no seats, or a round has nobody to speak.",
    "sees-later-round": "`sees` names a round that does not come first.",
    "nothing-to-cite": "`must_cite` is set in a round that sees no other seat.",
    "nothing-to-rank": "`ballot: rank` is set in a round that sees no earlier round.",
    "until-without-vote": "`until` is set in a round without `ballot: vote`.",
    "reserved-param": "`params` sets something that the runner owns.",
    "unsafe-resume": "`session: resume` serves a seat that must not see everything by name.",
    "template-syntax": "A template is not valid Jinja.",
    "undefined-name": "A template uses a variable, attribute, filter or test that does not exist.",
    "template-fails": "A template fails on any input, for instance by adding a number to text.",
    "unknown-block": "A template fills a block that the template it extends does not have.",
}
WARNINGS = {
    "many-seats": "A council has more than six seats.",
    "twin-seats": "Two seats have the same brief and the same model.",
    "no-execution": "Seats have briefs, but none is grounded in execution.",
    "not-amended": "An entry looks meant to amend a pack's seat or an inherited round, but adds a new one.",
    "no-options": "A round votes but the spec has no options, so every run needs `--option`.",
    "ignored-text": "Text is dropped: it follows an unquoted `#`, or is outside a child template's blocks.",
}
MOST_PROBLEMS = 500
_MOST_LISTED = 12
_MOST_COMPARED = 200
RESERVED_SEATS = ("chair", "default")
RESERVED_ROUNDS = ("options", "synthesis", "judge")


class Problems:
    """The errors and warnings that are found while one spec is loaded."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int, str, str], Diagnostic] = {}
        self._files: dict[str, int] = {}
        self._lines: set[tuple[str, SourceFile, int]] = set()
        self.reported = 0
        """How many times an error has been reported, repeats included."""
        self.layers: list[SourceFile] = []
        """The spec's file, then each file that it extends."""
        self.inherited: Node | None = None
        """The `extends` through which built-in values come in."""

    def add(self, code: str, at: Node, message: str, help: str, related: Node | None = None) -> None:
        if at.source.builtin and self.inherited:
            # A built-in is sound by itself, so the mistake is in what the user's file does to it.
            message += f" (inherited from the built-in {at.source.path.name}, line {at.line})"
            at = self.inherited
        severity: Literal["error", "warning"] = "warning" if code in WARNINGS else "error"
        self.reported += severity == "error"
        place = at.place
        self._files.setdefault(place.path, len(self._files))
        key = (place.path, place.line, place.column, code, message)
        other = related.place if related else None
        self._found.setdefault(key, Diagnostic(code, place, message, help, severity, other))
        self._lines.add((code, at.source, at.line))
        if len(self._found) >= MOST_PROBLEMS:
            message = f"checking stopped at the limit of {MOST_PROBLEMS} problems"
            raise SpecError([*self.sorted(), Diagnostic("limit", place, message, "fix those above first")])

    def require(self, node: Node, noun: str, key: str, help: str) -> None:
        """Report a key that a mapping still lacks once the specs are merged."""
        if node.get(key) is None and not node[key].broken:
            self.add("missing-key", node.label, f"{noun} has no `{key}`", help)

    @property
    def past_limit(self) -> bool:
        return any(found.code == "limit" for found in self._found.values())

    def has(self, code: str, at: Node) -> bool:
        """Whether that code has been reported on the node's line."""
        return (code, at.source, at.line) in self._lines

    def latest(self, *nodes: Node) -> Node:
        """The one of several clashing values that the most derived spec wrote. The first wins a tie."""
        written = [node for node in nodes if not node.absent] or [nodes[0]]
        return min(written, key=self.depth)

    def depth(self, node: Node) -> int:
        """How many `extends` lie between the spec and the file that holds the node."""
        return self.layers.index(node.source) if node.source in self.layers else len(self.layers)

    def sorted(self) -> tuple[Diagnostic, ...]:
        order = sorted(self._found, key=lambda key: (self._files[key[0]], key[1], key[2]))
        return tuple(self._found[key] for key in order)

    def raise_errors(self) -> None:
        if self.reported:
            raise SpecError(self.sorted())


def quote(value: object) -> str:
    """A user's value for a message: on one line, short, and without any credential."""
    text = mask(str(value)[:400]).replace("\n", "\\n")
    return f"`{text}`" if len(text) <= 80 else f"`{text[:77]}...`"


def nearest(word: str, known: Iterable[str], cutoff: float = 0.65) -> str | None:
    by_fold = {name.lower(): name for name in islice(known, _MOST_COMPARED)}
    close = difflib.get_close_matches(word[:80].lower(), by_fold, n=1, cutoff=cutoff)
    # difflib rates swapped letters in a short word as no likeness at all.
    close = close or [name for name in by_fold if len(name) == len(word) and sorted(name) == sorted(word)]
    return by_fold[close[0]] if close else None


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A help line: the nearest name, or else the names to choose from and what else can be done."""
    names = list(islice(known, _MOST_COMPARED))
    if close := nearest(word, names):
        return f"did you mean `{close}`?"
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    return "; or ".join(filter(None, [listed and f"use one of {listed}", otherwise])) or "remove it"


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
