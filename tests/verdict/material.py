"""A small discussion to read replies against."""

import json

from msgspec.structs import replace

from council_flow.records.messages import Answer, Message, Note
from council_flow.records.replies import ReplyContext, ReplySpec
from council_flow.records.spec import Section
from council_flow.replies import kind_named

OPTIONS = ("approve", "revise", "reject")
NAMES = {"architect": "Systems Architect", "operator": "Operator", "buyer": "Buyer CFO"}


def message(number, persona, text):
    return Message(f"opening.{persona}", f"M{number:03}", "opening", persona, "openai:m", Answer(text))


SEEN = (
    message(
        1,
        "architect",
        "The schema change locks the orders table. We can’t roll it\nback in **under an hour**.",
    ),
    message(
        2,
        "operator",
        "It is unsafe to deploy on Friday. The schema change locks the orders table for minutes.",
    ),
    message(
        3, "buyer", "Licences cost 5,000 dollars a month. Customers do not want a new dashboard this quarter."
    ),
)
UNSEEN = message(4, "buyer", "This remark came too late to be seen.")

AGREED = Section("agreed", "Agreed points", "list", max_items=2, cite=True, role="agreement")
WORRY = Section("main-worry", "Main worry", cite=True, role="dissent")
PATH = Section("path", "Recommended path", role="recommendation")
SYNTHESIS = ReplySpec("synthesis", OPTIONS, sections=(AGREED, WORRY, PATH))


def reading(persona="chair", seen=SEEN):
    notes = (Note("N001", "The freeze starts on Monday."),)
    source = "Should we ship the billing service rewrite?"
    return ReplyContext(persona, seen, (*seen, UNSEEN), NAMES, notes, source)


def leading(ask, tally):
    """The request, as it is after a vote that came out so."""
    tally = tally or {"revise": 2, "approve": 1}
    return replace(ask, leaders=tuple(option for option in tally if tally[option] == max(tally.values())))


def read(ask, reply, tally=None, **context):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return kind_named(ask.kind).read(leading(ask, tally), text, reading(**context))


def read_host_synthesis(ask, text, context, tally=None):
    return kind_named(ask.kind).read_host(leading(ask, tally), text, context)


def schema_for(ask):
    return kind_named(ask.kind).schema(ask)


def fields_in_words(ask):
    return kind_named(ask.kind).in_words(ask)


def claim(text, *cites):
    return {"text": text, "cites": [{"message": message, "quote": quote} for message, quote in cites]}


def synthesis(choice="revise", reason="", **sections):
    written = {"agreed": [], "main_worry": "", "path": "Revise it first.", **sections}
    return {"choice": choice, "reason": reason, "sections": written}
