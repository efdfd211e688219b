"""The rounds of a spec: their order, who speaks in them and what they see."""

import functools
import operator
import re
from dataclasses import replace
from graphlib import TopologicalSorter

from council_flow.limits import TURNS
from council_flow.records.spec import CHAIR, Round
from council_flow.replies import kind_named
from council_flow.replies.base import Ballot, ReplyKind
from council_flow.spec.merge import MergedSpec
from council_flow.spec.nodes import Node, title_of
from council_flow.spec.output import answer_names
from council_flow.spec.problems import RESERVED_ROUNDS, Problems, check_ids, quote, report_cycles, suggest
from council_flow.spec.schema import branches, schema_of
from council_flow.spec.seats import Seats
from council_flow.spec.template_files import ROUND_PROMPTS, TemplateFiles


def build_rounds(merged: MergedSpec, templates: TemplateFiles) -> tuple[Round, ...]:
    rounds: list[Round] = []
    for node in merged.root["rounds"].elements:
        name, sees, repeat = node.get("id"), node.get("sees", "all"), node["repeat"]
        previous = (rounds[-1].id,) if rounds else ()
        built = node.build(
            Round,
            id=name,
            title=node.get("title", title_of(name)),
            after=previous if node.get("after") is None else node["after"].distinct,
            excluded=node["except"].distinct,
            sees=sees if isinstance(sees, str) and sees != "none" else node["sees"].distinct,
            prompt=templates.named(node["prompt"], ROUND_PROMPTS) or "turn",
            ballot=_kind_node(node).value if _kind_node(node).value in _ballot_names() else None,
            ballot_settings={k: v.data() for k, v in node["ballot"].present.items() if k != "kind"},
            repeat=repeat.get("default") if isinstance(repeat.value, dict) else repeat.value,
            max_repeat=repeat.get("max"),
        )
        rounds.append(built)
    return tuple(rounds)


def _kind_node(round_node: Node) -> Node:
    """Where a round names its ballot, in the short form or the long."""
    ballot = round_node["ballot"]
    return ballot["kind"] if isinstance(ballot.value, dict) else ballot


@functools.cache
def _ballot_names() -> list[str]:
    """The kinds of ballot. The schema's list of them is the only one."""
    ballot = schema_of("spec")["properties"]["rounds"]["items"]["properties"]["ballot"]
    return list(branches(ballot)["string"]["enum"])


def _kind(round: Round) -> ReplyKind:
    return kind_named(round.reply)


class RoundChecks:
    """The checks on a spec's rounds, which run once the specs are merged."""

    def __init__(
        self, rounds: tuple[Round, ...], merged: MergedSpec, seats: Seats, problems: Problems
    ) -> None:
        self.rounds = {round.id: round for round in rounds}
        self.nodes = {node.get("id"): node for node in merged.root["rounds"].elements}
        self.merged, self.seats, self.problems = merged, seats, problems
        self.repeated = {round.id.casefold(): round for round in rounds if round.repeat}
        # Sets of rounds are bit masks, since thousands of rounds may each follow all the others.
        self.bit = {name: 1 << index for index, name in enumerate(self.rounds)}
        self.ancestors: dict[str, int] = {}
        self.picking = [round.id for round in rounds if _kind(round).picks]
        self.finding = [round.id for round in rounds if _kind(round).fills_carried]
        self.ballots_known = all(r.ballot or self.nodes[r.id]["ballot"].absent for r in rounds)
        self.seated = [persona.id for persona in seats.seated]
        self.everyone = set(self.seated)
        self.speakers: dict[str, set[str]] = {}

    def run(self) -> None:
        root, problems = self.merged.root, self.problems
        if not self.rounds and self.merged.rounds_known:
            fix = "add `rounds: [{id: opening}]`, or `extends: full`"
            problems.add("missing-key", root["rounds"].label, "the council has no rounds", fix)
        check_ids((node["id"] for node in self.nodes.values()), "round", problems, RESERVED_ROUNDS)
        for round in self.rounds.values():
            self._check_speakers(round, self.nodes[round.id])
            self._check_ballot(round, self.nodes[round.id])
            if self.merged.complete:
                self._check_repeat(round, self.nodes[round.id])
        self._check_research()
        self._check_answer()
        self._check_size()
        self._check_adjustable()
        self._check_options()
        ordered = self._order()
        for round in self.rounds.values():
            if self._check_names(self.nodes[round.id]["sees"]) and ordered:
                self._check_sight(round, self.nodes[round.id])
            if ordered and (round.when == "found" or _kind(round).revises_carried):
                self._check_found(round, self.nodes[round.id])
            if round.when and ordered:
                self._check_when(round, self.nodes[round.id])
        if ordered and self.seats.known:
            self._check_sessions()

    def _check_names(self, listed: Node) -> bool:
        unknown = [node for node in listed.elements if node.value not in self.rounds]
        for node in unknown if self.merged.rounds_known else []:
            removal = self.merged.removed_rounds.get(node.value)
            if removal and self.problems.depth(removal) < self.problems.depth(node):
                message = f"the round {quote(node.value)} is removed, but another round still names it"
                fix = f"override that round's {quote(listed.label.value)}"
                self.problems.add("unknown-round", removal, message, fix, node)
            else:
                fix = suggest(node.value, self.rounds)
                self.problems.add("unknown-round", node, f"unknown round {quote(node.value)}", fix)
        return listed.intact and not unknown

    def _order(self) -> bool:
        """Work out each round's ancestors. False when a mistake makes the order unknown."""
        named = [self._check_names(node["after"]) for node in self.nodes.values()]
        edges = {}
        for name, node in self.nodes.items():
            implied = [replace(node, value=parent, absent=True) for parent in self.rounds[name].after]
            edges[name] = node["after"].elements or implied
        if report_cycles("after", edges, self.problems) or not all(named) or not self.merged.rounds_known:
            return False
        for name in TopologicalSorter({r.id: r.after for r in self.rounds.values()}).static_order():
            self.ancestors[name] = 0
            for parent in self.rounds[name].after:
                self.ancestors[name] |= self.ancestors[parent] | self.bit[parent]
        return True

    def _check_speakers(self, round: Round, node: Node) -> None:
        seated = self.seated
        named = [speaker for speaker in node["speakers"].elements if speaker.value != CHAIR]
        named += node["except"].elements
        for name in (each for each in named if not self.seats.may_seat(each.value)):
            entry = self.seats.listed[name.value]
            at = self.problems.latest(name, entry.label)
            message = f"the round `{round.id}` names {quote(name.value)}, who has no seat"
            fix = suggest(name.value, seated, "seat it under `personas`")
            fix = fix if at is name else "override that round too"
            self.problems.add("unknown-persona", at, message, fix)
        speakers = self.speakers[round.id] = self.everyone
        if round.speakers or round.excluded:
            speakers = self.speakers[round.id] = set(round.speakers or seated).difference(round.excluded)
        if not speakers and (self.seats.fixed or round.speakers):
            message = f"nobody speaks in the round `{round.id}`"
            self.problems.add("no-speakers", node["except"].label, message, "leave at least one seat in it")

    def _check_answer(self) -> None:
        """Check that `output.answer` names rounds in which one speaker writes prose."""
        for name in answer_names(self.merged.root["output"]):
            round = self.rounds.get(name.value)
            if round is None:
                if self.merged.rounds_known:
                    fix = suggest(name.value, self.rounds)
                    self.problems.add("unknown-round", name, f"unknown round {quote(name.value)}", fix)
                continue
            node = self.nodes[round.id]
            speakers = len(self.speakers[round.id])
            if round.ballot or round.lookups:
                key = "ballot" if round.ballot else "lookups"
                at = self.problems.latest(name, node[key].label)
                message = f"`{round.id}` gives the answer, so it cannot have `{key}`"
                self.problems.add("conflict", at, message, "give the answer in a later round")
            elif speakers > 1 and not node["speakers"].broken:
                at = self.problems.latest(name, node["speakers"].label)
                message = f"`{round.id}` gives the answer, but has {speakers} speakers"
                self.problems.add("conflict", at, message, "name one, as in `speakers: [chair]`")

    def _check_ballot(self, round: Round, node: Node) -> None:
        kind, named, given = _kind(round), _kind_node(node), node["ballot"]
        if not isinstance(kind, Ballot):
            if named.value is not None:
                fix = suggest(named.value, _ballot_names())
                self.problems.add("bad-value", named, f"{quote(named.value)} is not a kind of ballot", fix)
            return
        for key in (key for key in round.ballot_settings if key not in kind.defaults):
            takes = f"it takes {', '.join(kind.defaults)}" if kind.defaults else "it takes none"
            message = f"{quote(key)} is not a setting of the ballot `{round.ballot}`"
            self.problems.add("unknown-key", given[key].label, message, f"remove it: {takes}")
        if not any(setting.broken for setting in given.entries.values()):
            for key, message, fix in kind.setting_problems({**kind.defaults, **round.ballot_settings}):
                at = given[key].label if key in given.present else named
                self.problems.add("bad-value", at, message, fix)

    def _check_repeat(self, round: Round, node: Node) -> None:
        repeat, add = node["repeat"], self.problems.add
        for key in ("default", "max") if isinstance(repeat.value, dict) else ():
            self.problems.require(repeat, "`repeat`", key, "write {default: 2, max: 4}, or a number")
        if round.repeat and round.max_repeat and round.repeat > round.max_repeat:
            at = self.problems.latest(repeat["default"], repeat["max"])
            message = f"`default` is {round.repeat}, above a `max` of {round.max_repeat}"
            add("conflict", at, message, "raise `max`")
        ballot_known = (round.ballot or node["ballot"].value is None) and not node["ballot"].broken
        if round.until and ballot_known and not _kind(round).picks:
            at = self.problems.latest(node["until"].label, node["ballot"].label)
            message = f"`until` needs votes, but `{round.id}` has none"
            add("until-without-vote", at, message, "add `ballot: vote`")
        elif round.until and repeat.value is None and not repeat.broken:
            at = self.problems.latest(node["until"].label, repeat.label)
            add("conflict", at, f"`until` is set, but `{round.id}` does not repeat", "add `repeat: 3`")
        numbered = re.fullmatch(r"(.+)-([1-9][0-9]*)", round.id)
        base = self.repeated.get(numbered[1].casefold()) if numbered else None
        if numbered and base and int(numbered[2]) <= (base.max_repeat or base.repeat or 0):
            at = self.problems.latest(node["id"], self.nodes[base.id]["repeat"].label)
            message = f"`{round.id}` is also the id of a pass of the repeated round `{base.id}`"
            add("duplicate-id", at, message, "rename one of the two rounds")

    def _check_research(self) -> None:
        add, library = self.problems.add, self.merged.root["library"]
        for name, node in self.nodes.items():
            round = self.rounds[name]
            if round.lookups and round.ballot:
                at = self.problems.latest(node["lookups"].label, node["ballot"].label)
                add("conflict", at, f"`{name}` has both `lookups` and a `ballot`", "vote in a later round")
            elif round.tracked and not round.lookups and not node["lookups"].broken:
                add(
                    "conflict", node["tracked"].label, f"`{name}` has `tracked` but no `lookups`", "remove it"
                )
        asks = any(node.get("lookups") or node["lookups"].broken for node in self.nodes.values())
        if library.elements and not asks and self.merged.rounds_known:
            fix = "give a round `lookups: 3`, or show the files whole under `context`"
            add("conflict", library.label, "there is a `library`, but no round looks in it", fix)

    def _check_adjustable(self) -> None:
        adjustable = [round.id for round in self.rounds.values() if round.max_repeat]
        if len(adjustable) > 1:
            first, second = adjustable[:2]
            at = self.problems.latest(*(self.nodes[name]["repeat"] for name in reversed(adjustable)))
            message = f"`--rounds` can set only one round, but `{first}` and `{second}` have a `max`"
            self.problems.add("conflict", at, message, "give all but one a plain number")

    def _check_size(self) -> None:
        turns = {r.id: (r.repeat or 1) * max(len(self.speakers[r.id]), 1) for r in self.rounds.values()}
        if (total := sum(turns.values())) > TURNS:
            largest = self.nodes[max(turns, key=lambda name: turns[name])]
            at = largest["repeat"] if largest.get("repeat") else self.merged.root["rounds"].label
            message = f"the rounds have {total:,} turns, past the limit of {TURNS:,}"
            self.problems.add("limit", at, message, "use fewer passes, rounds or speakers")

    def _check_options(self) -> None:
        options = self.merged.root["options"]
        check_ids(options.elements, "option", self.problems)
        votes = [
            self.nodes[name]["ballot"] for name, round in self.rounds.items() if _kind(round).needs_options
        ]
        if votes and options.value is None and not options.broken and self.merged.complete:
            at = self.problems.latest(*votes, options.label)
            fix = "add `options: auto` or a list; `--option` replaces either"
            self.problems.add("no-options", at, "a round votes, but there are no `options`", fix)

    def _check_found(self, round: Round, node: Node) -> None:
        """Check that a round which needs findings follows one that reports them."""
        if self.ballots_known and not any(self.ancestors[round.id] & self.bit[name] for name in self.finding):
            at = self.problems.latest(
                node["when" if round.when == "found" else "ballot"].label, node["after"].label
            )
            message = f"`{round.id}` needs findings, but it follows no round that reports any"
            self.problems.add("when-without-vote", at, message, "give an earlier round `ballot: findings`")

    def _check_when(self, round: Round, node: Node) -> None:
        """Check that one vote is nearest to a round with `when`, so that it is clear which is tested."""
        tested = self.finding if round.when == "found" else self.picking
        votes = [name for name in tested if self.ancestors[round.id] & self.bit[name]]
        replaced = functools.reduce(operator.or_, (self.ancestors[name] for name in votes), 0)
        nearest = [name for name in votes if not replaced & self.bit[name]]
        if len(nearest) > 1:
            message = f"`when` could test `{nearest[0]}` or `{nearest[1]}`, since `{round.id}` follows both"
            fix = "put one of them after the other, or let this round follow only one"
        elif not nearest and self.ballots_known and round.when != "found":
            message = f"`when` needs an earlier vote to test, but `{round.id}` follows none"
            fix = "give an earlier round `ballot: vote`, or remove `when`"
        else:
            return
        at = self.problems.latest(node["when"].label, node["after"].label)
        self.problems.add("when-without-vote", at, message, fix)

    def _check_sight(self, round: Round, node: Node) -> None:
        repeats = (round.max_repeat or round.repeat or 1) > 1 or node["repeat"].broken
        earlier = self.ancestors[round.id] | (self.bit[round.id] if repeats else 0)
        late = [name for name in node["sees"].elements if not earlier & self.bit[name.value]]
        for name in late:
            message = f"`{round.id}` sees `{name.value}`, which does not come before it"
            fix = f"add `{name.value}` to `after`, or move it up the list"
            fix = "a round sees itself only if it repeats" if name.value == round.id else fix
            at = self.problems.latest(name, node["after"].label)
            self.problems.add("sees-later-round", at, message, fix)
        if late:
            return
        names = round.after if round.sees == "previous" else () if round.sees == "own" else round.sees
        seen = self.ancestors[round.id] if names == "all" else sum(self.bit[name] for name in names)
        seen |= self.bit[round.id] if repeats and round.sees in ("all", "previous") else 0
        causes = (node["sees"].label, node["after"].label, *self.merged.removed_rounds.values())
        if _kind(round).reviews and not seen:
            at = self.problems.latest(node["ballot"], *causes)
            message = f"`{round.id}` ranks messages, but sees no earlier round"
            self.problems.add("nothing-to-rank", at, message, "put it after a round that it sees")
        elif (
            round.must_cite
            and not seen
            and (round.order != "sequential" or round.sees == "own")
            and not node["order"].broken
        ):
            at = self.problems.latest(node["must_cite"].label, *causes)
            sight = "only its own messages" if round.sees == "own" else "nothing"
            message = f"`{round.id}` must cite another seat, but sees {sight}"
            self.problems.add("nothing-to-cite", at, message, "let it see a round, or set `must_cite: false`")

    def _check_sessions(self) -> None:
        """Refuse to hide anything from a resumed session, which remembers all that it was shown."""
        models = self.seats.models
        for persona, name in self.seats.model_names().items():
            alias = next((a for a in models.chain(name or "") if models.aliases[a].session == "resume"), None)
            if alias and (hidden := self._hidden_from(persona)):
                cause, reason = hidden
                at = self.problems.latest(models.nodes[alias]["session"], cause.label)
                message = f"`{persona}` resumes its session, but {reason}"
                fix = f"set `session: fresh` on the model `{alias}`"
                self.problems.add("unsafe-resume", at, message, fix)

    def _hidden_from(self, persona: str) -> tuple[Node, str] | None:
        earlier = 0
        for name, ancestors in self.ancestors.items():
            round, node = self.rounds[name], self.nodes[name]
            if persona not in self.speakers[name]:
                continue
            if round.anonymous:
                return node["anonymous"], f"the round `{name}` is anonymous"
            if round.sees != "all" and (ancestors or round.repeat):
                return node["sees"], f"does not see everything in the round `{name}`"
            if earlier & ~ancestors:
                return node["after"], f"the round `{name}` runs beside another in which it speaks"
            earlier |= self.bit[name]
        return None
