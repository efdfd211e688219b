"""The types of the parts of result.json. They are plain dicts, which schemas/result.schema.json describes."""

from typing import Any, Literal, NotRequired, TypedDict


class SpecId(TypedDict):
    name: str
    sha256: str


Move = TypedDict("Move", {"persona": str, "from": str, "to": str, "message": str})


class Revote(TypedDict):
    before: str
    after: str
    changed: bool
    moves: list[Move]


class FollowUp(TypedDict):
    question: str
    revote: Revote | None


class Placing(TypedDict):
    place: int
    persona: str
    message: str
    points: int


class Answer(TypedDict):
    text: str
    value: Any
    round: str


class Verdict(TypedDict):
    choice: str | None
    tally: dict[str, int]
    overrides_vote: bool
    tie: bool
    reason: str | None
    opening_tally: dict[str, int] | None
    moves: list[Move]
    ranking: list[Placing]


Outcome = dict[str, Any]
"""`kind`, `counted`, `speakers`, `has_quorum` and `unanimous`, then the figures of that kind of ballot."""


class Gate(TypedDict):
    fail_on: list[str]
    result: Literal["pass", "matched", "cannot-tell"]
    reason: str


class Place(TypedDict):
    file: str
    line: int


class Finding(TypedDict):
    id: str
    file: str
    line: int | None
    quote: str
    severity: Literal["critical", "major", "minor"]
    title: str
    detail: str
    fix: str
    status: Literal["confirmed", "rejected", "disputed", "unchecked"]
    found_by: list[str]
    also_at: list[Place]


class Location(TypedDict):
    path: str
    line: int | None
    page: int | None
    slide: NotRequired[int]
    sheet: NotRequired[str]


class Quote(TypedDict):
    message: str
    text: str
    check: Literal[
        "found", "no-quote", "not-found", "out-of-context", "misattributed", "unseen", "no-such-message"
    ]
    by: Literal["chair", "code"]
    sentence: NotRequired[str]
    location: NotRequired[Location]
    corrected_from: NotRequired[str]


class CheckQuote(TypedDict):
    message: str | None
    text: str


class Claim(TypedDict):
    text: str
    cites: list[str]
    support: Literal["quoted", "cited", "unsupported"] | None
    quotes: list[Quote]
    problem: str | None
    backing: Literal["source", "members"] | None
    invented: list[str]
    check: Literal["supported", "contradicted", "unclear"] | None
    check_reason: str | None
    check_quote: NotRequired[CheckQuote]


class Dissent(TypedDict):
    persona: str
    choice: str
    message: str
    earlier_round: NotRequired[str]
    text: str
    left_out: bool


class Source(TypedDict):
    id: str
    path: str
    sha256: str


class Caveats(TypedDict):
    skipped: list[dict[str, str]]
    spoiled: list[dict[str, str]]
    uncited: list[str]
    substitutions: list[dict[str, str]]
    changed_models: list[dict[str, str | list[str]]]
    one_model: str | None


class ScorePart(TypedDict):
    id: str
    points: int
    out_of: int
    reason: str
    advice: str


class Grade(TypedDict):
    model: str
    total: int
    parts: list[ScorePart]


class Score(TypedDict):
    total: int
    parts: list[ScorePart]
    min_score: int
    passed: bool
    failures: list[str]
    judge: Grade | None


class Calls(TypedDict):
    made: int
    reused: int
    in_doubt: int


class Cost(TypedDict):
    usd: float | None
    known: bool
    held_usd: float
    unmetered_calls: int


class Tokens(TypedDict):
    input: int
    output: int
    cache_read: int
    cache_write: int
    reasoning: int
