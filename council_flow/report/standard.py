"""report.md, report.html and transcript.md, from the built-in templates or from the user's own."""

import re
from collections.abc import Mapping

from markupsafe import Markup
from msgspec.structs import replace

from council_flow.errors import CouncilError
from council_flow.report import charts, custom
from council_flow.report.notices import Notice
from council_flow.report.prose import Highlights
from council_flow.report.render import render, render_blocks
from council_flow.report.transcript import entries
from council_flow.report.view import ReportView


def report_markdown(view: ReportView, strict: bool = False) -> str:
    return _report(view, custom.MARKDOWN, {}, strict).strip("\n") + "\n"


def report_html(view: ReportView, strict: bool = False) -> str:
    """Build the page: one file that loads nothing and runs no script."""
    colours = {option: f"o{index % 6}" for index, option in enumerate(view.options)}
    highlights = Highlights(citation.quote for citation in view.citations)
    main = _report(
        view, custom.HTML, {"charts": charts, "colours": colours, "highlights": highlights}, strict
    )
    # Escaped text holds no tag, so any style sheet here was written in the user's template.
    styles = re.findall(r"(?s)<style>(.*?)</style>", main)
    title = f"{view.headline} · {view.topic.title}"
    return render("page.html.j2", title=title, main=Markup(main), styles=styles)


def report_through(view: ReportView, name: str, templates: Mapping[str, str]) -> str:
    """The report through a template that is not the run's own. Its failure is an error."""
    view.plan = replace(view.plan, report_template=name, templates=templates)
    write = report_html if custom.form_of(name, templates) is custom.HTML else report_markdown
    return write(view, strict=True)


def transcript_markdown(view: ReportView) -> str:
    return render("transcript.md.j2", view=view, entries=entries(view.state)).strip("\n") + "\n"


def _report(view: ReportView, form: custom.Form, extras: dict[str, object], strict: bool) -> str:
    """Render the user's template if it is for this form and works, or else the standard report."""
    variables, name = {"view": view, "warnings": view.warnings, **extras}, view.plan.report_template
    template = f"report.{form.suffix}.j2"
    if name and custom.form_of(name, view.plan.templates) is form:
        standard = render_blocks(template, **variables)
        try:
            text = custom.fill(name, view, form, standard, variables).strip("\n")
        except CouncilError as error:
            if strict:
                raise
            failure = Notice("This is the standard report", f"The run is safe, but {error.message}")
            return render(template, **variables | {"warnings": [*view.warnings, failure]})
        if view.complete or (
            text.startswith(standard["heading"].strip()) and standard["warnings"].strip() in text
        ):
            return text
        return f"{form.partial.format(form.inline(view.warnings[0].body))}\n\n{text}"
    return render(template, **variables)
