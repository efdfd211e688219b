"""`run --dry-run`: the prompts of a run, without the run."""

import difflib
import sys
from collections.abc import Iterable
from pathlib import Path

from council_flow.cli.options import Flags, picked
from council_flow.cli.output import emit, emit_json, say
from council_flow.errors import UsageError
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.prompting.dry_run import rehearse
from council_flow.prompting.render import Prompt
from council_flow.records.messages import Message
from council_flow.text import count

_HEADING = "=== turn "


def dry_run(plan: Plan, flags: Flags) -> None:
    if not flags["fail_on"]:
        _show(plan, flags)
        return
    from council_flow.api.result import INCOMPLETE
    from council_flow.runner.start import gated_options

    gated_options(plan, flags["fail_on"])
    _show(plan, flags)
    say("A dry run has no verdict, so it does not pass --fail-on.")
    sys.exit(INCOMPLETE)


def _show(plan: Plan, flags: Flags) -> None:
    recorded: dict[str, Message] = {}
    if flags["reuse"] or flags["continue_as_debate"] or flags["redact"]:
        from council_flow.api.starting import set_up
        from council_flow.runner.preflight import redacted

        plan, setup = set_up(plan, **picked(flags, "reuse", "continue_as_debate"))
        plan, recorded = redacted(plan) if flags["redact"] else plan, dict(setup.recorded)
    prompts: Iterable[Prompt] = (each.prompt for each in rehearse(Discussion(plan), recorded))
    if wanted := flags["turn"]:
        prompts = [_pick(prompts, wanted, plan)]
    if plan.pack_reason:
        say(f"Pack: {plan.pack_reason}")
    if flags["prompts_dir"]:
        prompts = list(prompts)
        _write(prompts, flags["prompts_dir"], whole=not wanted)
    if flags["as_json"]:
        turns = [
            {
                "id": p.turn.id,
                "persona": p.turn.persona,
                "model": p.model.id,
                "sees": list(p.saw),
                "system": p.system,
                "prompt": p.text,
                "schema": p.schema,
            }
            for p in prompts
        ]
        emit_json({"pack": plan.pack, "turns": turns})
    elif not flags["prompts_dir"]:
        for prompt in prompts:
            emit(_page(prompt, f" ({prompt.model.id})") + "\n")


def _pick(prompts: Iterable[Prompt], wanted: str, plan: Plan) -> Prompt:
    if wanted not in plan.turns:
        nearest = difflib.get_close_matches(wanted, plan.turns, cutoff=0)
        raise UsageError(f"this run would have no turn {wanted!r}", f"the nearest are {', '.join(nearest)}")
    for prompt in prompts:
        if prompt.turn.id == wanted:
            return prompt
    raise UsageError(f"the round of {wanted} would be skipped", "`council plan` shows which rounds run")


def _page(prompt: Prompt, model: str = "") -> str:
    """A file names no model, since that can come from the machine: COUNCIL_MODEL, or the path of a GGUF."""
    head = f"{_HEADING}{prompt.turn.id}{model} ==="
    return f"{head}\n--- system ---\n{prompt.system}\n--- prompt ---\n{prompt.text}\n"


def _is_page(path: Path) -> bool:
    """Whether a dry run wrote the file. A merge may have left conflict markers further down."""
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(200).rstrip() == f"{_HEADING}{path.stem} ==="


def _write(prompts: list[Prompt], folder: Path, *, whole: bool) -> None:
    """One file per turn. Those of turns that no longer exist are removed, so that a diff shows them gone."""
    pages = {folder / f"{prompt.turn.id}.txt": _page(prompt) for prompt in prompts}
    try:
        if other := next((path for path in pages if path.exists() and not _is_page(path)), None):
            raise UsageError(
                f"{other} is not a prompt file, and would be lost", "choose another --prompts-dir"
            )
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.glob("*.txt") if whole else ():
            if old not in pages and _is_page(old):
                old.unlink()
        for path, page in pages.items():
            path.unlink(missing_ok=True)  # A link of that name is replaced, not written through.
            path.write_text(page, encoding="utf-8", errors="backslashreplace", newline="\n")
    except OSError as error:
        raise UsageError(
            f"cannot write to {folder}: {error.strerror}", "choose another --prompts-dir"
        ) from None
    say(f"Wrote {count(len(pages), 'prompt')} to {folder}")
