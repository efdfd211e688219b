"""What the user allowed when starting the server. No tool argument adds to it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from council_flow.api.runs import Run, open_run
from council_flow.cost.budget import costs_money
from council_flow.errors import UsageError
from council_flow.journal.run_dir import default_run_dir
from council_flow.journal.state import State
from council_flow.model_ids import split_id
from council_flow.plan.records import Plan
from council_flow.project import enters_git
from council_flow.providers import prices
from council_flow.providers.local.catalog import BUILTINS
from council_flow.records.spec import Budget
from council_flow.runner import preflight
from council_flow.runner.start import RunOptions, agent_clis
from council_flow.spec.files import SUFFIXES

FLAGS = ("--max-usd", "--allow-host", "--allow-secrets", "--redact", "--config-reviewed")
"""The server's own. Advice that names one is for the user, and not for the caller."""


@dataclass(frozen=True)
class Grants:
    project: Path
    """Resolved, and the server's working directory."""
    max_usd: float | None
    setup: RunOptions

    def __post_init__(self) -> None:
        Budget().with_caps(self.max_usd, None)  # refuses a number that is no cap

    def inside(self, name: str) -> Path:
        """The real path of something in the project."""
        if not name.isprintable():
            raise UsageError(f"{name!r} is not a path", "give a path inside the project")
        path = Path(os.path.realpath(self.project / name))
        if not path.is_relative_to(self.project):
            raise UsageError(f"{name} leads outside the project, {self.project}", "give a path inside it")
        if enters_git(path, self.project):
            raise UsageError(
                f"{name} leads into .git, which can hold credentials", "name a file of the working tree"
            )
        return path

    def file(self, name: str) -> Path:
        # Reading a pipe would stall every run of the server.
        if not os.path.isfile(self.inside(name)):  # noqa: PTH113 (never raises)
            raise UsageError(f"{name} is not a file", f"give a file's path, starting from {self.project}")
        return self.project / name

    def definition(self, name: str) -> str:
        """The name or path of a spec, a format, a pack or a mix of packs."""
        for part in (name, *map(str.strip, name.split("+"))):
            for path in (self.inside(part), self.inside(os.path.join("councils", part))):  # noqa: PTH118
                # A run's files hold the caller's own words, and a spec can set a model's price.
                if os.path.isfile(path) and path.suffix not in SUFFIXES:  # noqa: PTH113
                    raise UsageError(f"{part} is not a YAML file", "name a council, or a .yaml file")
        return name

    def models(self, flags: Sequence[str]) -> Sequence[str]:
        """`local:FILE` could name any file on the disk, or one to download."""
        for flag in flags:
            for provider, name in map(split_id, (flag, flag.partition("=")[2])):
                if provider == "local" and name not in BUILTINS:
                    self.file(os.path.expanduser(name))  # noqa: PTH111 (never raises)
        return flags

    def run(self, run_dir: str | None) -> Run:
        """A run in the project: the named one, or the latest."""
        named = str(default_run_dir(self.project, read_only=True)) if run_dir is None else run_dir
        folder = self.inside(str(open_run(self.inside(named)).run_dir))
        for entry in folder.iterdir():
            self.inside(str(entry))
        return Run(folder.relative_to(self.project))

    def require_cap(self, plan: Plan) -> None:
        """Refuse a priced plan whose spending the server could not hold under a cap."""
        for model in filter(costs_money, plan.models):
            if self.max_usd is None:
                raise UsageError(
                    f"{model.id} costs money, and this server has no spending cap",
                    "use host, a local model or an agent CLI, or start the server with --max-usd USD",
                )
            if prices.billing(model) == "unpriced":
                raise UsageError(
                    f"no price is known for {model.id}, so the server's cap could not hold",
                    "choose another model, or one that a spec gives a `price`",
                )

    def require_startable(self, state: State) -> None:
        """The server changes only a run that it could have started, whatever its journal says was allowed."""
        plan, setup = state.plan, self.setup
        self.require_cap(plan)
        preflight.require_allowed_hosts(plan, setup.allow_host)
        if (clis := agent_clis(plan)) and not setup.config_reviewed:
            raise UsageError(
                f"this run calls {' and '.join(clis)} on the user's own login and settings",
                "read `council doctor`, then start the server with --config-reviewed",
            )
        if state.started.permissions.secrets == "allow" and not setup.allow_secrets:
            raise UsageError(
                "this run may send text that looks like a credential, and this server may not",
                "start the server with --allow-secrets",
            )
