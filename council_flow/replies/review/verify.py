"""`ballot: verify`: each seat confirms or rejects the other seats' findings, or calls two of them one."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from council_flow.errors import UsageError
from council_flow.records.carried import Carried
from council_flow.records.messages import Answer, Message
from council_flow.records.replies import ReplyContext, ReplySpec, Unreadable
from council_flow.replies.base import Ballot, Field
from council_flow.replies.fields import Fields, find_object, listed, pick, shown, string
from council_flow.replies.outcome import Count, Poll
from council_flow.replies.review.merging import CONFIRMED, DUPLICATE, REJECTED, RULINGS, Ruling, apply_rulings
from council_flow.replies.review.pool import FindingPool, as_pool
from council_flow.replies.schemas import Prose, array_of, object_of, one_of, some_text

_TOKENS_PER_CHECK = 60
_NOT_A_LIST = '"checks" must be a list of objects, each with "finding", "ruling" and "reason"'
_FORM_LINE = re.compile(
    r"(?i)\s*(?P<finding>F\d{3,})\s*:\s*(?P<ruling>\w*)"
    r"(?:\s+(?:of\s+)?(?P<same_as>F\d{3,}))?[\s,.:;-]*(?P<reason>.*)"
)


class Verify(Ballot):
    carries = FindingPool
    revises_carried = True
    text_words = "what you checked."

    def idle_reason(self, carried: Carried | None, speaker: str) -> str | None:
        """Say why a seat has no other seat's finding to rule on, or return `None` if it has one."""
        if not as_pool(carried).findings:
            return "nothing was found"
        return None if _to_rule_on(carried, speaker) else "no other seat's finding is left to rule on"

    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        ids = _to_rule_on(spec.carried, spec.persona)
        if not ids:  # An idle speaker is excused, unless the journal already holds a call to it.
            words = "an empty list, since every finding is your own."
            return [Field("checks", array_of(some_text(), 0), words)]
        item = object_of(
            finding=one_of(ids),
            reason=Prose(),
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
        """List the findings for the prompt, and then describe the reply's fields."""
        return f"{_listing(spec)}\n\n{super().in_words(spec)}"

    def extra_tokens(self, spec: ReplySpec) -> int:
        return _TOKENS_PER_CHECK * len(_to_rule_on(spec.carried, spec.persona))

    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        """Read a seat's rulings on the other seats' findings. It may pass some of them over.

        Raises `Unreadable` if a ruling cannot be read, if two rulings on one finding differ, or if it rules
        on none of those that it was asked about.
        """
        if not _to_rule_on(spec.carried, spec.persona):
            return Answer(values={"checks": []})
        checks = [_read_check(item, spec) for item in _given_checks(fields)]
        if contradicted := _contradicted(checks):
            raise Unreadable(f'"checks" gives {contradicted[0]} two different rulings')
        return Answer(values={"checks": _wanted_checks(checks, spec)})

    def salvage(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Keep the rulings on each finding that has no unreadable ruling, and no two that differ.

        Raises `Unreadable` if none is left.
        """
        fields, prose_around = find_object(text, ["checks"])
        checks = []
        unclear = set()
        for item in _given_checks(fields):
            try:
                checks.append(_read_check(item, spec))
            except Unreadable:
                # The unreadable entry may contradict a readable one on the same finding.
                with suppress(Unreadable):
                    unclear.add(_read_id(item, spec))
        unclear.update(_contradicted(checks))
        clear = [check for check in checks if check["finding"] not in unclear]
        return Answer(
            string(fields.get("text")) or prose_around, values={"checks": _wanted_checks(clear, spec)}
        )

    def label(self, answer: Answer) -> dict[str, str]:
        said = []
        for check in _checks(answer):
            original = f" of {check['same_as']}" if check["same_as"] else ""
            said.append(f"{check['finding']} {check['ruling']}{original} ({check['reason']})")
        return {"checks": "; ".join(said)} if said else {}

    def carry(self, carried: Carried | None, said: Sequence[Message], speakers: Sequence[str]) -> FindingPool:
        """Return the pool with a round's rulings applied, and with duplicates merged.

        `speakers` are the seats that should have ruled. Each finding records those that did not.
        """
        pool = as_pool(carried)
        rulings: dict[str, dict[str, Ruling]] = {finding.key: {} for finding in pool.findings}
        for message in said:
            for check in _checks(message.answer):
                if check["key"] in rulings:
                    ruling = Ruling(check["ruling"], check["reason"], check["same_key"])
                    rulings[check["key"]][message.persona] = ruling
        return replace(pool, findings=tuple(apply_rulings(pool.findings, rulings, speakers)))

    def count(self, poll: Poll) -> Count:
        """Count the findings by their status after this round. The seats agree if none is disputed."""
        findings = self.carry(poll.carried, poll.ballots, ()).findings
        statuses = Counter[str](finding.status for finding in findings)
        figures = {status: statuses[status] for status in (CONFIRMED, "disputed", "unchecked", REJECTED)}
        figures["merged"] = len(as_pool(poll.carried).findings) - len(findings)
        headline = ", ".join(f"{number} {word}" for word, number in figures.items() if number)
        return Count(
            headline=headline or "nothing to verify",
            agreed=not statuses["disputed"],
            details=tuple(finding.in_words() for finding in findings),
            figures=figures,
        )

    def directions(self, spec: ReplySpec) -> str:
        return (
            f"{_listing(spec)}\n\nAfter each id write `confirmed`, `rejected` or `duplicate of ID`, and then "
            "your reason. Under them, write what you checked."
        )

    def blank_form(self, spec: ReplySpec) -> str:
        return "".join(f"{id_}: \n" for id_ in _to_rule_on(spec.carried, spec.persona)) + "\n"

    def read_form(self, spec: ReplySpec, filled: str) -> str:
        """Turn a filled form into the JSON reply. A finding's line that is left blank gives no ruling.

        Raises `UsageError` if the form has no text besides the rulings.
        """
        checks, prose = [], []
        for line in filled.split("\n"):
            match = _FORM_LINE.fullmatch(line)
            if not match:
                prose.append(line)
            elif match["ruling"]:
                checks.append(match.groupdict(""))
        text = "\n".join(prose).strip()
        if not text:
            raise UsageError(f"the ballot is not filled in. {self.directions(spec)}")
        return json.dumps({"text": text, "checks": checks})


def _to_rule_on(carried: Carried | None, seat: str) -> list[str]:
    """List the ids of the findings that a seat did not report itself."""
    return [finding.id for finding in as_pool(carried).findings if seat not in finding.found_by]


def _listing(spec: ReplySpec) -> str:
    """Format the findings for a prompt, marking the seat's own.

    Each is one line of JSON, so that no seat's words can pass for an instruction.
    """
    lines = ["The findings. Nobody rules on their own. A line is null when the quote is not in that file."]
    for finding in as_pool(spec.carried).findings:
        entry = {name: getattr(finding, name) for name in ("id", "file", "line", "quote", "title", "detail")}
        if spec.persona in finding.found_by:
            entry["yours"] = True
        lines.append(json.dumps(entry, ensure_ascii=False))
    return "\n".join(lines)


def _given_checks(fields: Fields) -> list[object]:
    """Return a reply's "checks" as written. Raises `Unreadable` if that is not a list."""
    given = fields.get("checks")
    if not isinstance(given, list):
        raise Unreadable(_NOT_A_LIST)
    return given


def _read_id(item: object, spec: ReplySpec) -> str:
    """Read the id of the finding that an item of "checks" rules on. Raises `Unreadable` if it is unknown."""
    if not isinstance(item, dict):
        raise Unreadable(_NOT_A_LIST)
    ids = [finding.id for finding in as_pool(spec.carried).findings]
    id_ = pick(item.get("finding"), ids)
    if not id_:
        raise Unreadable(f'"finding" is {shown(item.get("finding"))}, and must be one of {listed(ids)}')
    return id_


def _read_check(item: object, spec: ReplySpec) -> Fields:
    """Read one item of "checks", and add the keys of the findings that it names.

    Raises `Unreadable` for an unknown finding or ruling, and for a duplicate that names no other finding.
    """
    id_ = _read_id(item, spec)
    assert isinstance(item, dict)
    keys = {finding.id: finding.key for finding in as_pool(spec.carried).findings}
    ruling = pick(item.get("ruling"), RULINGS)
    if not ruling:
        raise Unreadable(f'the "ruling" on {id_} must be one of {listed(RULINGS)}')
    same_as = ""
    if ruling == DUPLICATE:
        same_as = pick(item.get("same-as"), [other for other in keys if other != id_]) or ""
        if not same_as:
            raise Unreadable(f'{id_} is called a duplicate, so "same_as" must be the id of another finding')
    check = {"finding": id_, "ruling": ruling, "same_as": same_as, "reason": string(item.get("reason"))}
    return check | {"key": keys[id_], "same_key": keys.get(same_as, "")}


def _contradicted(checks: Sequence[Fields]) -> list[str]:
    """List the ids of the findings that were given two different rulings."""
    words: dict[str, set[str]] = {}
    for check in checks:
        words.setdefault(check["finding"], set()).add(check["ruling"])
    return [id_ for id_, given in words.items() if len(given) > 1]


def _wanted_checks(checks: Sequence[Fields], spec: ReplySpec) -> list[Fields]:
    """Keep the first check on each finding that the seat was asked about. Raises `Unreadable` with none."""
    first_check = {check["finding"]: check for check in reversed(checks)}
    wanted = _to_rule_on(spec.carried, spec.persona)
    # A finding that the seat passed over lacks that ruling, and cannot be dismissed without it.
    kept = [first_check[id_] for id_ in wanted if id_ in first_check]
    if not kept:
        raise Unreadable(f'"checks" must rule on {listed(wanted)}')
    return kept


def _checks(answer: Answer) -> Sequence[Fields]:
    """Return the rulings on a ballot, as dicts. A spoiled one has none."""
    checks: Sequence[Fields] = answer.values.get("checks", ())
    return checks


KIND = Verify()
