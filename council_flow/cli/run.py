"""`run`, `debate` and `init`: the commands that create a run."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from council_flow.cli import options as o
from council_flow.cli.output import interactive, say
from council_flow.cli.shaping import plan_for
from council_flow.errors import UsageError
from council_flow.plan.records import Plan

if TYPE_CHECKING:
    from council_flow.api.runs import Run
    from council_flow.cost.estimate import Estimate

_creating = o.stacked(
    o.topic_options,
    o.shaping_options,
    o.cap_options,
    o.reuse_options,
    click.option("--offline", is_flag=True, help="With --reuse: call nothing, and fail if a request is new."),
    click.option(
        "--fail-on", multiple=True, metavar="OPTION", help="Exit 6 if this is the verdict. Repeatable."
    ),
    o.permission_options,
    o.json_option,
)
_NEW_DIR = "An absent or empty directory for the run. Default: under .council/runs/."
_running = o.stacked(
    click.option("--run-dir", "--output", "run_dir", type=Path, metavar="DIR", help=_NEW_DIR),
    click.option("--dry-run", is_flag=True, help="Print the prompts, and call nothing."),
    click.option("--turn", metavar="ID", help="With --dry-run: only this turn."),
    click.option(
        "--prompts-dir", type=o.FOLDER, metavar="DIR", help="With --dry-run: write one file per turn."
    ),
    o.consent_options,
    o.open_option,
    _creating,
)


@click.command()
@click.argument("spec")
@click.argument("topic", required=False)
@_running
def run(spec: str, **flags: Any) -> None:
    """Run a council on a topic and print its report.

    SPEC is a path, a name under councils/, or a built-in such as quick, full or review (see `council list`).
    TOPIC is text, a file, or - for standard input.
    """
    _run(spec, flags)


@click.command()
@click.argument("topic", required=False)
@_running
def debate(**flags: Any) -> None:
    """Have models debate a topic. The same as `council run debate`.

    Give -m once for each debater. TOPIC is text, a file, or - for standard input.
    """
    _run("debate", flags)


@click.command()
@click.argument("spec", default="hosted")
@click.argument("topic", required=False)
@click.option("--run-dir", type=Path, metavar="DIR", help=_NEW_DIR)
@_creating
def init(spec: str, **flags: Any) -> None:
    """Create a run and call nothing. SPEC defaults to hosted."""
    from council_flow.cli.status import show_status

    created, _ = _create(plan_for(spec, flags), flags)
    created.render()
    show_status(result := created.status(), flags["as_json"])
    sys.exit(result.exit_code)


def _run(spec: str, flags: o.Flags) -> None:
    if not flags["dry_run"] and (flags["turn"] or flags["prompts_dir"]):
        raise UsageError("--turn and --prompts-dir only work in a dry run", "add --dry-run")
    plan = plan_for(spec, flags)
    if flags["dry_run"]:
        from council_flow.cli.dry_run import dry_run

        dry_run(plan, flags)
    else:
        from council_flow.cli.advance import advance_interactively

        created, ahead = _create(plan, flags)
        advance_interactively(created, flags, ahead=ahead)


def _create(plan: Plan, flags: o.Flags) -> tuple["Run", "Estimate"]:
    from council_flow.api.runs import Run
    from council_flow.api.starting import set_up
    from council_flow.runner.start import agent_clis, create_estimated

    plan, setup = set_up(plan, **o.picked(flags, *o.SETUP))
    if (clis := agent_clis(plan)) and not (setup.config_reviewed or setup.offline) and interactive():
        say(f"This council runs {' and '.join(clis)} on your own login.")
        say("`council doctor` shows which of your settings may still apply.")
        setup = replace(setup, config_reviewed=click.confirm("Have you reviewed that?", err=True))
    run_dir, ahead = create_estimated(plan, flags["run_dir"], setup)
    say(f"{plan.name}: {', '.join(seat.name for seat in plan.seats)}")
    if plan.pack_reason:
        say(f"Pack: {plan.pack_reason}")
    say(f"Run directory: {run_dir}")
    return Run(run_dir), ahead
