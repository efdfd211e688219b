"""An eval's HTML page, from the template report/templates/eval.html.j2."""

from typing import Any

from council_flow.batch import Json
from council_flow.evaluation import summary
from council_flow.evaluation.plots import accuracy_plot, difference_plot
from council_flow.report.render import render


def eval_page(report: Json) -> str:
    variables: dict[str, Any] = {"title": summary.heading(report), "conclusions": summary.conclusions(report)}
    if report["marked"]:
        variables |= {
            "accuracy": accuracy_plot(report),
            "accuracy_rows": summary.accuracy_rows(report),
            "difference": difference_plot(report),
            "difference_rows": summary.difference_rows(report),
            "method": summary.METHOD,
        }
    return render("eval.html.j2", marked=report["marked"], **variables)
