"""`council estimate`, and the table of an estimate."""

import click

from council_flow import PlanOptions, RunOptions
from council_flow.api.estimate import Estimate, Projection
from council_flow.cli import options as o
from council_flow.cli.output import emit, emit_json, table
from council_flow.cli.shaping import Topic, preview_for, reuse_options, shaping_options, topic_options
from council_flow.text import price_tag


@click.command("estimate")
@click.argument("spec")
@topic_options
@shaping_options
@o.cap_options
@reuse_options
@o.json_option
def command(
    spec: str, topic: Topic, shaping: PlanOptions, caps: o.Caps, options: RunOptions, as_json: bool
) -> None:
    """Show what a run would cost, by round and by model. Needs no key, and calls nothing."""
    estimate = preview_for(spec, topic, shaping, options, caps).estimate()
    if as_json:
        emit_json({"version": 1, **estimate.to_dict()})
    else:
        emit(estimate_text(estimate))


def estimate_text(estimate: Estimate) -> str:
    rows = []
    for title, parts in (("Round", estimate.rounds), ("Model", estimate.models)):
        rows.append([title, "Calls", "Tokens in", "Tokens out", "Expected", "Worst case"])
        rows += [*(_row(*pair) for pair in parts.items()), [""] * 6]
    return "\n".join([table([*rows, _row("Total", estimate.total)]), "", *estimate.remarks]).rstrip()


def _row(name: str, part: Projection) -> list[str]:
    numbers = [f"{number:,}" for number in (part["calls"], part["input_tokens"], part["output_tokens"])]
    money = [price_tag(usd, part["billing"]) for usd in (part["expected_usd"], part["worst_usd"])]
    return [name, *numbers, *money]
