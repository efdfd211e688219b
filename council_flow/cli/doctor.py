"""`council doctor`: what is installed, and what of the user's set-up could reach a council."""

from pathlib import Path

import click

from council_flow.api.machine import doctor
from council_flow.cli.options import cwd_option, env_file_option, json_option
from council_flow.cli.output import emit_either
from council_flow.text import fill_template


@click.command()
@env_file_option
@cwd_option
@json_option
def command(cwd: Path | None, as_json: bool) -> None:
    """Check the settings, agent CLIs, keys, extras and local models. Calls no model and changes nothing."""
    report = doctor(cwd)
    emit_either(as_json, report, fill_template(Path(__file__).with_name("doctor.txt.j2"), **report))
