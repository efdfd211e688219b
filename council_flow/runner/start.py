"""Creating a run. Whatever can be refused is refused here, before the directory exists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from council_flow.cost.budget import require_prices
from council_flow.cost.estimate import Estimate, estimate, priced
from council_flow.errors import LimitError, UsageError
from council_flow.journal import events as ev
from council_flow.journal.log import create_journal, require_unused
from council_flow.journal.run_dir import keep_out_of_git, new_run_dir
from council_flow.model_ids import AGENT_CLIS
from council_flow.plan.compile import NO_TOPIC
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.records.messages import Message
from council_flow.runner import preflight


@dataclass(frozen=True)
class RunOptions:
    """The flags that hold for the whole of a run."""

    recorded: Mapping[str, Message] = field(default_factory=dict)
    fail_on: Sequence[str] = ()
    allow_host: Sequence[str] = ()
    offline: bool = False
    redact: bool = False
    allow_secrets: bool = False
    config_reviewed: bool = False
    elsewhere: bool = False
    """Another machine will make the calls, so this one needs no keys."""

    def __post_init__(self) -> None:
        preflight.secrets_policy(self.redact, self.allow_secrets)


def agent_clis(plan: Plan) -> list[str]:
    return list(dict.fromkeys(model.provider for model in plan.models if model.provider in AGENT_CLIS))


def prepare(plan: Plan, setup: RunOptions) -> tuple[ev.Started, Estimate]:
    """The first event of a run of this plan, and what the run will cost. Writes nothing."""
    if plan.topic == NO_TOPIC:
        raise UsageError("this plan was compiled without a topic", "compile it with one")
    if setup.offline and not setup.recorded:
        raise UsageError("--offline has nothing to replay", "add --reuse RUN_DIR")
    fail_on = gated_options(plan, setup.fail_on)
    plan = priced(preflight.redacted(plan) if setup.redact else plan)
    ahead = estimate(Discussion(plan), setup.recorded)
    if setup.offline:
        _require_recorded(ahead)
    else:
        _require_sendable(plan, setup, ahead)
    permissions = ev.Permissions(
        tuple(setup.allow_host),
        preflight.secrets_policy(setup.redact, setup.allow_secrets) or "refuse",
        setup.config_reviewed,
    )
    # Only what this plan can use is frozen, so that the run does not depend on the earlier directory.
    reused = {item.turn for item in ahead.items if item.reused}
    recorded = {
        key: message for key, message in setup.recorded.items() if message.turn in reused or key in reused
    }
    # A run may be moved or shared, so it does not record where it was made.
    return ev.Started(
        ev.FORMAT, replace(plan, project=""), permissions, recorded, setup.offline, fail_on
    ), ahead


def create_run(plan: Plan, run_dir: Path | None, setup: RunOptions) -> Path:
    return create_estimated(plan, run_dir, setup)[0]


def create_estimated(plan: Plan, run_dir: Path | None, setup: RunOptions) -> tuple[Path, Estimate]:
    if run_dir is not None:
        require_unused(run_dir)
    started, ahead = prepare(plan, setup)
    run_dir = run_dir or new_run_dir(replace(started.plan, project=plan.project))
    create_journal(run_dir, started)
    keep_out_of_git(run_dir)
    return run_dir, ahead


def _require_recorded(ahead: Estimate) -> None:
    if miss := next((item for item in ahead.items if not item.reused), None):
        raise UsageError(
            f"--offline: the request of {miss.turn} is not in the recording",
            "its prompt or model has changed; compare with --dry-run, or record the council again",
        )


def _require_sendable(plan: Plan, setup: RunOptions, ahead: Estimate) -> None:
    preflight.require_allowed_hosts(plan, setup.allow_host)
    if not (setup.allow_secrets or setup.redact):
        preflight.require_no_secrets(plan, list(preflight.user_texts(plan)))
    if (clis := agent_clis(plan)) and not setup.config_reviewed:
        raise UsageError(
            f"this council runs {' and '.join(clis)} on your own login and settings",
            "run `council doctor` to see what may still apply to them, then add --config-reviewed",
        )
    if item := next((item for item in ahead.items if item.overflow), None):
        raise LimitError(
            f"{item.turn}: {item.overflow}",
            "choose a model with a larger window, or shorten the topic and context",
        )
    require_prices(plan, plan.budget)
    if not setup.elsewhere:
        preflight.require_providers(Discussion(plan))


def gated_options(plan: Plan, given: Sequence[str]) -> tuple[str, ...]:
    """The options that `--fail-on` names, as the plan spells them."""
    if not given:
        return ()
    if plan.options == "auto" or not any(stage.round.ballot == "vote" for stage in plan.stages):
        raise UsageError(
            "--fail-on needs a council that votes on fixed options",
            "give --option for each, or use a council that lists them, such as review",
        )
    options = {option.casefold(): option for option in plan.options}
    for option in given:
        if option.strip().casefold() not in options:
            raise UsageError(
                f"--fail-on {option!r} is not an option", f"choose from {', '.join(plan.options)}"
            )
    return tuple(options[option.strip().casefold()] for option in given)
