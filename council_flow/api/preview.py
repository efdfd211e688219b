"""A run that does not exist yet: its prompts, its cost and what it needs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from council_flow.errors import UsageError, option_name
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.project import StrPath
from council_flow.prompting.dry_run import planned_prompts
from council_flow.record import Record
from council_flow.records.conditions import in_plain_words
from council_flow.runner.options import RunOptions

if TYPE_CHECKING:
    from council_flow.api.estimate import Estimate
    from council_flow.api.forms import Form
    from council_flow.api.runs import Run


class Prompt(Record):
    """What a turn would be sent, with a marked placeholder for each reply that does not exist yet."""

    id: str
    """The turn's id."""
    persona: str
    """The speaker's id."""
    model: str
    """The model's id."""
    sees: tuple[str, ...]
    """The ids of the messages and notes that the prompt holds."""
    system: str
    """The system prompt."""
    prompt: str
    """The rest of the prompt."""
    schema: dict[str, Any] | None
    """The JSON Schema of the reply, or `None` for prose."""
    condition: str | None = None
    """For a turn that a count may skip, the condition on which it runs, such as `when split`."""

    def __str__(self) -> str:
        return _page(self, f"{self.id} ({self.model})")


class Preview:
    """A plan with its run's options, and the earlier runs that they name. Nothing here calls a model.

    Args:
        plan: What `compile_spec` returned.
        options: The run's permissions, its gate, and any earlier run to reuse.
    """

    def __init__(self, plan: Plan, options: RunOptions | None = None) -> None:
        """Keep the plan and options, adding what they take from any earlier run to reuse or continue.

        That earlier run is read from disk here.
        """
        self.plan = plan
        self.options = options or RunOptions()
        if self.options.reuse or self.options.continue_as_debate:
            from council_flow.runner.start import with_earlier_runs

            self.plan, self.options = with_earlier_runs(plan, self.options)

    @cached_property
    def _research_plan(self) -> Plan:
        """Return the plan as a run would have it, with its library checked and its tools described.

        An offline plan, or one with nowhere to look, is returned unchanged.
        """
        if self.options.offline or not self.plan.can_look_up:
            return self.plan
        from council_flow.runner.start import ready_for_research

        return ready_for_research(self.plan)

    @property
    def paid_models(self) -> dict[str, bool]:
        """Map the id of each model that may cost money to whether its price is known.

        A paid search service is listed too, as `web search`.
        """
        from council_flow.cost.budget import costs_money
        from council_flow.cost.estimate import priced

        has_price: dict[str, bool] = {}
        for model in priced(self.plan).models:
            if costs_money(model):
                # Two aliases may share an id, and only one of them state a price.
                has_price[model.id] = has_price.get(model.id, True) and bool(model.price)
        if self.plan.usd_per_search:
            has_price["web search"] = True
        return has_price

    def require_allowed_hosts(self) -> None:
        """Refuse a plan that would send prompts to a host which the options do not allow."""
        from council_flow.runner.preflight import require_allowed_hosts

        require_allowed_hosts(self.plan, self.options.allow_host)

    def require_opens_only_allowed(self, hosts: Sequence[str]) -> None:
        """Refuse a stored run whose `hosts` let `open` reach a private host that the options do not allow."""
        from council_flow.runner.preflight import require_opens_only_allowed

        require_opens_only_allowed(self.plan, hosts, self.options.allow_host)

    def estimate(self) -> "Estimate":
        """Estimate what the run would cost. Turns that it would reuse cost nothing.

        Example:
            print(Preview(plan).estimate().total["worst_usd"])
        """
        from council_flow.api.estimate import Estimate
        from council_flow.cost.estimate import estimate, priced

        return Estimate(
            estimate(Discussion(priced(self._research_plan)), self.options.recorded), self.plan.budget
        )

    def prompts(self, turn: str | None = None) -> Iterator[Prompt]:
        """Yield the prompt of every turn that would run, in the plan's order.

        Iterating raises `UsageError` if `turn` is unknown or its round would be skipped.

        Args:
            turn: Yield only the prompt of the turn with this id.

        Example:
            for prompt in Preview(plan).prompts():
                print(prompt)
        """
        plan = self._research_plan
        if self.options.fail_on or self.options.redact:
            from council_flow.runner import preflight, start

            start.gated_options(plan, self.options.fail_on)
            plan = preflight.redacted(plan) if self.options.redact else plan
        if not self.options.allow_secrets:
            plan = plan.with_masked_documents()
        if turn and turn not in plan.turns:
            from difflib import get_close_matches

            nearest = ", ".join(get_close_matches(turn, plan.turns, cutoff=0))
            raise UsageError(f"this run would have no turn {turn!r}", f"the nearest are {nearest}")
        for planned in planned_prompts(Discussion(plan), self.options.recorded):
            rendered = planned.prompt
            if turn and rendered.turn.id != turn:
                continue
            yield Prompt(
                id=f"{rendered.turn.id} (again)" if rendered.request else rendered.turn.id,
                persona=rendered.turn.persona,
                model=rendered.model.id,
                sees=rendered.saw,
                system=rendered.system,
                prompt=rendered.text,
                schema=rendered.schema,
                condition=planned.condition,
            )
            if turn:
                return
        if turn:
            raise UsageError(f"the round of {turn} would be skipped", "`council plan` shows which rounds run")

    def write_prompts(self, folder: StrPath, turn: str | None = None) -> list[Prompt]:
        """Write each prompt to a file, as `--prompts-dir` does, and return the prompts.

        Raise `UsageError`, and write nothing, if that would overwrite a file which is not a prompt file.

        Args:
            folder: Where the files go. Those of turns that no longer exist are removed.
            turn: Write only the turn with this id, and remove nothing.

        Example:
            Preview(plan).write_prompts("prompts")
        """
        prompts = list(self.prompts(turn))
        _write_pages(prompts, Path(folder), whole=not turn)
        return prompts

    def require_form(self, to: "Form") -> None:
        """Raise `UsageError` if a run of this plan could never be rendered in the output form `to`.

        Args:
            to: The form, as for `council render --to`.

        Example:
            Preview(plan).require_form("sarif")
        """
        from council_flow.api.result import Result
        from council_flow.journal.events import Started
        from council_flow.journal.format import FORMAT
        from council_flow.journal.state import State

        # A run that has only just started is enough to find out.
        Result(Path(), State(Started(FORMAT, self.plan), 0.0)).require_form(to)

    def create(self, run_dir: StrPath | None = None) -> "Run":
        """Create the run's directory and journal, and call no model.

        Every check that can refuse the run is made before the directory exists.

        Args:
            run_dir: An absent or empty directory. The default is a new one under `.council/runs/`.

        Example:
            result = Preview(plan).create().advance(confirm=True)
        """
        from council_flow.api.runs import create_prepared

        return create_prepared(self.plan, self.options, run_dir)


def _page(prompt: Prompt, title: str) -> str:
    """Return a prompt as text: a heading with `title`, any condition, the system text and the prompt.

    For a file, the caller leaves the model out of `title`, since it can differ by machine.
    """
    only = f"(runs only {in_plain_words(prompt.condition)})\n" if prompt.condition else ""
    return f"=== turn {title} ===\n{only}--- system ---\n{prompt.system}\n--- prompt ---\n{prompt.prompt}\n"


def _is_page(path: Path) -> bool:
    """Tell whether a file is a prompt file that a dry run wrote.

    Only the first line is checked, since a merge may have spoilt the rest.
    """
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(200).rstrip() == f"=== turn {path.stem} ==="


def _write_pages(prompts: list[Prompt], folder: Path, *, whole: bool) -> None:
    """Write each prompt to `TURN.txt` in the folder. If `whole`, delete the prompt files of other turns.

    Raise `UsageError` if a file that is not a prompt file would be overwritten, or if writing fails.
    """
    pages = {folder / f"{prompt.id}.txt": _page(prompt, prompt.id) for prompt in prompts}
    try:
        for path in pages:
            if path.exists() and not _is_page(path):
                raise UsageError(
                    f"{path} is not a prompt file, and would be lost",
                    f"choose another {option_name('prompts_dir')}",
                )
        folder.mkdir(parents=True, exist_ok=True)
        if whole:
            for old in folder.glob("*.txt"):
                if old not in pages and _is_page(old):
                    old.unlink()
        for path, text in pages.items():
            path.unlink(missing_ok=True)  # A link of that name is replaced, not written through.
            path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}", f"choose another {option_name('prompts_dir')}"
        ) from None
