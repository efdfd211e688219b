"""Giving a compiled plan other models, token limits or efforts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, get_args

from council_flow.errors import UsageError
from council_flow.model_ids import HOST, check_model_id
from council_flow.plan.assign_models import DEFAULT, fallback_chain, pinned
from council_flow.plan.records import Plan
from council_flow.records.spec import Effort, Model, Spec
from council_flow.spec.models import model_help


def with_limits(plan: Plan, max_output_tokens: int | None, reasoning: str | None) -> Plan:
    """The plan with `--max-output-tokens` and `--reasoning`, where given, set on every model."""
    settings: dict[str, Any] = {}
    if max_output_tokens is not None:
        if not isinstance(max_output_tokens, int) or max_output_tokens < 1:
            raise UsageError(f"--max-output-tokens {max_output_tokens} is no limit", "give 1 or more")
        settings["max_output_tokens"] = max_output_tokens
    if reasoning is not None:
        if (effort := str(reasoning).lower()) not in get_args(Effort):
            raise UsageError(f"--reasoning {reasoning} is no level", f"use {', '.join(get_args(Effort))}")
        settings["reasoning"] = effort
    return plan.with_models(lambda m: m if m.id == HOST else replace(m, **settings)) if settings else plan


def with_model_flags(plan: Plan, flags: Sequence[str], more_aliases: Mapping[str, Model]) -> Plan:
    """The plan with `--model` flags applied. Those without a name are dealt to everyone but the host."""
    aliases, chains = dict(plan.aliases), dict(plan.chains)
    known = {**more_aliases, **aliases}

    def model(name: str) -> Model:
        # An id that the run already uses keeps the address and the price that it has there.
        if found := known.get(name) or next((each for each in plan.models if each.id == name), None):
            return pinned(found, Spec.local)
        try:
            check_model_id(name)
        except UsageError as error:
            raise UsageError(error.message, model_help(name, list(known), error)) from None
        return pinned(Model(name), Spec.local)

    def give(speaker: str, name: str) -> None:
        if name in known or name != chains[speaker][0].id:
            chains[speaker] = fallback_chain(name, model)

    named = [flag.split("=", 1) for flag in flags if "=" in flag.partition(":")[0]]
    bare = [flag for flag in flags if "=" not in flag.partition(":")[0]]
    if bare := bare + [given for name, given in named if name == DEFAULT and name not in aliases]:
        dealt = cycle(bare)
        for speaker in (speaker for speaker, chain in plan.chains.items() if chain[0].id != HOST):
            give(speaker, next(dealt) if speaker in plan.seat else bare[0])
    for name, given in named:
        if name in chains:
            give(name, given)
        elif name in aliases:
            for speaker, chain in plan.chains.items():
                if (at := _place_of(aliases[name], chain)) is not None:
                    chains[speaker] = (*chain[:at], *fallback_chain(given, model))
            aliases[name] = model(given)
        elif name != DEFAULT:
            raise UsageError(
                f"--model names {name!r}, which is no alias or seat of this run",
                f"use one of {', '.join(dict.fromkeys([*chains, *aliases]))}",
            )
    return replace(plan.with_chains(chains), aliases=aliases)


def _place_of(alias: Model, chain: Sequence[Model]) -> int | None:
    """Where an alias stands in a chain, whose models may have been given prices and limits since."""
    ids = (alias.id, pinned(alias, Spec.local).id)
    for index, model in enumerate(chain):
        if model.id in ids and (model.base_url, model.params) == (alias.base_url, alias.params):
            return index
    return None
