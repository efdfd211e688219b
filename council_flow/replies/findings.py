"""`ballot: findings`: each seat reports defects, and code locates them and pools them. None is voted away."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from council_flow.errors import UsageError
from council_flow.evidence.code import locate
from council_flow.records.findings import SEVERITIES, Finding
from council_flow.records.messages import Answer, Message
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.replies.base import Ballot, Field
from council_flow.replies.fields import Fields, field_key, listed, pick, shown, string
from council_flow.replies.outcome import NOTHING_COUNTED, Count, Poll
from council_flow.replies.schemas import array_of, object_of, one_of, some_text
from council_flow.text import count

_WORDS = {
    "file": "the file's path",
    "line": "the line's number",
    "quote": "that line of code, copied exactly",
    "severity": f"one of {listed(SEVERITIES)}",
    "title": "the defect in a few words",
    "detail": "the input or state that triggers it, and what then goes wrong",
    "fix": "the smallest change that mends it",
}
_TOKENS_PER_FINDING = 120
_SAME_TITLE = 0.6
"""The share of their words that two titles on one line must have in common to be plainly the same."""


class Findings(Ballot):
    finds = True
    defaults: ClassVar[Mapping[str, Any]] = {"max_items": 10}
    text_words = "what you examined."

    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        most = spec.settings["max_items"]
        schemas = {name: some_text(spec.profile.steered) for name in _WORDS}
        item = object_of(**schemas | {"line": {"type": "integer"}, "severity": one_of(SEVERITIES)})
        parts = "; ".join(f'"{name}", {words}' for name, words in _WORDS.items())
        words = (
            f"a list of up to {count(most, 'defect')}, or an empty list if you found none. Each has {parts}."
        )
        return [Field("findings", array_of(item, most), words)]

    def extra_tokens(self, spec: ReplySpec) -> int:
        return _TOKENS_PER_FINDING * int(spec.settings["max_items"])

    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        given = fields.get("findings")
        if not isinstance(given, list) or not all(isinstance(item, dict) for item in given):
            raise Unreadable(f'"findings" must be a list of objects, each with {listed(_WORDS)}')
        return Answer(values={"findings": list(map(_read, given))})

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        answer = super().parse(spec, text, context)
        return replace(answer, values={"findings": [_located(item, context) for item in _items(answer)]})

    def label(self, answer: Answer) -> dict[str, str]:
        said = (
            f"({item['severity']}) {item['file']}:{item['line'] or '?'} {item['title']}: {item['detail']}"
            for item in _items(answer)
        )
        return {"findings": " ".join(said).rstrip(".: ") or "none"} if answer.values else {}

    def placeholder_under(self, turn_id: str, settings: Mapping[str, Any]) -> Answer:
        item = dict.fromkeys(_WORDS, "") | {"file": f"[[a finding of {turn_id}]]", "severity": "minor"}
        items = [{**item, "line": line + 1} for line in range(settings["max_items"])]
        return replace(self.placeholder(turn_id), values={"findings": items})

    def pooled(self, findings: Sequence[Finding], ballots: Sequence[Message]) -> list[Finding]:
        pool = list(findings)
        number = max((int(each.id[1:]) for each in pool), default=0)
        for ballot in ballots:
            for place, item in enumerate(_items(ballot.answer), 1):
                new = Finding(
                    f"F{number + 1:03}", f"{ballot.turn}#{place}", found_by=(ballot.persona,), **item
                )
                at = next((at for at, old in enumerate(pool) if _plainly_same(old, new)), None)
                if at is None:
                    pool.append(new)
                    number += 1
                else:
                    worst = min(pool[at].severity, new.severity, key=SEVERITIES.index)
                    found_by = tuple(dict.fromkeys([*pool[at].found_by, ballot.persona]))
                    pool[at] = replace(pool[at], severity=worst, found_by=found_by)
        return pool

    def count(self, poll: Poll) -> Count:
        if not poll.ballots:
            return NOTHING_COUNTED
        pool = self.pooled(poll.findings, poll.ballots)
        located = sum(each.line is not None for each in pool)
        return Count(
            headline=f"{count(len(pool), 'finding')} pooled, {located} located" if pool else "nothing found",
            agreed=all(len(each.found_by) >= len(poll.ballots) for each in pool),
            findings=tuple(pool),
            figures={"findings": len(pool), "located": located},
        )

    def directions(self, spec: ReplySpec) -> str:
        parts = "; ".join(f"`{name.capitalize()}:` {words}" for name, words in _WORDS.items())
        return (
            f"Fill in these lines once for each defect, or leave them empty if you found none: {parts}. "
            "Under them, write what you examined."
        )

    def blank_form(self, spec: ReplySpec) -> str:
        return "".join(f"{name.capitalize()}: \n" for name in _WORDS) + "\n"

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        items: list[dict[str, str]] = [{}]
        prose = []
        for line in filled.split("\n"):
            name, colon, value = line.partition(":")
            if not colon or (name := field_key(name)) not in _WORDS:
                prose.append(line)
            elif name in items[-1]:
                items.append({name: value.strip()})
            else:
                items[-1][name] = value.strip()
        if not (text := "\n".join(prose).strip()):
            raise UsageError(f"the ballot is not filled in. {self.directions(spec)}")
        return json.dumps({"text": text, "findings": [item for item in items if any(item.values())]})


def _items(answer: Answer) -> Sequence[Fields]:
    items: Sequence[Fields] = answer.values.get("findings", ())
    return items


def _read(given: Fields) -> Fields:
    item: Fields = {name: string(given.get(name)) for name in _WORDS}
    if not (item["file"] and item["title"]):
        raise Unreadable('each finding needs a "file" and a "title"')
    if not (severity := pick(item["severity"], SEVERITIES)):
        raise Unreadable(f'"severity" is {shown(given.get("severity"))}, and must be {_WORDS["severity"]}')
    return {**item, "severity": severity}


def _located(item: Fields, context: ReplyContext) -> Fields:
    """A finding with the line on which code found its quotation. The seat's own number only breaks a tie."""
    near = re.search(r"\d{1,9}", item["line"])
    found = locate(item["file"], item["quote"], int(near[0]) if near else 0, context.change, context.sources)
    return item | ({"file": found.path, "line": found.line, "quote": found.code} if found else {"line": None})


def _plainly_same(one: Finding, other: Finding) -> bool:
    """Whether two findings name one line in nearly the same words. A line can hold two defects."""
    if (one.file, one.line) != (other.file, other.line) or (not one.line and one.quote != other.quote):
        return False
    if one.key.partition("#")[0] == other.key.partition("#")[0]:  # Their writer has told them apart.
        return one.detail == other.detail and one.title == other.title
    first, second = (set(re.findall(r"\w+", each.title.casefold())) for each in (one, other))
    return len(first & second) >= _SAME_TITLE * len(first | second)


KIND = Findings()
