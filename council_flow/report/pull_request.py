"""A run for a pull request: as a short comment, as SARIF 2.1.0, or as GitHub's workflow annotations."""

import re

from council_flow.errors import UsageError, option_name
from council_flow.report.prose import excerpt
from council_flow.report.render import render
from council_flow.report.view import ReportView
from council_flow.text import some_of

_MENTION = re.compile(r"\\.|(`+).+?\1|(?<![^\W_])(?P<at>@)(?=\w)")
"""An `@name` that GitHub would notify. Escapes and code spans are matched so as to be passed over."""


def comment(view: ReportView) -> str:
    """Format the result in Markdown that fits a screen. It says what it leaves to the full report.

    Each `@name` outside code gets a zero-width space, so that posting the text notifies nobody.
    """
    text = render("comment.md.j2", view=view, excerpt=excerpt, some_of=some_of).strip("\n") + "\n"
    return _MENTION.sub(lambda found: "@&#8203;" if found["at"] else found[0], text)


def export(view: ReportView, form: str) -> str:
    """Return the run in a format for machines, `sarif` or `github`, with its warnings.

    Raises `UsageError` if the council reports no findings, as only a review does.
    """
    notices = [f"{warning.label}. {warning.text}" for warning in view.warnings]
    if view.not_reviewed:
        notices.append(f"Not reviewed: {', '.join(view.not_reviewed)}")
    for part in view.parts:
        text = part.export(form, notices)
        if text is not None:
            return text
    raise UsageError(
        f"{view.plan.name} reports no findings, so {option_name('to')} {form} has nothing to put on a line",
        f"use {option_name('to')} comment, or run a council such as code-review",
    )
