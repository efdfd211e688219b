"""The names that a report template (`output.template`) may use, in the notation of `variables.py`.

Every name is defined for every run. What did not happen is empty, never absent.
"""

from collections.abc import Iterable
from typing import Any

_SECTION = {
    "id": "The section's id.",
    "title": "Its title.",
    "role": "`recommendation`, `agreement`, `dissent`, `next-action` or none.",
    "text": "Its claims as a paragraph or a list, each with what code found. Empty with no synthesis.",
    "claims": [
        {
            "text": "The claim alone.",
            "support": "`quoted`, `cited`, `unsupported`, or none where no citation was asked for.",
            "cites": ["The id of a message that it cites."],
        }
    ],
}

_MESSAGE = {
    "id": "M001, ...",
    "persona": "The seat's id.",
    "author": "Its name.",
    "model": "The model that wrote it.",
    "choice": "Its vote, or none.",
    "text": "Its text.",
    "quote": "Its text as a block quotation.",
}

_ROUND = {
    "id": "The round's id.",
    "title": "Its title.",
    "skipped": "Why it did not run, or empty.",
    "messages": [_MESSAGE],
}

REPORT_VARIABLES: dict[str, Any] = {
    "council": "The spec's name.",
    "title": "The topic's first line of words, shortened to fit a heading.",
    "topic": "The whole topic.",
    "original_ask": "The text of `--original-ask`, or empty.",
    "inputs": {},
    "date": "The day the run began, in UTC: `2026-01-31`.",
    "status": "`complete`, `partial`, `capped`, ...",
    "warnings": ["A warning from the top of the standard report, such as an override or a low score."],
    "options": [{"name": "An option.", "votes": "Its votes in the last vote round."}],
    "choice": "The chair's choice, or none.",
    "reason": "The chair's reason for it, or empty.",
    "vote": "The last vote in one line, or empty.",
    "recommendation": "The recommendation, or empty.",
    "next_action": "The next action, or empty.",
    "sections": [_SECTION],
    "section": {},
    "dissent": [_MESSAGE],
    "rounds": [_ROUND],
    "round": {},
    "seats": [{"id": "The seat's id.", "name": "Its name.", "model": "Its model."}],
    "score": "The score out of 100, or none before the run is closed.",
    "cost": "The cost in words.",
}


def report_variables(inputs: Iterable[str], sections: Iterable[str], rounds: Iterable[str]) -> dict[str, Any]:
    """The variables for one spec, given the names of its inputs and the ids of its sections and rounds.

    Under `round`, a repeated round has its declared id, which stands for all of its passes that ran.
    """
    return {
        **REPORT_VARIABLES,
        "inputs": dict.fromkeys(inputs, "The input's value."),
        "section": dict.fromkeys(sections, _SECTION),
        "round": dict.fromkeys(rounds, _ROUND),
    }
