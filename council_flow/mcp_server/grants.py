"""What the user allowed when starting the server. No tool argument adds to it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from council_flow import Plan, PlanOptions, Preview, Project, Result, Run, RunOptions, open_run
from council_flow.api.machine import model_file
from council_flow.errors import UsageError, option_name

FLAGS = ("--max-usd", "--allow-host", "--allow-secrets", "--redact", "--config-reviewed")
"""The server's own flags. Advice that names one is for the user, and not for the caller."""


@dataclass(frozen=True)
class Grants:
    project: Project
    """Its path is resolved, and is the server's working directory."""
    max_usd: float | None
    options: RunOptions

    def __post_init__(self) -> None:
        if self.max_usd is not None and not 0 <= self.max_usd < float("inf"):
            raise UsageError(
                f"{option_name('max_usd')} {self.max_usd} is not a cap", "give a finite number, zero or more"
            )

    def inside(self, name: str) -> Path:
        """The real path of something in the project."""
        if not name.isprintable():
            raise UsageError(f"{name!r} is not a path", "give a path inside the project")
        path = Path(os.path.realpath(self.project.path / name))
        if not path.is_relative_to(self.project.path):
            raise UsageError(
                f"{name} leads outside the project, {self.project.path}",
                "give a path inside it",
                code="path-not-allowed",
            )
        if self.project.enters_git(path):
            raise UsageError(
                f"{name} leads into .git, which can hold credentials",
                "name a file of the working tree",
                code="path-not-allowed",
            )
        return path

    def file(self, name: str) -> Path:
        # Reading a pipe would stall every run of the server.
        if not os.path.isfile(self.inside(name)):  # noqa: PTH113 (never raises)
            raise UsageError(
                f"{name} is not a file", f"give a file's path, starting from {self.project.path}"
            )
        return self.project.path / name

    def material(self, name: str) -> Path:
        """A file, a folder or a glob in the project. It is a `Path`, which is never taken for an address."""
        if "://" in name:
            raise UsageError(
                f"{name} is an address, which only the user can give",
                "give its text as context",
                code="path-not-allowed",
            )
        path = self.inside(name)
        is_many = os.path.isdir(path) or not os.path.lexists(path)  # noqa: PTH112 (never raises)
        return self.project.path / name if is_many else self.file(name)

    def definition(self, name: str) -> str:
        """The name or path of a spec, a format, a pack or a mix of packs."""
        for part in (name, *map(str.strip, name.split("+"))):
            for path in (self.inside(part), self.inside(os.path.join("councils", part))):  # noqa: PTH118
                # A run's files hold the caller's own words, and a spec can set a model's price.
                if os.path.isfile(path) and path.suffix not in (".yaml", ".yml"):  # noqa: PTH113
                    raise UsageError(f"{part} is not a YAML file", "name a council, or a .yaml file")
        return name

    def checked(self, shaping: PlanOptions) -> PlanOptions:
        """A caller's options, once every file that they name is known to lie in the project."""
        for flag in shaping.model:
            # `local:FILE` could name any file on the disk, or one to download.
            for name in filter(None, map(model_file, (flag, flag.partition("=")[2]))):
                self.file(os.path.expanduser(name))  # noqa: PTH111 (never raises)
        files = [self.material(str(name)) for name in shaping.context_file]
        library = [self.material(str(name)) for name in shaping.library]
        for name in filter(None, (shaping.pack, shaping.synthesis)):
            self.definition(name)
        return replace(shaping, context_file=files, library=library, cwd=self.project.path)

    def run(self, run_dir: str | None) -> Run:
        """A run in the project: the named one, or the latest."""
        named = str(self.project.default_run(read_only=True).run_dir) if run_dir is None else run_dir
        folder = self.inside(str(open_run(self.inside(named)).run_dir))
        for entry in folder.iterdir():
            self.inside(str(entry))
        return Run(folder.relative_to(self.project.path))

    def require_cap(self, preview: Preview) -> None:
        """Refuse a run whose spending the server could not hold under a cap."""
        for model, has_price in preview.paid_models.items():
            if self.max_usd is None:
                raise UsageError(
                    f"{model} costs money, and this server has no spending cap",
                    "use host, a local model or an agent CLI, "
                    f"or start the server with {option_name('max_usd', 'USD')}",
                    code="no-cap",
                )
            if not has_price:
                raise UsageError(
                    f"no price is known for {model}, so the server's cap could not hold",
                    "choose another model, or one that a spec or the user's settings give a `price`",
                    code="unpriced-model",
                )

    def require_startable(self, result: Result) -> None:
        """Refuse a run that the server could not have started, whatever its journal says was allowed."""
        self.require_allowed(result.plan)
        self.require_no_more_secrets(result)

    def require_allowed(self, plan: Plan) -> None:
        """Refuse a plan whose models, tools or library the server may not use."""
        if plan.tools:
            raise UsageError(f"this run uses {', '.join(plan.tools)}", "continue it with `council advance`")
        if plan.library and Path(plan.library_root) != self.project.path:
            raise UsageError("this run's library is in another project", "continue it with `council advance`")
        preview = Preview(plan, self.options)
        self.require_cap(preview)
        preview.require_allowed_hosts()
        if (clis := plan.agent_clis) and not self.options.config_reviewed:
            raise UsageError(
                f"this run calls {' and '.join(clis)} on the user's own login and settings",
                f"read `council doctor`, then start the server with {option_name('config_reviewed')}",
                code="config-not-reviewed",
            )

    def require_no_more_secrets(self, result: Result) -> None:
        if result.may_send_secrets and not self.options.allow_secrets:
            raise UsageError(
                "this run may send text that looks like a credential, and this server may not",
                f"start the server with {option_name('allow_secrets')}",
                code="credential-found",
            )
