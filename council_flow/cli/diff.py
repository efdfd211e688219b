"""`diff`."""

from dataclasses import asdict

import click

from council_flow import PlanOptions
from council_flow.cli import options as o
from council_flow.cli.output import emit, emit_json, say, table
from council_flow.cli.shaping import Topic, shaping_options, topic_options
from council_flow.diff import as_markdown, as_text, compare, load_sources


@click.command("diff")
@click.argument("before", metavar="SPEC")
@click.argument("after", metavar="SPEC")
@o.to_option("text", "md", "json", help="What to print. md suits a pull-request comment. Default: text.")
@topic_options
@shaping_options
@o.json_option
def command(
    before: str, after: str, topic: Topic, shaping: PlanOptions, to: str | None, as_json: bool
) -> None:
    """Show what a change to a spec does to its seats, models, calls, cost and prompts.

    Either SPEC may be GITREF:path, which reads the spec and every file that it names from that revision.
    Flags shape both sides. Needs no key, calls nothing, and exits 0 whether or not they differ.

    \b
    Try:  council diff HEAD:councils/review.yaml councils/review.yaml
    """
    form = o.output_form(to, as_json, "text")
    first, second = load_sources(before, after, shaping.cwd)
    for warning in second.spec.warnings if second.spec else ():
        say(f"{warning}\n")
    comparison = compare(first, second, topic.given(), shaping)
    if form == "json":
        emit_json({"version": 1, **asdict(comparison)})
    elif form == "md":
        emit(as_markdown(comparison, (before, after)))
    else:
        emit(as_text(comparison, (before, after), table))
