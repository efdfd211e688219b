"""The command group. A subcommand's module loads only when it is run, so that `--help` is instant."""

import atexit
import gc
import io
import json
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from council_flow.api.signals import interrupt_on_stop_signals
from council_flow.cli.output import emit_json, say
from council_flow.cli.streams import guarded_streams
from council_flow.errors import CouncilError, SpecError

INTERRUPTED = 130

COMMANDS: dict[str, dict[str, list[str]]] = json.loads(Path(__file__).with_name("commands.json").read_bytes())
"""By section of `--help`, each command's `module:function` and summary."""
_TARGETS = {name: target for group in COMMANDS.values() for name, (target, _) in group.items()}
_ALIASES = {"resume": "advance"}


class _Council(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_TARGETS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = _TARGETS.get(_ALIASES.get(cmd_name, cmd_name))
        command: click.Command | None = resolve_name(f"council_flow.cli.{target}") if target else None
        if command and ctx.resilient_parsing:
            from council_flow.cli.completion import offer_values

            offer_values(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name not in {*_TARGETS, *_ALIASES} and not name.startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(name, [*_TARGETS, *_ALIASES, "--help", "--version"], n=1)
            fix = f"Did you mean '{close[0]}'?" if close else 'To run a council: council run SPEC "TOPIC"'
            ctx.fail(f"No such command {name!r}. {fix}")
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        """The commands' names, without loading the commands."""
        from click.shell_completion import CompletionItem

        return [
            CompletionItem(name, help=summary)
            for group in COMMANDS.values()
            for name, (_, summary) in group.items()
            if name.startswith(incomplete)
        ] + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", summary) for name, (_, summary) in group.items()])

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        ctx.meta["typed"] = typed = list(ctx.args)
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
            error.show(shown := io.StringIO())
            say(shown.getvalue().removesuffix("\n"))
            ctx.exit(error.exit_code)
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(INTERRUPTED)


def _extra_argument_help(command: click.Command, typed: list[str]) -> str:
    names = {param.name for param in command.params}
    if flag := next((word for word in typed if word in ("--context-file", "--library")), None):
        return f". {flag} takes one path. Put a glob in quotes, as in {flag} 'src/*.py', and the topic too."
    if "topic" in names:
        return ". Put a topic of several words in quotes."
    return ". Name a run with --run-dir DIR." if "run_dir" in names else ""


@click.group(cls=_Council, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="council-flow", prog_name="council")
def cli() -> None:
    """Councils of language models, declared in YAML.

    \b
    Try:  council run quick "Should we rewrite the billing service?"
    Add --dry-run to read the prompts first, and -m PROVIDER:MODEL to choose the model.
    Tab completion:  eval "$(_COUNCIL_COMPLETE=bash_source council)"   (or zsh_source, fish_source)
    """


def _spare_the_collector() -> None:
    """Search for reference cycles only after start-up, and then seldom.

    An SDK's import makes about 200,000 objects that live to the end. Searching them again and again, and once
    more on the way out, would take a quarter of a run's CPU time.
    """
    gc.set_threshold(250_000, 3, 3)
    gc.callbacks.append(lambda phase, details: gc.set_threshold(50_000, 3, 3))
    atexit.register(gc.freeze)


def main() -> None:
    _spare_the_collector()
    interrupt_on_stop_signals()
    with guarded_streams():
        cli(prog_name="council")
