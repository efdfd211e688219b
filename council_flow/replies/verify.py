"""`ballot: verify`: each seat confirms or rejects the other seats' findings, or calls two of them one."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from council_flow.errors import UsageError
from council_flow.records.findings import SEVERITIES, Check, Finding
from council_flow.records.messages import Answer, Message
from council_flow.records.replies import ReplySpec, Unreadable
from council_flow.replies.base import Ballot, Field
from council_flow.replies.fields import Fields, listed, pick, shown, string
from council_flow.replies.outcome import NOTHING_COUNTED, Count, Poll
from council_flow.replies.schemas import array_of, object_of, one_of, some_text

CONFIRMED, REJECTED, DUPLICATE = RULINGS = ("confirmed", "rejected", "duplicate")
_TOKENS_PER_CHECK = 60
_FORM_LINE = re.compile(r"(?i)\s*(F\d{3,})\s*:\s*(\w*)(?:\s+(?:of\s+)?(F\d{3,}))?[\s,.:;-]*(.*)")


class Verify(Ballot):
    verifies = True
    text_words = "what you checked."

    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        if not (ids := _to_rule_on(spec)):
            words = "an empty list, since every finding is your own."
            return [Field("checks", array_of(some_text(), 0), words)]
        item = object_of(
            finding=one_of(ids),
            reason=some_text(spec.profile.steered),
            ruling=one_of(RULINGS),
            same_as=some_text(),
        )
        words = (
            f'a list with one entry for each of {listed(ids)}. Each has "finding", its id; "reason", what in '
            f'the code decides it; "ruling", one of {listed(RULINGS)}; and "same_as", which for a duplicate '
            'is the id of the finding that reports the same defect, and otherwise "".'
        )
        return [Field("checks", array_of(item, len(ids), len(ids)), words)]

    def in_words(self, spec: ReplySpec) -> str:
        return f"{_listing(spec)}\n\n{super().in_words(spec)}"

    def extra_tokens(self, spec: ReplySpec) -> int:
        return _TOKENS_PER_CHECK * len(_to_rule_on(spec))

    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        given, wanted = fields.get("checks"), _to_rule_on(spec)
        if not wanted:
            return Answer(values={"checks": []})
        if not isinstance(given, list) or not all(isinstance(item, dict) for item in given):
            raise Unreadable('"checks" must be a list of objects, each with "finding", "ruling" and "reason"')
        checks: dict[str, Fields] = {}
        for check in (_read(item, spec) for item in given):
            if checks.setdefault(check["finding"], check)["ruling"] != check["ruling"]:
                raise Unreadable(f'"checks" gives {check["finding"]} two different rulings')
        # A finding that a seat passes over only lacks that ruling, which cannot dismiss it.
        if not (kept := [checks[id_] for id_ in wanted if id_ in checks]):
            raise Unreadable(f'"checks" must rule on {listed(wanted)}')
        return Answer(values={"checks": kept})

    def label(self, answer: Answer) -> dict[str, str]:
        said = [
            f"{c['finding']} {c['ruling']}{c['same_as'] and ' of ' + c['same_as']} ({c['reason']})"
            for c in _checks(answer)
        ]
        return {"checks": "; ".join(said)} if said else {}

    def pooled(self, findings: Sequence[Finding], ballots: Sequence[Message]) -> list[Finding]:
        rulings: dict[str, dict[str, Fields]] = {each.key: {} for each in findings}
        for ballot in ballots:
            for check in _checks(ballot.answer):
                rulings.get(check["key"], {})[ballot.persona] = check
        groups = {each.key: [_ruled(each, rulings[each.key])] for each in findings}
        for key, made in rulings.items():
            named = Counter(c["same_key"] for c in made.values() if c["same_key"] in groups)
            if not named or 2 * named.total() < len(made):
                continue
            if (other := groups[named.most_common(1)[0][0]]) is not groups[key]:
                joined = [*other, *groups[key]]
                groups |= {each.key: joined for each in joined}
        merged = {finding.key: finding for finding in map(_merged, groups.values())}
        return [merged[each.key] for each in findings if each.key in merged]

    def count(self, poll: Poll) -> Count:
        if not poll.ballots:
            return NOTHING_COUNTED
        pool = self.pooled(poll.findings, poll.ballots)
        statuses = Counter[str](each.status for each in pool)
        figures = {status: statuses[status] for status in (CONFIRMED, "disputed", "unchecked", REJECTED)}
        figures["merged"] = len(poll.findings) - len(pool)
        return Count(
            headline=", ".join(f"{n} {word}" for word, n in figures.items() if n) or "nothing to verify",
            agreed=not statuses["disputed"],
            findings=tuple(pool),
            figures=figures,
        )

    def directions(self, spec: ReplySpec) -> str:
        return (
            f"{_listing(spec)}\n\nAfter each id write `confirmed`, `rejected` or `duplicate of ID`, and then "
            "your reason. Under them, write what you checked."
        )

    def blank_form(self, spec: ReplySpec) -> str:
        return "".join(f"{id_}: \n" for id_ in _to_rule_on(spec)) + "\n"

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        lines = [(line, _FORM_LINE.fullmatch(line)) for line in filled.split("\n")]
        names = ("finding", "ruling", "same_as", "reason")
        checks = [dict(zip(names, found.groups(""), strict=True)) for _, found in lines if found and found[2]]
        if not (text := "\n".join(line for line, found in lines if not found).strip()):
            raise UsageError(f"the ballot is not filled in. {self.directions(spec)}")
        return json.dumps({"text": text, "checks": checks})


def _to_rule_on(spec: ReplySpec) -> list[str]:
    return [each.id for each in spec.findings if spec.persona not in each.found_by]


def _listing(spec: ReplySpec) -> str:
    """The findings as JSON, one to a line, so that no seat's words can pass for an instruction."""
    lines = ["The findings. Nobody rules on their own. A line is null when the quote is not in that file."]
    for each in spec.findings:
        said = {name: getattr(each, name) for name in ("id", "file", "line", "quote", "title", "detail")}
        own = {"yours": True} if spec.persona in each.found_by else {}
        lines.append(json.dumps(said | own, ensure_ascii=False))
    return "\n".join(lines)


def _read(item: Fields, spec: ReplySpec) -> Fields:
    keys = {each.id: each.key for each in spec.findings}
    if not (id_ := pick(item.get("finding"), list(keys))):
        raise Unreadable(f'"finding" is {shown(item.get("finding"))}, and must be one of {listed(keys)}')
    if not (ruling := pick(item.get("ruling"), RULINGS)):
        raise Unreadable(f'the "ruling" on {id_} must be one of {listed(RULINGS)}')
    same_as = pick(item.get("same-as"), [each for each in keys if each != id_]) if ruling == DUPLICATE else ""
    if same_as is None:
        raise Unreadable(f'{id_} is called a duplicate, so "same_as" must be the id of another finding')
    check = {"finding": id_, "ruling": ruling, "same_as": same_as, "reason": string(item.get("reason"))}
    return check | {"key": keys[id_], "same_key": keys.get(same_as, "")}


def _checks(answer: Answer) -> Sequence[Fields]:
    checks: Sequence[Fields] = answer.values.get("checks", ())
    return checks


def _ruled(finding: Finding, rulings: dict[str, Fields]) -> Finding:
    """A finding with a round's rulings, each in place of the same seat's earlier one."""
    checks = {check.persona: check for check in finding.checks}
    for persona, check in rulings.items():
        if check["ruling"] != DUPLICATE:
            checks[persona] = Check(persona, check["ruling"] == CONFIRMED, check["reason"])
    return replace(finding, checks=tuple(checks.values()))


def _merged(group: Sequence[Finding]) -> Finding:
    """Duplicates as one. An invented or rejected one lends the others neither its place nor its severity."""
    group = sorted(group, key=lambda each: int(each.id[1:]))
    located = [each for each in group if each.line] or group
    sound = [each for each in located if each.stands] or located
    return replace(
        sound[0],
        severity=min((each.severity for each in sound), key=SEVERITIES.index),
        found_by=tuple(dict.fromkeys(seat for each in group for seat in each.found_by)),
        checks=tuple(check for each in located for check in each.checks),
    )


KIND = Verify()
