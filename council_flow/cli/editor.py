"""A human host's turn, written in their editor."""

from pathlib import Path

import click

from council_flow import limits
from council_flow.api.runs import Run
from council_flow.cli.forms import as_message, blank_form, directions
from council_flow.cli.output import say
from council_flow.errors import StaleRevisionError, UsageError
from council_flow.journal.files import hint, write_atomic
from council_flow.prompting.render import Prompt
from council_flow.replies.shapes import fields_in_words
from council_flow.runner.hosting import due_prompts
from council_flow.text import printable, read_text

_MARK = "-------- Write above this line. Everything below it is the prompt, and is not sent. --------"


class _Draft:
    """It stays in the run directory until it is accepted, so that no words are lost."""

    def __init__(self, run_dir: Path, prompt: Prompt) -> None:
        self.path = run_dir / f"draft-{prompt.turn.id}.md"
        self._form = blank_form(prompt.ask)
        task = prompt.text.removesuffix(fields_in_words(prompt.ask).strip())
        self._prompt = printable(task + directions(prompt.ask)).strip()

    def lay_out(self) -> None:
        """Put the prompt as it now stands under whatever an earlier sitting wrote."""
        if not self.path.exists():
            write_atomic(self.path, f"{self._form}\n\n{_MARK}\n\n{self._prompt}\n")
            return
        above, mark, _ = self._parts()
        if mark and not self._untouched(above):
            write_atomic(self.path, f"{above}{_MARK}\n\n{self._prompt}\n")

    def written(self) -> str:
        """What the person wrote, or nothing."""
        above, mark, below = self._parts()
        if not mark and self._prompt[:200] in above:
            raise UsageError(
                "the line that ends your text is gone; delete the prompt too, or restore the line"
            )
        if not self._untouched(above):
            return above.strip()
        if below.strip() and below.split() != self._prompt.split():
            raise UsageError("there is nothing above the line, and the text below it has changed")
        return ""

    def _parts(self) -> tuple[str, str, str]:
        return read_text(self.path, 2 * limits.PROMPT_BYTES).partition(_MARK)

    def _untouched(self, text: str) -> bool:
        return text.split() in ([], self._form.split())


def ask_host(run: Run, turn: str | None = None, **secrets: bool) -> bool:
    """Ask for a turn that is due, by default the first. False if the person gives none."""
    standing = run.status()
    prompts = [prompt for prompt in due_prompts(standing._state) if turn in (None, prompt.turn.id)]
    if not prompts:
        return True  # Another process has just supplied it.
    prompt = prompts[0]
    draft = _Draft(run.run_dir, prompt)
    draft.lay_out()
    while True:
        say(f"\nYour turn: {prompt.turn.id}. Opening {draft.path}; write nothing to stop here.")
        try:
            click.edit(filename=str(draft.path))
        except click.ClickException as error:
            say(f"{error.message}. EDITOR names the editor. Nothing was sent.")
            return _leave(run, draft)
        try:
            if not (text := draft.written()):
                draft.path.unlink()
                say("Nothing was written. If your editor returned at once, give it its flag to wait.")
                return False
            message = as_message(prompt.ask, text)
            result = run.host(message, expect_revision=standing.revision, turn=prompt.turn.id, **secrets)
        except UsageError as error:
            say(f"error: {error.message}")
            if not click.confirm("Edit it again?", default=True, err=True):
                return _leave(run, draft)
            if isinstance(error, StaleRevisionError):
                return ask_host(run, turn, **secrets)  # with the new prompt
        else:
            draft.path.unlink()
            for warning in result.warnings:
                say(f"warning: {warning}")
            return True


def _leave(run: Run, draft: _Draft) -> bool:
    say(f"Your draft is kept in {draft.path}. To open it again: {hint(run.run_dir, 'host')}")
    return False
