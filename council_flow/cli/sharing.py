"""The commands that take councils from another repository: `add` and `update`."""

from pathlib import Path

import click

from council_flow import sharing
from council_flow.cli.options import cwd_option, form_options, json_option
from council_flow.cli.output import emit_either, say, table
from council_flow.diff import as_markdown, as_text, fenced
from council_flow.record import as_dict
from council_flow.text import count


@click.command("add")
@click.argument("url")
@click.option(
    "--ref", metavar="REF", help="A branch, a tag or a commit's full id. Default: the default branch."
)
@click.option(
    "--name", metavar="NAME", help="The folder under councils/vendor/. Default: the repository's name."
)
@json_option
@cwd_option
def add(url: str, ref: str | None, name: str | None, as_json: bool, cwd: Path | None) -> None:
    """Copy another repository's councils/ to councils/vendor/NAME/, and pin its commit.

    URL is whatever git clone takes. Your own git fetches it, and nothing from that repository is run.
    """
    change = sharing.add(url, ref=ref, name=name, cwd=cwd)
    (source,) = change.sources
    lines = [f"Added {source.name} at {source.commit[:12]}, in councils/vendor/{source.name}/."]
    usable = []
    for effect in change.councils:
        problem = f": cannot be used here\n{effect.problem}" if effect.problem else ""
        lines.append(f"  {effect.council}{problem}")
        if effect.comparison:
            lines += [f"    ! {caution}" for caution in effect.comparison.cautions]
            usable.append(effect.council)
    emit_either(as_json, as_dict(change), "\n".join(lines))
    extend = f" To build on one: council new NAME --from {usable[-1]}" if usable else ""
    say(f"Read the files, then commit councils/vendor/.{extend}")


@click.command("update")
@click.argument("name", required=False)
@click.option("--ref", metavar="REF", help="Follow this branch, tag or commit from now on.")
@form_options("text", "md", "json", help="What to print. md suits a pull request. Default: text.")
@cwd_option
def update(name: str | None, ref: str | None, form: str | None, cwd: Path | None) -> None:
    """Move the pin of NAME, or of every vendored folder, and show what that does to this project's councils.

    Refuses to overwrite a vendored file that was edited. To undo it, restore councils/vendor/ with git.
    """
    change = sharing.update(name, ref=ref, cwd=cwd)
    parts = []
    for source in change.sources:
        start = "still at" if source.before == source.commit else f"{source.before!s:.12} ->"
        changed = count(len(source.files), "file")
        parts.append(f"{source.name}: {start} {source.commit:.12}, {changed} changed")
    parts += [_effect_text(effect, form == "md") for effect in change.councils]
    if not change.councils:
        parts.append("No council is affected.")
    emit_either(form == "json", as_dict(change), "\n\n".join(parts))


def _effect_text(effect: sharing.Effect, markdown: bool) -> str:
    """Describe what an update did to one of the project's councils."""
    if not effect.comparison:
        text = f"{effect.council}: cannot be used now\n{effect.problem}"
        return fenced(text, "text") if markdown else text
    if markdown:
        return as_markdown(effect.comparison, ("the earlier pin", effect.council))
    return as_text(effect.comparison, (effect.council,), table)
