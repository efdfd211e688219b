"""`eval`."""

import functools
import json
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from council_flow.batch.cases import Case
from council_flow.batch.driver import Driver
from council_flow.cli.output import table
from council_flow.cli.scale import Json, carry_out, scale_options, totals_text
from council_flow.cli.shaping import spec_for
from council_flow.evaluation import summary
from council_flow.evaluation.arms import Arms
from council_flow.evaluation.page import eval_page
from council_flow.evaluation.results import write_eval
from council_flow.journal.files import write_atomic

REPORT, PAGE = "eval.json", "eval.html"


@click.command("eval")
@click.option("--ablate", is_flag=True, help="Also run the council without each seat in turn.")
@click.option("--baseline", multiple=True, metavar="SPEC", help="Also compare with this spec. Repeatable.")
@scale_options
def command(ablate: bool, baseline: Sequence[str], **flags: Any) -> None:
    """Measure whether a council beats one call, a blind vote and its own opening vote.

    CASES is as for `council batch`. Each case needs options, and the right one under expect. Running the same
    command again finishes what is left.
    """
    arms = functools.partial(
        Arms, ablate=ablate, baselines=[spec_for(name, flags["shaping"]) for name in baseline]
    )
    carry_out("eval", flags, arms, _write, _describe)


def _write(arms: Arms, cases: Sequence[Case], driver: Driver) -> Json:
    report = write_eval(arms, cases, driver)
    write_atomic(arms.folder.path / REPORT, json.dumps(report, indent=2) + "\n")
    write_atomic(arms.folder.path / PAGE, eval_page(report))
    return report


def _describe(report: Json) -> str:
    parts = [summary.heading(report)]
    if report["marked"]:
        parts += [table(summary.accuracy_rows(report)), table(summary.difference_rows(report), left=2)]
        parts.append(textwrap.fill(summary.METHOD, 100))
    parts.append("\n".join(summary.conclusions(report)))
    return "\n\n".join([*parts, f"{totals_text(report)}\nPage:    {Path(report['output']) / PAGE}"])
