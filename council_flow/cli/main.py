"""The command group. A subcommand's module loads only when it is run, so that `--help` is instant."""

import atexit
import gc
import io
import json
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from council_flow.api.signals import interrupt_on_stop_signals
from council_flow.cli.flag_groups import GroupedCommand
from council_flow.cli.output import emit_json, exit_interrupted, say
from council_flow.cli.streams import guarded_streams
from council_flow.errors import CouncilError, SpecError

COMMANDS: dict[str, dict[str, list[str]]] = json.loads(Path(__file__).with_name("commands.json").read_bytes())
"""By section of `--help`, each command's `module:function` and summary."""
_TARGETS = {name: target for group in COMMANDS.values() for name, (target, _) in group.items()}
_ALIASES = {"resume": "advance"}


class _CouncilCommand(click.Group):
    """The `council` command, which finds its subcommands in commands.json and prints their errors."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_TARGETS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import and return a subcommand, or return `None` for an unknown name."""
        target = _TARGETS.get(_ALIASES.get(cmd_name, cmd_name))
        if target is None:
            return None
        command = GroupedCommand.like(resolve_name(f"council_flow.cli.{target}"))
        if ctx.resilient_parsing:  # The shell is asking for completions.
            from council_flow.cli.completion import offer_values

            offer_values(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the subcommand that was typed. For an unknown one, fail and suggest the nearest."""
        name = args[0]
        if name not in {*_TARGETS, *_ALIASES} and not name.startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(name, [*_TARGETS, *_ALIASES, "--help", "--version"], n=1)
            fix = f"Did you mean '{close[0]}'?" if close else 'To run a council: council run SPEC "TOPIC"'
            ctx.fail(f"No such command {name!r}. {fix}")
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        """Offer the commands' names to the shell, without loading the commands."""
        from click.shell_completion import CompletionItem

        items = []
        for group in COMMANDS.values():
            for name, (_, summary) in group.items():
                if name.startswith(incomplete):
                    items.append(CompletionItem(name, help=summary))
        return items + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands in `--help`, by section."""
        for title, group in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", summary) for name, (_, summary) in group.items()])

    def invoke(self, ctx: click.Context) -> Any:
        """Run a subcommand, and turn an error or an interrupt into a message and an exit code."""
        as_json = "--json" in ctx.args
        typed = list(ctx.args)
        ctx.meta["typed"] = typed  # For spotting a glob that the shell expanded.
        try:
            return super().invoke(ctx)
        except CouncilError as error:
            say(str(error) if isinstance(error, SpecError) else f"error: {error}")
            if as_json:
                facts = {"code": error.code, "message": error.message, "help": error.help}
                emit_json({"version": 1, "error": facts})
            ctx.exit(error.exit_code)
        except click.UsageError as error:
            if error.ctx and error.message.startswith("Got unexpected extra argument"):
                error = click.UsageError(
                    error.message + _extra_argument_help(error.ctx.command, typed), error.ctx
                )
            # It may repeat an argument, which is text like any other.
            shown = io.StringIO()
            error.show(shown)
            say(shown.getvalue().removesuffix("\n"))
            ctx.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            exit_interrupted()
        except BaseException as error:
            # `asyncio.run` cancels its task on an interrupt, but forgets why if that comes just as it starts.
            asyncio = sys.modules.get("asyncio")  # Importing it would slow down every other command.
            if asyncio and isinstance(error, asyncio.CancelledError):
                exit_interrupted()
            raise


def _extra_argument_help(command: click.Command, typed: list[str]) -> str:
    """Guess why a command got an extra argument, and return a fix to append to Click's error, or ""."""
    for flag in typed:
        if flag in ("--context-file", "--library"):
            example = f"{flag} 'src/*.py'"
            return f". {flag} takes one path. Put a glob in quotes, as in {example}, and the topic too."
    names = {param.name for param in command.params}
    if "topic" in names:
        return ". Put a topic of several words in quotes."
    return ". Name a run with --run-dir DIR." if "run_dir" in names else ""


@click.group(
    cls=_CouncilCommand, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="council-flow", prog_name="council")
def cli() -> None:
    """Councils of language models, declared in YAML.

    \b
    Try:  council run quick "Should we rewrite the billing service?"
    Add --dry-run to read the prompts first, and -m PROVIDER:MODEL to choose the model.
    Tab completion:  eval "$(_COUNCIL_COMPLETE=bash_source council)"   (or zsh_source, fish_source)
    """


def _spare_start_up_from_garbage_collection() -> None:
    """Keep the garbage collector from searching the objects that start-up makes.

    An SDK's import makes about 200,000 objects that live to the end. Searching them again and again, and once
    more on the way out, would take a quarter of a run's CPU time.
    """

    def set_aside_start_up(phase: str, details: object) -> None:
        gc.callbacks.remove(set_aside_start_up)
        gc.freeze()
        # With a higher threshold, a server's memory would swell with the cycles of finished runs.
        gc.set_threshold(10_000, 3, 3)

    gc.set_threshold(250_000)
    gc.callbacks.append(set_aside_start_up)
    atexit.register(gc.freeze)


def main() -> None:
    """Run the `council` command. This is the program's entry point."""
    _spare_start_up_from_garbage_collection()
    interrupt_on_stop_signals()
    with guarded_streams():
        cli(prog_name="council")
