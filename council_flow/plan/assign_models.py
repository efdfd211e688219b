"""Which model serves whom."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

from council_flow.errors import UsageError
from council_flow.local_catalog import BUILTINS
from council_flow.model_ids import HOST, check_model_id
from council_flow.plan.steps import Seat
from council_flow.profiles import SMALL, default_profile
from council_flow.records.spec import CHAIR, Model, Persona, Spec
from council_flow.spec.config import Config
from council_flow.spec.models import model_help

DEFAULT = "default"


class ModelAssignment:
    """The models of a spec and of the settings, with the `--model` flags applied."""

    def __init__(self, spec: Spec, flags: Sequence[str], config: Config) -> None:
        self._spec, self._config = spec, config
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
        in_order = (tuple(defaults), spec.default_models, _from_environment(), config.default_models)
        self.defaults = next(filter(None, in_order), ("local",))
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
        return fallback_chain(name, lambda each: pinned(self._model(each), self._spec.local))

    @property
    def aliases(self) -> dict[str, Model]:
        """The spec's own aliases, as the flags left them."""
        return {name: self._aliases[name] for name in self._spec.models}

    def _model(self, name: str) -> Model:
        if name in self._aliases:
            return self._aliases[name]
        if name in self._config.models:
            return self._config.models[name]
        try:
            check_model_id(name)
        except UsageError as error:
            source = " in COUNCIL_MODEL" if name in _from_environment() else ""
            aliases = [a for a in (*self._aliases, *self._config.models) if a != DEFAULT and "/" not in a]
            raise UsageError(error.message + source, model_help(name, aliases, error)) from None
        return Model(name)


def _from_environment() -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, os.environ.get("COUNCIL_MODEL", "").split(","))))


def fallback_chain(name: str, model_named: Callable[[str], Model]) -> tuple[Model, ...]:
    """A model, then its fallbacks depth first, each once."""
    chain: list[Model] = []
    waiting = [name]
    while waiting:
        if (model := model_named(waiting.pop())) not in chain:
            chain.append(model)
            waiting.extend(reversed(model.fallback))
    if len(chain) > 1 and any(model.id == HOST for model in chain):
        raise UsageError(
            f"the fallback chain of {name!r} includes host", "a host neither has nor is a fallback"
        )
    return tuple(chain)


def pinned(model: Model, local: str) -> Model:
    """The model, with `local` replaced by the id that it names, so that a run keeps it."""
    if model.provider != "local" or model.id in BUILTINS:
        return model
    if local == "local":  # A batch of the first release, which steered every embedded model.
        return replace(model, profile=SMALL.name)
    if model.name:
        return model
    chosen = "" if model.profile == default_profile(model.id) else model.profile
    return replace(model, id=local, profile=chosen)
