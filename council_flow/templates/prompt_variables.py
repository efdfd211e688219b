"""The names that a prompt template may use.

A mapping is an object with those attributes, a one-item list is a list of such items, and a string
describes a plain value. `inputs` takes its attributes from the spec.
"""

from typing import Any

_DOCUMENT = {"name": "The file's name.", "text": "Its text.", "block": "The text inside its delimiters."}

_MESSAGE = {
    "label": "What to cite it by: its id, or its label in an anonymous round.",
    "author": "The seat's name. Empty in an anonymous round.",
    "own": "Whether the reader wrote it.",
    "text": "Its text.",
    "choice": "What it chose, such as its vote, or none.",
    "block": "The text inside delimiters that carry the label, the author and the ballot.",
}

SHARED_VARIABLES: dict[str, Any] = {
    "topic": "The topic, verbatim.",
    "original_ask": "The text of `--original-ask`, or empty.",
    "question": "The topic and the original ask inside their delimiters.",
    "inputs": {},
    "context": [_DOCUMENT],
    "options": ["An option to vote for."],
    "transcript": [
        {
            "id": "The id of a round that the reader sees.",
            "title": "Its title.",
            "legend": "If that round was anonymous and this one is not: what its labels stood for.",
            "messages": [_MESSAGE],
            "count": "What code made of its ballots, inside delimiters. Empty unless it is seen whole.",
        }
    ],
    "reply_format": "The fields of a JSON reply in words, or empty. It is appended if the template omits it.",
    "notes": [{"id": "N001, ...", "text": "Its text.", "block": "The text inside its delimiters."}],
}

TURN_VARIABLES: dict[str, Any] = {
    **SHARED_VARIABLES,
    "persona": {
        "id": "The seat's id.",
        "name": "Its name.",
        "mission": "Its mission, or empty.",
        "optimizes_for": "What it optimises for, or empty.",
        "distrusts": "What it distrusts, or empty.",
        "grounded_in": ["`execution`, `customer` or `risk`."],
        "addons": [{"name": "The add-on's name.", "instruction": "Its instruction."}],
        "context": [_DOCUMENT],
    },
    "round": {
        "id": "The round's id, with the number of the pass if it repeats.",
        "title": "Its title.",
        "number": "Which pass this is, from 1.",
        "first": "Whether it is the first pass.",
        "last": "Whether it is the last pass.",
        "words": "The length target.",
        "ballot": "The name of its kind of ballot, or none.",
        "must_cite": "Whether the reply must cite another seat.",
        "anonymous": "Whether messages appear under labels.",
        "own": ["The label of a visible message that the reader wrote."],
        "others": ["The label of a visible message by another seat."],
        "candidates": ["A label to rank."],
    },
    "objective": "The round's objective, rendered. Empty inside the objective itself.",
}

BLOCKS = {
    "question": "The topic and the original ask.",
    "context": "The files that every seat gets.",
    "options": "The options to vote on.",
    "transcript": "The messages that the reader sees, and the notes.",
    "task": "Everything addressed to this seat. Empty in `base`; in `turn` it holds the three below.",
    "objective": "The round's objective.",
    "rules": "The length target, and the demand to cite.",
    "persona": "The seat's name, brief, add-ons and own evidence.",
}
"""The blocks of the built-in round prompts."""
