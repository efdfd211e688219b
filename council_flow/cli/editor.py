"""Asking a person for a turn, which they write in their editor."""

import click

from council_flow import Run
from council_flow.cli.output import say
from council_flow.errors import StaleRevisionError, UsageError
from council_flow.text import run_flag


def ask_host(run: Run, turn: str | None = None, **secrets: bool) -> bool:
    """Open the person's editor on a due turn, by default the first, and record what they write.

    Return `True` if the turn was recorded or is no longer due, and `False` if they gave none. A refused draft
    can be edited again, and is kept if they give up. `secrets` holds `redact` and `allow_secrets`.
    """
    status = run.status()
    due = next((waiting for waiting in status.host_turns if turn in (None, waiting.id)), None)
    if due is None:
        return True  # Another process has just supplied it.
    draft = due.draft(run.run_dir)
    while True:
        say(f"\nYour turn: {due.id}. Opening {draft.path}; write nothing to stop here.")
        try:
            click.edit(filename=str(draft.path))
        except click.ClickException as error:
            say(f"{error.message}. EDITOR names the editor. Nothing was sent.")
            break
        try:
            text = draft.written()
            if not text:
                draft.path.unlink()
                say("Nothing was written. If your editor returned at once, give it its flag to wait.")
                return False
            result = run.host(due.from_form(text), expect_revision=status.revision, turn=due.id, **secrets)
        except UsageError as error:
            say(f"error: {error.message}")
            if not click.confirm("Edit it again?", default=True, err=True):
                break
            if isinstance(error, StaleRevisionError):
                return ask_host(run, turn, **secrets)  # with the new prompt
        else:
            draft.path.unlink()
            for warning in result.warnings:
                say(f"warning: {warning}")
            return True
    say(f"Your draft is kept in {draft.path}. To open it again: council host {run_flag(run.run_dir)}")
    return False
