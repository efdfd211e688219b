"""`eval`."""

from collections.abc import Sequence

import click

from council_flow.batch import BatchOptions
from council_flow.cli.output import table
from council_flow.cli.scale import finish, run_batch, scale_options, totals_text
from council_flow.cli.shaping import spec_for
from council_flow.evaluation import PAGE, Evaluation, as_text


@click.command("eval")
@click.option("--ablate", is_flag=True, help="Also run the council without each seat in turn.")
@click.option("--baseline", multiple=True, metavar="SPEC", help="Also compare with this spec. Repeatable.")
@scale_options
def command(
    spec: str, options: BatchOptions, ablate: bool, baseline: Sequence[str], confirm: bool, as_json: bool
) -> None:
    """Measure whether a council beats one call, a blind vote and its own opening vote.

    CASES is as for `council batch`. Each case needs options, and the right one under expect. Running the same
    command again finishes what is left.
    """
    baselines = [spec_for(name, options.shaping) for name in baseline]
    evaluation = Evaluation(spec_for(spec, options.shaping), options, ablate, baselines)
    report, page = run_batch(evaluation, confirm, as_json), evaluation.folder.path / PAGE
    finish(report, f"{as_text(report, table)}\n\n{totals_text(report)}\nPage:    {page}", as_json)
