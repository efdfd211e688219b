"""The council that the peers run: the rounds, reply schemas and tally of `full` with fixed options."""

from collections import Counter
from typing import Any

MODEL = "gpt-5.2"
TOPIC = "Should we move billing from a nightly job to a queue?"
OPTIONS = ["proceed", "revise", "reject"]
SYSTEM = "You take part in a council that helps someone decide. Reason from the facts given."

Message = dict[str, Any]


def _object(**fields: Any) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _format(name: str, **fields: Any) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": _object(**fields)}}


_CHOICE = {"type": "string", "enum": OPTIONS}
BALLOT = _format("ballot", text={"type": "string"}, choice=_CHOICE)
VERDICT = _format("verdict", choice=_CHOICE, text={"type": "string"})
ROUNDS = [
    ("Take a position, and give your strongest reason. Vote.", BALLOT),
    ("Challenge the weakest assumption that another member made.", None),
    ("Give your final position, and answer the strongest challenge to it. Vote.", BALLOT),
]


def personas(size: int) -> list[str]:
    return [f"member-{number}" for number in range(1, size + 1)]


def prompt(speaker: str, task: str, transcript: list[Message], shared_first: bool) -> list[Any]:
    said = "".join(f"\n\n{m['persona']} (vote: {m.get('choice')}):\n{m['text']}" for m in transcript)
    shared, role = f"{TOPIC}\nThe options: {', '.join(OPTIONS)}{said}\n\n{task}", f"You are {speaker}."
    system, user = (SYSTEM, f"{shared}\n{role}") if shared_first else (f"{role} {SYSTEM}", shared)
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def chair_task(last_round: list[Message]) -> str:
    return f"Write the council's conclusion. The vote: {dict(Counter(m['choice'] for m in last_round))}"
