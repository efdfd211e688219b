"""A turn that waits for a person or a calling agent."""

from pathlib import Path

from council_flow.plan.records import SYNTHESIS
from council_flow.prompting.render import Prompt
from council_flow.runner.draft import Draft


class HostTurn:
    """A due turn's prompt, and a plain-text form for it, so that a person need not write JSON."""

    def __init__(self, prompt: Prompt) -> None:
        self._kind, self._reply = prompt.turn.step.kind, prompt.reply
        self.id, self.persona = prompt.turn.id, prompt.turn.persona
        self.system, self.prompt, self.schema = prompt.system, prompt.text, prompt.schema
        self.is_synthesis = self.id == SYNTHESIS
        self.form = self._kind.blank_form(self._reply)

    def from_form(self, filled: str) -> str:
        """Turn the filled-in form into the message that `Run.host` takes."""
        return self._kind.from_form(self._reply, filled)

    def draft(self, run_dir: Path) -> Draft:
        """Lay out a file in which a person can answer: the form or their earlier words, then the task."""
        task = self.prompt.removesuffix(self._kind.in_words(self._reply).strip())
        return Draft(run_dir / f"draft-{self.id}.md", self.form, task + self._kind.directions(self._reply))
