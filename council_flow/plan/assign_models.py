"""Which model serves whom."""

import os
from collections.abc import Sequence

from council_flow.errors import UsageError
from council_flow.model_ids import HOST, check_model_id
from council_flow.plan.records import CHAIR, Seat
from council_flow.records.spec import Model, Persona, Spec
from council_flow.spec.models import model_help

DEFAULT = "default"


class ModelAssignment:
    """A spec's models, with the `--model` flags applied."""

    def __init__(self, spec: Spec, flags: Sequence[str]) -> None:
        self._spec = spec
        self._aliases = dict(spec.models)
        self._named: dict[str, str] = {}
        defaults = []
        for flag in flags:
            name, equals, model = flag.partition("=")
            if not equals or ":" in name:
                defaults.append(flag)
            elif name == DEFAULT:
                defaults.append(model)
            elif name in self._aliases:
                self._aliases[name] = self._model(model)
            else:
                self._named[name] = model
        self.defaults = (
            tuple(defaults) or spec.default_models or (os.environ.get("COUNCIL_MODEL") or "local",)
        )
        if self.defaults[0] != DEFAULT:
            self._aliases[DEFAULT] = self._model(self.defaults[0])

    def seats(self, personas: Sequence[Persona]) -> tuple[Seat, ...]:
        ids = [persona.id for persona in personas]
        for stranger in sorted(self._named.keys() - {*ids, CHAIR}):
            known = ", ".join(dict.fromkeys([*self._spec.models, *ids, CHAIR]))
            raise UsageError(
                f"--model names {stranger!r}, which is no alias or persona here", f"use one of {known}"
            )
        seats, dealt = [], 0
        for persona in personas:
            name = self._named.get(persona.id, persona.model)
            if name is None or name == DEFAULT:
                name = self.defaults[dealt % len(self.defaults)]
                dealt += 1
            seats.append(Seat(persona, self.chain(name), tuple(self._spec.addons[a] for a in persona.addons)))
        return tuple(seats)

    def chair(self) -> tuple[Model, ...]:
        return self.chain(self._named.get(CHAIR) or self._spec.output.model or DEFAULT)

    def chain(self, name: str) -> tuple[Model, ...]:
        """A model, then its fallbacks depth first, each once."""
        chain: list[Model] = []
        waiting = [name]
        while waiting:
            if (model := self._model(waiting.pop())) not in chain:
                chain.append(model)
                waiting.extend(reversed(model.fallback))
        if len(chain) > 1 and any(model.id == HOST for model in chain):
            raise UsageError(
                f"the fallback chain of {name!r} includes host", "a host neither has nor is a fallback"
            )
        return tuple(chain)

    def _model(self, name: str) -> Model:
        if name in self._aliases:
            return self._aliases[name]
        try:
            check_model_id(name)
        except UsageError as error:
            source = " in COUNCIL_MODEL" if name == os.environ.get("COUNCIL_MODEL") else ""
            aliases = [alias for alias in self._aliases if alias != DEFAULT]
            raise UsageError(error.message + source, model_help(name, aliases, error)) from None
        return Model(name)
