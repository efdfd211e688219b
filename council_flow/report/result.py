"""The document in result.json, which `--json` prints too. schemas/result.schema.json describes it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from council_flow.cost.spending import Bill, spending
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.records.messages import Claim, Quote, Score
from council_flow.records.sources import Location, Source
from council_flow.report.answer import final_answer
from council_flow.verdict import caveats
from council_flow.verdict.checks import checks
from council_flow.verdict.gate import decide
from council_flow.verdict.revote import revote
from council_flow.verdict.rulings import Ruling
from council_flow.verdict.votes import Move, Verdict, left_out, sections, verdict

VERSION = 1

Json = dict[str, Any]


def result_json(state: State, status: RunStatus, run_dir: str) -> Json:
    votes, spent = verdict(state), spending(state)
    dropped = {vote.id for vote in left_out(state, votes.dissent)}
    answer = final_answer(state, status, run_dir)
    in_doubt = len(caveats.in_doubt(state, status))
    return {
        "version": VERSION,
        "run_dir": run_dir,
        "revision": state.revision,
        "status": status.status,
        "reason": status.reason,
        "spec": {"name": state.plan.name, "sha256": state.plan.sha256},
        "topic": state.plan.topic,
        **_follow_up(state, votes),
        "options": list(state.options),
        "next": list(status.next),
        "answer": asdict(answer) if answer else None,
        "verdict": _verdict(votes),
        "outcomes": {outcome.round: outcome.to_json() for outcome in votes.outcomes},
        "gate": _gate(state, status),
        **_carried(state),
        "not_reviewed": state.plan.change.not_reviewed if state.plan.change else [],
        "sections": _sections(state),
        "dissent": [
            {
                "persona": vote.persona,
                "choice": vote.answer.choice,
                "message": vote.id,
                "text": vote.text,
                "left_out": vote.id in dropped,
                **({"earlier_round": vote.round} if votes.basis and vote.round != votes.basis.round else {}),
            }
            for vote in votes.dissent
        ],
        "sources": [{"id": s.id, "path": s.path, "sha256": s.sha256} for s in state.sources()],
        "missing": state.missing_ids(),
        "caveats": {
            "skipped": [{"round": step, "reason": reason} for step, reason in caveats.skipped(state).items()],
            "spoiled": [
                {"persona": m.persona, "message": m.id, "reason": m.answer.spoiled} for m in votes.spoiled
            ],
            "uncited": [message.id for message in caveats.uncited(state)],
            "substitutions": [asdict(substitution) for substitution in caveats.substitutions(state)],
            "changed_models": [asdict(change) for change in caveats.changed_models(state)],
            "one_model": caveats.one_model(state),
        },
        "score": _score(state, state.score) if state.score else None,
        "calls": {"made": spent.calls, "reused": spent.reused, "in_doubt": in_doubt},
        **usage_json(spent),
    }


def usage_json(bill: Bill) -> Json:
    return {
        "cost": {
            "usd": bill.usd,
            "known": bill.known,
            "held_usd": bill.held,
            "unmetered_calls": bill.unmetered,
        },
        "tokens": {name: number for name, number in asdict(bill.tokens).items() if name != "usd"},
    }


def _follow_up(state: State, votes: Verdict) -> Json:
    if not state.plan.follow_up:
        return {"parent": None, "follow_up": None}
    again = revote(state, votes)
    compared = again and {**vars(again), "moves": list(map(_move, again.moves))}
    return {
        "parent": state.plan.follow_up.parent,
        "follow_up": {"question": state.plan.follow_up_question, "revote": compared},
    }


def _gate(state: State, status: RunStatus) -> Json | None:
    gate = decide(state, status)
    if not gate:
        return None
    return {"fail_on": list(state.started.fail_on), "result": gate.result, "reason": gate.reason}


def _carried(state: State) -> Json:
    """Gather the keys that kinds of reply add to the result."""
    keys: Json = {"findings": []}  # Every result has this key, whatever its council does.
    for carried in state.all_carried():
        keys |= carried.to_json()
    return keys


def _move(move: Move) -> Json:
    return {"persona": move.persona, "from": move.before, "to": move.after, "message": move.message}


def _verdict(votes: Verdict) -> Json:
    return {
        "choice": votes.choice,
        "tally": dict(votes.tally),
        "overrides_vote": votes.overrides_vote,
        "tie": votes.tie,
        "reason": votes.reason or None,
        "opening_tally": dict(votes.opening.tally) if votes.opening else None,
        "moves": list(map(_move, votes.moves)),
        "ranking": [
            {"place": p.place, "persona": p.message.persona, "message": p.message.id, "points": p.points}
            for p in votes.ranking
        ],
    }


def _sections(state: State) -> Json:
    found, sources = checks(state), {source.id: source for source in state.sources()}
    return {
        section.id: [
            _claim(claim, sources, state.plan.recaps)
            | _ruling(found.ruling(section.id, at), checked=found.rulings is not None)
            for at, claim in enumerate(claims)
        ]
        for section, claims in sections(state)
    }


def _claim(claim: Claim, sources: Mapping[str, Source], recaps: set[str]) -> Json:
    return {
        "text": claim.text,
        "cites": list(dict.fromkeys(quote.message for quote in claim.quotes if quote.is_verified)),
        "support": claim.support,
        "quotes": [_quote(quote, sources.get(quote.message)) for quote in claim.quotes],
        "problem": claim.problem,
        "backing": claim.backing(recaps),
        "invented": list(claim.invented),
    }


def _ruling(ruling: Ruling | None, checked: bool) -> Json:
    if ruling is None:
        return {"check": "unclear" if checked else None, "check_reason": None}
    stated: Json = {"check": ruling.check, "check_reason": ruling.reason or None}
    if ruling.against:
        stated["check_quote"] = {"message": ruling.against.message, "text": ruling.against.text}
    elif ruling.at_fault:
        stated["check_quote"] = {"message": None, "text": ruling.at_fault}
    return stated


def _quote(quote: Quote, source: Source | None) -> Json:
    location = source.locate(quote.start) if source and quote.start is not None else None
    extra = {
        "sentence": "".join(quote.sentence),
        "location": location and _location(location),
        "corrected_from": quote.corrected_from,
    }
    given = {"message": quote.message, "text": quote.text, "check": quote.check, "by": quote.by}
    return given | {key: value for key, value in extra.items() if value}


def _location(location: Location) -> Json:
    """Give `line` and `page` always, and `slide` or `sheet` only for a file that has them."""
    given = asdict(location)
    for key in ("slide", "sheet"):
        if given[key] is None:
            del given[key]
    return given


def _score(state: State, score: Score) -> Json:
    judge = next(iter(state.grades), None)
    grade = judge.answer.grade if judge else None
    return {
        **_points(score),
        "min_score": state.plan.min_score,
        "passed": score.passes(state.plan.min_score),
        "failures": list(score.failures),
        "judge": {"model": judge.model, **_points(grade)} if judge and grade else None,
    }


def _points(score: Score) -> Json:
    return {"total": score.total, "parts": [asdict(part) for part in score.parts]}
