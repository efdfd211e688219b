"""`batch`."""

import click

from council_flow.batch import RESULTS, SHEET, Batch, BatchOptions
from council_flow.cli.scale import finish, run_batch, scale_options, totals_text
from council_flow.cli.shaping import spec_for


@click.command("batch")
@scale_options
def command(spec: str, options: BatchOptions, confirm: bool, as_json: bool) -> None:
    """Run one spec over many cases, with one estimate, one consent and one cap.

    CASES is JSON Lines or CSV with id and topic, and optionally context, context_file, inputs, options and
    expect. Running the same command again finishes what is left.
    """
    batch = Batch(spec_for(spec, options.shaping), options)
    summary, output = run_batch(batch, confirm, as_json), batch.folder.path
    finish(summary, f"{totals_text(summary)}\nResults: {output / SHEET}, {output / RESULTS}", as_json)
