"""What `council serve` offers: the councils, models, caps and permissions that the user started it with.

A caller chooses among these, and can add nothing to them.
"""

import math
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from council_flow import Plan, PlanOptions, Preview, Project, Result, RunOptions, Spec, load_spec
from council_flow.api import serving
from council_flow.api.project import builtin_names
from council_flow.api.web import require_search_service, with_web_if_it_researches
from council_flow.errors import UsageError, option_name

SINGLE = "single"
"""The name of the one call to the default model, which is offered beside the councils."""


class Offer:
    """The councils and models that callers may choose from, and the grants that their runs get."""

    def __init__(
        self,
        project: Project,
        specs: Sequence[str] = (),
        *,
        plan_options: PlanOptions | None = None,
        run_options: RunOptions | None = None,
        daily_usd: float | None = None,
        max_usd: float | None = None,
    ) -> None:
        """Load the councils, and check that each of them could run.

        A council named in `specs` that could not is refused. With no `specs`, such a council is left out, and
        `notices` says why. A model that costs money is always refused unless there is a daily cap.
        """
        for name, cap in (("daily_usd", daily_usd), ("max_usd", max_usd)):
            if cap is not None and not 0 <= cap < math.inf:
                raise UsageError(
                    f"{option_name(name)} {cap} is not a cap", "give a finite number, zero or more"
                )
        self.project = project
        self.plan_options = replace(plan_options or PlanOptions(), cwd=project.path)
        if self.plan_options.web:
            require_search_service()
        self.run_options = run_options or RunOptions()
        self.daily_usd, self.max_usd = daily_usd, max_usd
        self.notices: list[str] = []
        """What the user should be told at the start."""
        self.single = serving.single_spec()
        self._models_for_any_seat = serving.models_for_any_seat(self.plan_options.model)
        self.models = serving.default_models(project.path, self._models_for_any_seat)
        """The ids or aliases of the models that the seats take in turn."""
        self.councils: dict[str, Spec] = {}
        """By the name that a caller gives, with the project's own first."""
        for path_or_name in specs:
            self._add_named(path_or_name)
        if not specs:
            self._add_all()
        self._require_cap(self._outline(self.single))

    def _add_named(self, path_or_name: str) -> None:
        """Offer a council that the user named, or refuse it."""
        spec = self._load(path_or_name)
        name = spec.name if Path(path_or_name).suffix in (".yaml", ".yml") else path_or_name
        if name in self.councils:
            raise UsageError(f"two councils are named {name}", "give each once, with a `name` of its own")
        plan = self._outline(spec)
        self._require_cap(plan)
        self._require_runnable(plan)
        self.councils[name] = spec

    def _add_all(self) -> None:
        """Offer the project's councils, and the built-in ones that need no host, change or input."""
        all_names = self.project.names("spec")
        own_names = all_names[: len(all_names) - len(builtin_names("spec"))]
        problems: dict[str, UsageError] = {}
        for name in dict.fromkeys(all_names):
            try:
                spec = self._load(name)
                plan = self._outline(spec)
                needs_input = any(value.default is None for value in spec.inputs.values())
                if name not in own_names and (needs_input or plan.reads_changes or serving.needs_host(plan)):
                    continue
                self._require_cap(plan)
                self._require_runnable(plan)
            except UsageError as error:
                if error.code == "no-cap":
                    raise
                problems[name] = error
            else:
                self.councils[name] = spec
        if problems and not self.councils:
            raise next(iter(problems.values()))
        for name, problem in problems.items():
            self.notices.append(f"{name} is not offered: {problem}")

    def _load(self, path_or_name: str) -> Spec:
        return load_spec(path_or_name, cwd=self.project.path, encoding=self.plan_options.encoding)

    def _outline(self, spec: Spec) -> Plan:
        """Compile a council with no topic, to see what it needs."""
        return self._with_grants(self._options_for(spec).compile(spec, None))

    def _require_runnable(self, plan: Plan) -> None:
        serving.require_runnable(plan, self.run_options)

    def council(self, name: str) -> Spec:
        """Return the offered council of this name, or `single`. Refuses any other name."""
        if name in self.councils:
            return self.councils[name]
        if name == SINGLE:
            return self.single
        raise UsageError(
            f"this server has no council named {name[:100]!r}",
            f"choose from {', '.join([*self.councils, SINGLE])}",
            code="not-found",
        )

    def plan(self, spec: Spec, topic: str | None, *, models: Sequence[str] = (), **choices: Any) -> Plan:
        """Compile an offered council with the server's grants and caps. It reads files, so use a thread.

        Args:
            spec: What `council` returned.
            topic: The question, or `None` for a plan that is only read.
            models: Some of the server's `models`. The default is what the server was started with.
            choices: Fields of `PlanOptions`, such as `history`, `option` and `set`. They are not checked, so
                a path in them must be the server's own, and never a caller's.
        """
        options = replace(self._options_for(spec), **choices)
        if models:
            for model in models:
                if model not in self.models:
                    raise UsageError(
                        f"this server has no model {model[:100]!r}",
                        f"choose from {', '.join(self.models)}",
                        code="unknown-model",
                    )
            for_one_speaker = [flag for flag in options.model if flag not in self._models_for_any_seat]
            options = replace(options, model=[*models, *for_one_speaker])
        return self._with_grants(options.compile(spec, topic))

    def _with_grants(self, plan: Plan) -> Plan:
        """Put a plan under the cap for each run, and give it the web if the server has that."""
        if self.plan_options.web:
            plan = with_web_if_it_researches(plan)
        return plan.capped(self.max_usd, None)

    def _options_for(self, spec: Spec) -> PlanOptions:
        """Return the server's options, less those that this council would refuse as doing nothing."""
        options = replace(self.plan_options, web=False)  # `_with_grants` adds it.
        if not spec.extent.looks_up:
            options = replace(options, library=(), tool=())
        if spec is self.single:
            options = replace(options, model=self._models_for_any_seat)
        return options

    def preview(self, plan: Plan) -> Preview:
        """Preview a new run with the server's permissions. Refuses one that it may not start."""
        plan = plan.capped(self.max_usd, None)
        self._require_allowed(plan)
        return Preview(plan, self.run_options)

    def require_continuable(self, result: Result) -> None:
        """Refuse a run that the server could not have started, whatever its journal says was allowed."""
        self._require_allowed(result.plan)
        self._require_own_library(result.plan)
        Preview(result.plan, self.run_options).require_opens_only_allowed(result.allowed_hosts)
        if result.may_send_secrets and not self.run_options.allow_secrets:
            raise UsageError(
                "this run may send text that looks like a credential, and this server may not",
                f"start the server with {option_name('allow_secrets')}",
                code="credential-found",
            )

    def _require_own_library(self, plan: Plan) -> None:
        """Refuse a run whose library reaches past the server's and its councils'.

        Whoever takes a host's turn in it could look up any of those files.
        """
        for name in plan.library:
            if not any(map((self.project.path / name).is_relative_to, self._granted_library)):
                raise UsageError(
                    f"this run looks in {name!r}, and this server may not",
                    f"start the server with {option_name('library')} {shlex.quote(name)}",
                )

    @cached_property
    def _granted_library(self) -> list[Path]:
        """List the paths in the server's library and its councils'. It compiles them all, so it is kept."""
        granted = [Path(name).resolve() for name in self.plan_options.library]
        for spec in self.councils.values():
            granted += [self.project.path / name for name in self._outline(spec).library]
        return granted

    def _require_allowed(self, plan: Plan) -> None:
        """Refuse a plan whose models, tools, library or web access the server may not use."""
        for tool in plan.tools:
            if tool not in self.plan_options.tool:
                raise UsageError(
                    f"this run uses {tool}, and this server may not",
                    f"start the server with {option_name('tool')} {tool}",
                )
        if plan.web and not self.plan_options.web:
            raise UsageError("this run searches the web", f"start the server with {option_name('web')}")
        if plan.library and Path(plan.library_root) != self.project.path:
            raise UsageError("this run's library is in another project", "continue it with `council advance`")
        if plan.agent_clis and not self.run_options.config_reviewed:
            raise UsageError(
                f"this run calls {' and '.join(plan.agent_clis)} on the user's own login and settings",
                f"read `council doctor`, then start the server with {option_name('config_reviewed')}",
                code="config-not-reviewed",
            )
        Preview(plan, self.run_options).require_allowed_hosts()
        self._require_cap(plan)

    def _require_cap(self, plan: Plan) -> None:
        """Refuse a model that costs money if there is no daily cap, or if its price is not known."""
        for model, has_price in Preview(plan).paid_models.items():
            if self.daily_usd is None:
                raise UsageError(
                    f"{model} costs money, and this server has no daily cap",
                    f"start it with {option_name('daily_usd', 'USD')}, the most that it may spend in a day",
                    code="no-cap",
                )
            if not has_price:
                raise UsageError(
                    f"no price is known for {model}, so the daily cap could not hold",
                    "choose another model, or list this one under `models` in your settings, which "
                    "`council doctor` finds, with `price: {input: USD, output: USD}` per million tokens",
                    code="unpriced-model",
                )
