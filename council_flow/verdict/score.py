"""The score out of 100, from what code can observe. It rates the discussion, not the decision."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from council_flow.evidence.citations import UNREAD_LANGUAGE
from council_flow.evidence.languages import is_english
from council_flow.evidence.references import LABELS, MESSAGE_ID
from council_flow.evidence.words import sentences, terms
from council_flow.journal.state import State
from council_flow.records.messages import Claim, Message, Score, ScorePart
from council_flow.replies.synthesis.judge import PARTS
from council_flow.text import count
from council_flow.verdict.caveats import saw_others
from council_flow.verdict.checks import Checks, checks
from council_flow.verdict.votes import Verdict, by_role, left_out, seats_heard, sections, verdict


class Mark(NamedTuple):
    """One of the things that a part of the score is added up from.

    One that is out of 0 does not apply to this council, and the part's other marks are scaled up.
    """

    points: float
    out_of: int
    reason: str
    advice: str
    """Shown when points were lost."""


def part(name: str, marks: Sequence[Mark]) -> ScorePart:
    out_of = PARTS[name].out_of
    points = round(out_of * sum(mark.points for mark in marks) / sum(mark.out_of for mark in marks))
    advice = dict.fromkeys(mark.advice for mark in marks if mark.points < mark.out_of and points < out_of)
    return ScorePart(name, points, out_of, " ".join(mark.reason for mark in marks), " ".join(advice))


# Shares of a seat's terms that the average other seat uses too.
_DISTINCT = 0.3
_ECHO = 0.55
_FEWEST_OWN_TERMS = 3


def terms_said(state: State) -> dict[str, list[str]]:
    """Map each message's id to its terms, less the ids, labels and names that would disguise an echo."""
    said = {}
    for message in state.spoken():
        own_name = set(terms(f"{message.persona} {state.plan.speaker[message.persona].name}"))
        text = LABELS.sub("", MESSAGE_ID.sub("", message.text))
        said[message.id] = [term for term in terms(text) if term not in own_name]
    return said


def friction(state: State, said: Mapping[str, list[str]]) -> list[Mark]:
    overlap = min((_overlap([said[m.id] for m in group]) for group in _positions(state)), default=None)
    advice = "Seat personas with opposed concerns, mix models, or add the devils-advocate add-on."
    if overlap is None:
        return [Mark(0, 30, "Fewer than two seats spoke.", "Seat at least three personas.")]
    if overlap >= _ECHO:
        # Citing an echo is no friction. Without these 30 points no council passes the default minimum.
        return [Mark(0, 30, "The seats said much the same thing.", advice)]
    share = 1 - 0.6 * max(0.0, overlap - _DISTINCT) / (_ECHO - _DISTINCT)
    reason = f"The seats' positions share {overlap:.0%} of their terms."
    return [Mark(16 * share, 16, reason, advice), *_exchange(state, said)]


def _positions(state: State) -> list[list[Message]]:
    """List the groups of messages, one per seat, in which seats could differ."""
    first = {message.persona: message for message in reversed(state.spoken())}
    rounds = (state.said_in(step) for step in state.plan.rounds if not step.kind.reviews)
    return [group for group in (list(first.values()), *rounds) if len(group) > 1]


def _overlap(texts: Sequence[list[str]]) -> float:
    """Average the share of one text's terms in another. One with hardly any of its own is a copy."""
    vocabularies = [set(text) for text in texts]
    users = Counter(term for vocabulary in vocabularies for term in vocabulary)
    shares = []
    for vocabulary in vocabularies:
        shared = sum(users[term] - 1 for term in vocabulary) / (len(texts) - 1)
        shares.append(shared / len(vocabulary) if len(vocabulary) - shared >= _FEWEST_OWN_TERMS else 1.0)
    return sum(shares) / len(shares)


def _exchange(state: State, said: Mapping[str, list[str]]) -> list[Mark]:
    spoken = state.spoken()
    authors = {message.id: message.persona for message in spoken}
    replies = [message for message in spoken if saw_others(message, authors)]
    if not replies:
        due = (
            step for step in state.plan.rounds if step.id not in state.skipped and step.round.sees != "own"
        )
        if any(step.round.order == "sequential" or state.visible_steps(step) for step in due):
            return [Mark(0, 14, "No seat saw another's answer.", "Let the rounds of replies run.")]
        return [Mark(0, 0, "The protocol called for no replies.", "")]
    reviews = {
        m.id
        for step in state.plan.rounds
        if step.kind.reviews
        for m in state.said_in(step)
        if not m.answer.spoiled
    }
    referring = sum(bool(reply.answer.cites) or reply.id in reviews for reply in replies)
    new = _new_messages(spoken, said)
    fresh = sum(reply.id in new for reply in replies)
    return [
        Mark(
            8 * referring / len(replies),
            8,
            f"{referring} of {len(replies)} replies refer to another seat.",
            "Set `must_cite: true` on the later rounds, or use a stronger model.",
        ),
        Mark(
            6 * fresh / len(replies),
            6,
            f"{fresh} of {len(replies)} say something new.",
            "Run fewer rounds, or give each its own objective.",
        ),
    ]


def _new_messages(spoken: Sequence[Message], said: Mapping[str, list[str]]) -> set[str]:
    """Find the messages in which most pairs of adjacent terms had not been used before."""
    used: set[tuple[str, str]] = set()
    new = set()
    for message in spoken:
        pairs = set(zip(said[message.id], said[message.id][1:], strict=False))
        if 2 * len(pairs - used) > len(pairs):
            new.add(message.id)
        used |= pairs
    return new


_HEDGE = re.compile(
    r"\b(?:it depends|hard to say|no clear answer|either (?:option|way) (?:could|may))\b", re.I
)
_VAGUE = re.compile(
    r"\W{0,4}(?:(?:we|you|the team) (?:should|could|might|need to) )?"
    r"(?:consider|think|reflect|explore|discuss|continue|look into|keep in mind|maybe|perhaps|further|tbd)\b",
    re.IGNORECASE,
)
_NEXT = re.compile(r"\b(?:next|first step|(?:start|begin) (?:by|with))\b", re.IGNORECASE)
_FILLER = """action adjust align all appropriate approach assess balanced based best careful carefully
    clear closely collaborate communicate consider continue council decide decision develop discuss discussion
    effective ensure evaluate factor follow forward further going good holistic implement issue key leverage
    make manage meeting member monitor move necessary need next ongoing option optimize outcome plan practice
    proceed process progress relevant review risk robust schedule situation solution stakeholder step strategy
    success synergy take team thing together up way work"""
"""Words that would fit the advice on any topic."""
_STRONGER_CHAIR = "Use a stronger model as the chair."


def score(state: State) -> Score:
    votes, said, found = verdict(state), terms_said(state), checks(state)
    unwritten = [Mark(0, 1, "There is no synthesis.", "Finish the run.")]
    written = bool(sections(state))
    parts = (
        part("fit", _fit(state, said)),
        part("friction", friction(state, said)),
        part("synthesis", _synthesis(state, votes, found) if written else unwritten),
        part("actionability", _actionability(state, said) if written else unwritten),
    )
    return Score(sum(scored.points for scored in parts), parts, found.failures)


def _fit(state: State, said: Mapping[str, list[str]]) -> list[Mark]:
    plan, spoken = state.plan, state.spoken()
    models = {message.persona: message.model for message in spoken}
    if not models:
        return [Mark(0, 15, "No seat spoke.", "Finish the run.")]
    pairings = set()
    for seat, model in models.items():
        brief = plan.speaker[seat].persona
        pairings.add(
            (brief.mission, brief.optimizes_for, brief.distrusts, brief.addons, brief.context, model)
        )
    viewpoints = len(pairings)
    given = [plan.topic, plan.original_ask, *state.options, *(document.text for document in plan.context)]
    subject = {term for text in given for term in terms(text)}
    on_topic = len({message.persona for message in spoken if not subject.isdisjoint(said[message.id])})
    # Replies in another language than the topic's cannot share its words.
    comparable = on_topic == len(models) or is_english(" ".join(given)) == is_english(spoken[0].text)
    return [
        Mark(
            5 * min(1, (len(models) - 1) / 2) * len(models) / len(plan.seats),
            5,
            f"{len(models)} of {count(len(plan.seats), 'seat')} spoke.",
            "Hear from every seat, and from three at least.",
        ),
        Mark(
            5 * viewpoints / len(models),
            5,
            f"They bring {count(viewpoints, 'distinct pairing')} of brief and model.",
            "Give each seat its own mission or its own model.",
        ),
        Mark(
            5 * on_topic / len(models),
            5,
            f"{on_topic} used the topic's terms.",
            "State the topic more concretely, or choose a pack that suits it.",
        )
        if comparable
        else Mark(0, 0, "They wrote in another language than the topic's.", ""),
    ]


def _synthesis(state: State, votes: Verdict, found: Checks) -> list[Mark]:
    if found.misleading:
        return [Mark(0, 35, " ".join(found.failures), _STRONGER_CHAIR)]
    return [_filled(state), _supported(state, found.failed_citations), _dissent(state, votes)]


def _filled(state: State) -> Mark:
    """Score the written sections. A list may rightly be empty, so long as it was not skipped."""
    written = (state.synthesis and state.synthesis.answer.sections) or {}
    asked = state.plan.format.sections
    done = sum(bool(written.get(s.id)) or (s.kind == "list" and s.id in written) for s in asked)
    empty = sum(s.kind == "list" and s.id in written and not written[s.id] for s in asked)
    reason = f"{done - empty} of {count(len(asked), 'section')} written"
    reason += f", and {count(empty, 'list')} left empty." if empty else "."
    return Mark(8 * done / len(asked), 8, reason, "Write every section of the format.")


def _supported(state: State, failed: int) -> Mark:
    claims = [claim for _, written in sections(state) for claim in written]
    unread = [claim for claim in claims if claim.support == "cited" and _in_an_unread_language(claim)]
    if unread and len(unread) == sum(bool(claim.support) for claim in claims) and not failed:
        return Mark(0, 0, "Code cannot read the language of its quotations.", "")
    levels = Counter(claim.support for claim in claims if claim.support and claim not in unread)
    if not any(section.cite for section in state.plan.format.sections):
        points, reason = 6.0, "The format asks for no citations."
        advice = "Set `cite: true` on the sections that report what was said."
    else:
        points = 17 * (levels["quoted"] + levels["cited"] / 2) / max(1, levels.total())
        reason = (
            f"{levels['quoted']} of {count(levels.total(), 'claim')} quoted, {levels['cited']} cited only."
        )
        advice = "Back each claim with a member's exact words; a stronger chair does this better."
    if failed:
        reason += f" {count(failed, 'citation')} failed the check."
    return Mark(max(0, points - 4 * failed), 17, reason, advice)


def _in_an_unread_language(claim: Claim) -> bool:
    return UNREAD_LANGUAGE in (claim.problem or "")


def _dissent(state: State, votes: Verdict) -> Mark:
    if not votes.basis:
        agreed = any(claim.support != "unsupported" for claim in by_role(state, "agreement"))
        if agreed and not by_role(state, "dissent"):
            return Mark(0, 0, "It reports agreement, and no vote shows otherwise.", "")
        heard = len(seats_heard(state))
        reason = f"Outside agreement it cites or names {count(heard, 'seat')}."
        return Mark(5 * min(2, heard), 10, reason, "Say who held which view.")
    minority = {vote.answer.choice for vote in votes.dissent}
    if not minority:
        return Mark(10, 10, "No vote dissents from it.", "")
    dropped = {vote.answer.choice for vote in left_out(state, votes.dissent)}
    reason = (
        f"It gives a voice to {len(minority - dropped)} of {count(len(minority), 'dissenting position')}."
    )
    return Mark(10 * (1 - len(dropped) / len(minority)), 10, reason, "Quote the dissenters in the synthesis.")


def _actionability(state: State, said: Mapping[str, list[str]]) -> list[Mark]:
    """Score advice, which earns points only with words of this discussion that would not fit any other."""
    discussed = {term for message in said.values() for term in message} | set(terms(" ".join(state.options)))
    particular = discussed - set(terms(_FILLER))
    return [_recommendation(state, particular), _next_action(state, particular)]


def _recommendation(state: State, particular: set[str]) -> Mark:
    has_role = any(section.role == "recommendation" for section in state.plan.format.sections)
    text = " ".join(c.text for c in (by_role(state, "recommendation") if has_role else sections(state)[0][1]))
    if not text:
        return Mark(0, 8, "It recommends nothing.", "Say what to do, and why.")
    if _is_filler(text, particular) or _HEDGE.search(text):
        return Mark(0, 8, "The recommendation is bare or hedged.", "Commit to one path, and say why.")
    return Mark(8, 8, "It makes a recommendation.", "")


def _next_action(state: State, particular: set[str]) -> Mark:
    advice = "Name one step that someone can start on: what to do, and to what."
    if any(section.role == "next-action" for section in state.plan.format.sections):
        steps = [claim.text for claim in by_role(state, "next-action")]
    else:
        texts = [claim.text for _, claims in sections(state) for claim in claims]
        if not is_english(" ".join(texts)):
            return Mark(0, 0, "Code finds a next action in prose only when that is English.", "")
        steps = [text[a:b] for text in texts for a, b in sentences(text) if _NEXT.search(text[a:b])]
        advice = "Add a section with `role: next-action`."
    if not steps:
        return Mark(0, 12, "It names no next action.", advice)
    if all(_VAGUE.match(step) or _is_filler(step, particular) for step in steps):
        return Mark(0, 12, "The next action is vague, or has little to do with what was said.", advice)
    return Mark(12, 12, "The next action is concrete and draws on the discussion.", "")


def _is_filler(text: str, particular: set[str]) -> bool:
    return len(particular.intersection(terms(text))) < 2
