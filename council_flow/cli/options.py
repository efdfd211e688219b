"""Flags that several commands share. Each is named as the API's keyword is."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from council_flow.cli.output import say
from council_flow.errors import UsageError

if TYPE_CHECKING:
    from council_flow.api.runs import Run

F = TypeVar("F", bound=Callable[..., Any])
Flags = dict[str, Any]

SETUP = (
    "reuse",
    "continue_as_debate",
    "offline",
    "fail_on",
    "allow_host",
    "redact",
    "allow_secrets",
    "config_reviewed",
)
"""The flags that `api.starting.set_up` takes."""

FILE = click.Path(path_type=Path, allow_dash=True)
FOLDER = click.Path(path_type=Path, file_okay=False)


def stacked(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _flag(*names: str, help: str) -> Callable[[F], F]:
    return click.option(*names, is_flag=True, help=help)


json_option = _flag("--json", "as_json", help="Print the result as JSON.")
cwd_option = click.option(
    "--cwd", type=FOLDER, metavar="DIR", help="The project. Default: the enclosing git repository, else here."
)
run_dir_option = click.option(
    "--run-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The run. Default: the project's only unfinished one or, for a command that only reads, its latest.",
)
open_option = _flag("--open", "open_report", help="Open the HTML report in a browser.")


def to_option(*forms: str, help: str) -> Callable[[F], F]:
    return click.option("--to", type=click.Choice(forms, case_sensitive=False), help=help)


topic_options = stacked(
    click.option("--topic", "topic_text", metavar="TEXT", help="The topic, never taken for a file name."),
    click.option(
        "--topic-file", type=FILE, metavar="FILE", help="Read the topic from a file, or - for standard input."
    ),
    click.option(
        "--original-ask", metavar="TEXT", help="The user's own words, shown to every seat beside the topic."
    ),
)

cap_options = stacked(
    click.option("--max-usd", type=float, metavar="USD", help="Never spend more than this in all."),
    click.option("--max-calls", type=int, metavar="N", help="Never make more calls than this in all."),
)

shaping_options = stacked(
    click.option(
        "-m",
        "--model",
        multiple=True,
        metavar="MODEL",
        help="Such as anthropic:claude-sonnet-4-5. Several are dealt to the seats in turn. "
        "NAME=MODEL sets one alias, persona or the chair.",
    ),
    click.option(
        "--context-file", multiple=True, type=Path, metavar="FILE", help="A file for every seat. Repeatable."
    ),
    click.option("--option", multiple=True, metavar="TEXT", help="An option to vote on. Give two or more."),
    click.option(
        "--pack", metavar="PACK", help="Seat this pack, a mix such as product+engineering, or auto."
    ),
    click.option("--size", type=int, metavar="N", help="The number of seats to take from the pack."),
    click.option(
        "--addon", multiple=True, metavar="PERSONA=ADDON", help="Give a seat an add-on. Repeatable."
    ),
    click.option(
        "--set", multiple=True, metavar="NAME=VALUE", help="Set one of the spec's inputs. Repeatable."
    ),
    click.option(
        "--rounds", type=int, metavar="N", help="The number of passes of the spec's repeated round."
    ),
    click.option("--synthesis", metavar="FORMAT", help="The output format: a built-in name or a path."),
    _flag("--prose-synthesis", help="The same as --synthesis prose."),
    click.option("--seed", type=int, metavar="N", help="Seeds the shuffles. Default: from the topic."),
    cwd_option,
)

reuse_options = stacked(
    click.option(
        "--reuse",
        type=Path,
        metavar="RUN_DIR",
        help="Take every turn whose request is unchanged from that run.",
    ),
    click.option(
        "--continue-as-debate",
        type=Path,
        metavar="PATH",
        help="Keep an earlier run's seats, models and topic, with its opening answers as round 1.",
    ),
)

secret_options = stacked(
    _flag("--redact", help="Mask text that looks like a credential."),
    _flag("--allow-secrets", help="Send text that looks like a credential."),
)

permission_options = stacked(
    click.option("--allow-host", multiple=True, metavar="HOST", help="Allow a spec's base_url on this host."),
    secret_options,
    _flag("--config-reviewed", help="State that you have read `council doctor` for the agent CLIs in use."),
)

consent_options = stacked(
    _flag("--confirm", help="Agree to the cost: of the run or, if the spec asks each round, of one round."),
    _flag("--auto-continue", help="Do not ask again between rounds."),
    _flag("-y", "--yes", help="Both --confirm and --auto-continue."),
)


def output_form(to: str | None, as_json: bool, default: str) -> str:
    """What --to and --json ask for."""
    if as_json and to not in (None, "json"):
        raise UsageError(f"--json and --to {to} ask for different things", "give one of them")
    return "json" if as_json else to or default


def picked(flags: Flags, *names: str) -> Flags:
    """Those of the named flags that the command has."""
    return {name: flags[name] for name in names if name in flags}


def find_run(run_dir: Path | None, cwd: Path | None, *, read_only: bool = False) -> "Run":
    from council_flow.api.runs import open_run
    from council_flow.journal.files import run_flag
    from council_flow.journal.run_dir import default_run_dir

    if run_dir is None:
        run_dir = default_run_dir(cwd, read_only=read_only)
        say(f"Using {run_flag(run_dir)}")
    return open_run(run_dir)
