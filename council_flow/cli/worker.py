"""`worker`."""

from collections.abc import Sequence

import click

from council_flow.batch import serve
from council_flow.cli.output import say
from council_flow.cli.scale import task_queue_option


@click.command("worker")
@task_queue_option
@click.option(
    "--jobs",
    type=click.IntRange(1, 1000),
    default=8,
    show_default=True,
    metavar="N",
    help="Councils at a time.",
)
@click.option("--allow-host", multiple=True, metavar="HOST", help="Allow a spec's base_url on this host.")
def command(task_queue: str, jobs: int, allow_host: Sequence[str]) -> None:
    """Run the councils that `batch` and `eval` hand out with --engine temporal.

    Uses this machine's keys, and needs the batch's directory at the same path. The server is found through
    TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and Temporal's other usual settings.
    """
    serve(task_queue, jobs, allow_host, say)
