"""The files of a run directory that are derived from its journal."""

import contextlib
import json
from pathlib import Path

from council_flow.cost.spending import Bill, round_bill
from council_flow.files import write_atomic
from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.plan.records import Step
from council_flow.report.html import html_of
from council_flow.report.markdown import markdown_of
from council_flow.report.summary import Summary
from council_flow.report.transcript import record, transcript_jsonl, transcript_markdown
from council_flow.verdict.result import VERSION, result_json, usage_json


def write_checkpoint(run_dir: Path, state: State, stage: Step) -> None:
    _checkpoint(run_dir, state, stage, round_bill(state, stage.id))


def write_derived(run_dir: Path, state: State, standing: RunStatus) -> None:
    summary = Summary(state, standing, str(run_dir))
    _refresh(run_dir / "result.json", json.dumps(result_json(state, standing, str(run_dir)), indent=2) + "\n")
    for stage in state.plan.rounds:
        if stage.id in state.closed:
            bill = summary.spent.by_round.get(stage.id) or round_bill(state, stage.id)
            _checkpoint(run_dir, state, stage, bill)
    _refresh(run_dir / "transcript.jsonl", transcript_jsonl(state))
    _refresh(run_dir / "transcript.md", transcript_markdown(summary))
    _refresh(run_dir / "report.md", markdown_of(summary))
    _refresh(run_dir / "report.html", html_of(summary))


def _checkpoint(run_dir: Path, state: State, stage: Step, bill: Bill) -> None:
    seats, messages = state.plan.seat, state.said_in(stage)
    models = {message.persona: message.model for message in messages}
    checkpoint = {
        "version": VERSION,
        "round": stage.id,
        "members": [
            {"persona": seat, "name": seats[seat].name, "model": models.get(seat, seats[seat].models[0].id)}
            for seat in stage.speakers
        ],
        "messages": [record(message) for message in messages],
        "missing": [f"{stage.id}.{seat}" for seat in stage.speakers if seat not in models],
        **usage_json(bill),
    }
    _refresh(run_dir / "checkpoints" / f"{stage.id}.json", json.dumps(checkpoint) + "\n")


def _refresh(path: Path, text: str) -> None:
    """A file that is already right is left alone, so an archived, read-only run can still be rendered."""
    with contextlib.suppress(OSError, UnicodeError):
        if path.read_bytes() == text.encode():
            return
    write_atomic(path, text)
