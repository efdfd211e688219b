"""A run at one revision: where it stands, what was said, and what it concluded."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from council_flow.frozen import frozen
from council_flow.journal.lock import without_writer
from council_flow.journal.log import read_state
from council_flow.journal.state import State
from council_flow.journal.status import Status
from council_flow.project import StrPath
from council_flow.report.next_commands import cap_flag, next_commands
from council_flow.runner.schedule import run_status
from council_flow.verdict import result_types as types
from council_flow.verdict.result import result_json

if TYPE_CHECKING:
    from council_flow.api.estimate import Estimate
    from council_flow.api.host_turn import HostTurn
    from council_flow.report.view import ReportView

EXIT_CODES = {"failed": 1, "capped": 3, "awaiting-consent": 4, "partial": 4, "pending-recovery": 5}
INCOMPLETE, GATE_MATCHED = 4, 6
_GATE_CODES = {"pass": 0, "matched": GATE_MATCHED, "cannot-tell": INCOMPLETE}


@frozen
class Message:
    """What a seat said in one turn."""

    id: str
    turn: str
    round: str
    persona: str
    name: str
    model: str
    text: str
    choice: str | None
    ballot: dict[str, str]
    """The values of its ballot as they are shown, by name. Empty for prose."""
    saw: tuple[str, ...]
    """The ids of the messages and notes in its prompt."""


class Result:
    """A run at one revision. Each key of `result.json` is an attribute, made of plain lists and dicts."""

    revision: int
    status: Status
    reason: str | None
    spec: types.SpecId
    topic: str
    parent: str | None
    follow_up: types.FollowUp | None
    options: list[str]
    next: list[str]
    verdict: types.Verdict
    outcomes: dict[str, types.Outcome]
    gate: types.Gate | None
    findings: list[types.Finding]
    not_reviewed: list[str]
    sections: dict[str, list[types.Claim]]
    dissent: list[types.Dissent]
    sources: list[types.Source]
    missing: list[str]
    caveats: types.Caveats
    score: types.Score | None
    calls: types.Calls
    cost: types.Cost
    tokens: types.Tokens

    def __init__(
        self, run_dir: Path, state: State, *, running: bool = False, warnings: Sequence[str] = ()
    ) -> None:
        self._state, self._status = state, run_status(state, running)
        self._json = result_json(state, self._status, str(run_dir))
        vars(self).update(self._json)
        self.run_dir, self.plan = run_dir, state.plan
        self.warnings = list(warnings)
        """Warnings about the host's message that led to this result."""
        self.is_closed = state.is_closed
        self.turns_left = sum(turn.step.by_seats for turn in state.missing())
        self.rounds_left = len(state.plan.rounds) - len(state.closed) - len(state.skipped)
        self.has_consent = state.consent is not None
        """Whether the user has agreed to any of the cost."""
        self.asks_each_round = state.budget.confirm == "each-round"
        self.may_send_secrets = state.permissions.secrets == "allow"
        self.cap_flag = cap_flag(state)
        """The flag that raises the cap which stopped the run."""

    @cached_property
    def messages(self) -> list[Message]:
        """What the seats have said, in plan order."""
        return [
            Message(
                id=m.id,
                turn=m.turn,
                round=m.round,
                persona=m.persona,
                name=self.plan.seat[m.persona].name,
                model=m.model,
                text=m.text,
                choice=m.answer.choice,
                ballot=self.plan.step[m.round].kind.label(m.answer),
                saw=m.saw,
            )
            for m in self._state.spoken()
        ]

    @cached_property
    def host_turns(self) -> list["HostTurn"]:
        """The turns that wait for the host."""
        from council_flow.api.host_turn import HostTurn
        from council_flow.runner.hosting import due_prompts

        return [HostTurn(prompt) for prompt in due_prompts(self._state)]

    @cached_property
    def remaining(self) -> "Estimate":
        """The estimate of the turns still to come."""
        from council_flow.api.estimate import Estimate
        from council_flow.cost.budget import calls_made
        from council_flow.cost.estimate import remaining

        state = self._state
        return Estimate(remaining(state), state.budget, (state.charged, calls_made(state)))

    @property
    def costs_money(self) -> bool:
        """Whether any of the run's models may cost money."""
        from council_flow.cost.budget import costs_money

        return any(map(costs_money, self.plan.models))

    @property
    def next_rounds(self) -> set[str]:
        """The ids of the steps whose turns are due."""
        return {self.plan.turns[turn].step.id for turn in self.next}

    @property
    def exit_code(self) -> int:
        """What `council run` exits with, `--fail-on` included."""
        if self.status in EXIT_CODES:
            return EXIT_CODES[self.status]
        return _GATE_CODES[self.gate["result"]] if self.gate else 0

    @property
    def report(self) -> str:
        """The report, in Markdown."""
        from council_flow.report.standard import report_markdown

        return report_markdown(self._view())

    @property
    def html(self) -> str:
        """The report, as a web page."""
        from council_flow.report.standard import report_html

        return report_html(self._view())

    def for_pull_request(self, to: Literal["comment", "sarif", "github"]) -> str:
        """The result as a short comment in Markdown, as SARIF, or as GitHub's workflow annotations."""
        from council_flow.report.pull_request import comment, export

        return comment(self._view()) if to == "comment" else export(self._view(), to)

    def through_template(self, name: StrPath, *, cwd: StrPath | None = None) -> str:
        """The report as a template writes it: `adr`, one in councils/prompts/, or a path."""
        from council_flow.report.standard import report_through
        from council_flow.spec.load import load_report_template

        return report_through(self._view(), *load_report_template(name, cwd=cwd))

    def _repr_markdown_(self) -> str:
        return self.report

    def _repr_html_(self) -> str:
        """For a notebook: the page in a frame, so that neither's styles reach the other."""
        from html import escape

        # Without a base, a link within the page would load the notebook's own address in the frame.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        frame = 'sandbox title="The report" style="width:100%;height:80vh;min-height:600px;border:0"'
        return f'<iframe {frame} srcdoc="{escape(page)}"></iframe>'

    def show(self) -> None:
        """Print the verdict on one screen of the terminal."""
        from council_flow.report.terminal import print_report

        print_report(self._view())

    def _view(self) -> "ReportView":
        from council_flow.report.view import ReportView

        return ReportView(self._state, self._status, str(self.run_dir))

    def write_files(self) -> None:
        """Rebuild the files that are derived from the journal, unless a process is writing to the run."""
        from council_flow.report.files import write_derived

        # The run may have moved on since this result was read, and its files must never go backwards.
        with without_writer(self.run_dir) as free:
            if free:
                state = read_state(self.run_dir)
                write_derived(self.run_dir, state, run_status(state))

    def next_commands(self, *, exact_caps: bool = False) -> list[str]:
        """What the user can run next. `exact_caps` works out what a capped run needs, which takes longer."""
        caps = ""
        if exact_caps and self.status == "capped":
            from council_flow.cost.advice import sufficient_caps

            caps = sufficient_caps(self._state, self.next_rounds)
        return list(map(str, next_commands(self._state, self._status, self.run_dir, caps)))

    def brief(self) -> dict[str, Any]:
        """The status, with `snapshot` (all that was said) and `turns` (the prompts due from the host)."""
        from council_flow.runner.hosting import brief

        return {**self.to_dict(), **brief(self._state)}

    def snapshot_text(self) -> str:
        """The topic, context, messages and notes, each in a tag that its own text cannot close."""
        from council_flow.prompting.variables import fence

        parts = [
            fence("topic", self.topic),
            *(fence("context", each.text, name=each.label) for each in self.plan.context),
            *(
                fence("message", m.text, id=m.id, turn=m.turn, **m.ballot, saw=" ".join(m.saw))
                for m in self.messages
            ),
            *(
                fence("source", s.text, id=s.id, path=s.extent)
                for m in self._state.spoken()
                for s in m.sources
            ),
            *(fence("note", each.text, id=each.id) for each in self._state.notes),
        ]
        return "\n\n".join(parts)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {**self._json, "warnings": self.warnings} if self.warnings else dict(self._json)

    def __repr__(self) -> str:
        return f"<Result {self.status} at revision {self.revision} of {self.run_dir}>"
