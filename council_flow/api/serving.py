"""What a server that stays up needs beyond the exported names."""

import os
import re
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from council_flow.api.estimate import Estimate
from council_flow.api.preview import Preview
from council_flow.api.runs import Run
from council_flow.errors import UsageError, option_name
from council_flow.files import JOURNAL, private, storing
from council_flow.files import write_atomic as write_atomic
from council_flow.journal.log import read_state
from council_flow.journal.run_dir import foreign, require_no_symlink, runs_folder
from council_flow.model_ids import HOST
from council_flow.plan.assign_models import DEFAULT, ModelAssignment, split_model_flag
from council_flow.plan.records import Plan
from council_flow.project import shortest
from council_flow.providers import via as via
from council_flow.records.spec import Spec
from council_flow.resources import builtin_path
from council_flow.runner.daily_cap import DailyEngine as DailyEngine
from council_flow.runner.options import RunOptions
from council_flow.runner.start import create_run, prepare
from council_flow.spec.config import config_paths, load_config
from council_flow.spec.load import load_spec

TOKEN_VARIABLE = "COUNCIL_TOKEN"


def server_token() -> tuple[str, Path | None]:
    """Return the token that clients must send, and its file. That is `None` if COUNCIL_TOKEN gave it.

    The file is made the first time, beside the user's settings. A token that fits no header is refused.
    """
    token, path = os.environ.get(TOKEN_VARIABLE, "").strip(), None
    if not token:
        path = config_paths("user", Path())[0].with_name("token")
        with storing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                with open(path, "x", encoding="ascii", opener=private) as file:
                    file.write(f"{secrets.token_urlsafe(32)}\n")
            token = path.read_text("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(
            f"{path or TOKEN_VARIABLE} holds no token that a client could send",
            "use ASCII letters, digits and punctuation, with no space; or remove it, and one is made",
        )
    return token, path


def server_folder(project: Path, name: str) -> Path:
    """Return `.council/serve/NAME`, where a server keeps what must outlast it, creating it if need be."""
    folder = runs_folder(project).with_name("serve") / name
    require_no_symlink(project, folder, option_name("cwd"))
    with storing(folder):
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def daily_engine(project: Path, daily_usd: float) -> DailyEngine:
    """Make the engine that keeps a project's daily cap. Refuses if another process keeps it."""
    return DailyEngine(daily_usd, server_folder(project, "spending"), runs_folder(project))


def create_if_affordable(preview: Preview, check: Callable[[float], None]) -> Run:
    """Create a run, unless `check` raises when it is given the dollars that the run is projected to need.

    Estimating is the slowest part of creating a run, and this does it once for both.
    """
    run_dir, first = create_run(preview.plan, None, preview.options, lambda ahead: check(ahead.needs_usd))
    return Run(run_dir, Estimate(first, preview.plan.budget))


def named_run(project: Path, name: str) -> Run:
    """Open the run whose directory under `.council/runs` has this name. Any path is refused.

    So is a run that may have come with a checkout, which may take a call to git to find out.
    """
    run_dir = runs_folder(project) / name
    is_name = re.fullmatch(r"\w[\w.-]{0,200}", name)
    is_run = is_name and os.path.isfile(run_dir / JOURNAL)  # noqa: PTH113 (never raises)
    if not is_run or foreign(project, [run_dir]):
        raise UsageError(f"there is no run named {name[:200]!r}", "choose one from the list", code="no-run")
    return Run(shortest(run_dir))


def lower_cap(run: Run, max_usd: float | None) -> float | None:
    """Return `max_usd` if it is lower than the cap that the run has of its own, and otherwise `None`."""
    if max_usd is None:
        return None
    own = read_state(run.run_dir).own_max_usd
    return max_usd if own is None or max_usd < own else None


def single_spec() -> Spec:
    """Load `single`, the spec that is one call to the default model."""
    return load_spec(builtin_path("specs", "baselines", "single.yaml"))


def in_one_call(single: Plan) -> Plan:
    """Have the one round of a plan of `single` give the JSON of any `schema`, in place of a further step."""
    (step,) = single.unrolled
    typed = replace(step, round=replace(step.round, schema=single.schema))
    return replace(single, unrolled=(typed,), schema=None)


def default_models(project: Path, flags: Sequence[str]) -> tuple[str, ...]:
    """List the models that the seats take in turn, given the `model` option and the settings."""
    return ModelAssignment(single_spec(), flags, load_config(project)).defaults


def models_for_any_seat(flags: Sequence[str]) -> list[str]:
    """List the user's choices of model, less each `NAME=MODEL` that is for one seat, alias or chair."""
    return [flag for flag in flags if split_model_flag(flag)[0] in (None, DEFAULT)]


def needs_host(plan: Plan) -> bool:
    """Tell whether any turn of a plan waits for a person or an agent."""
    return any(model.id == HOST for model in plan.models)


def require_runnable(plan: Plan, options: RunOptions) -> None:
    """Make every check that creating a run would, as for a missing key, and write nothing."""
    prepare(replace(plan, topic="Is the council ready?"), options)
