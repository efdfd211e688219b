"""An eval's HTML page."""

from council_flow.evaluation import summary
from council_flow.evaluation.plots import accuracy_plot, difference_plot
from council_flow.evaluation.summary import Json
from council_flow.report.page import Content, Html, page, table, tag


def eval_page(report: Json) -> str:
    heading = summary.heading(report)
    conclusions = tag("div.card", tag("ul.notes", (tag("li", line) for line in summary.conclusions(report))))
    parts = [_part("What the cases show", conclusions)]
    if report["marked"]:
        parts += [
            _part("Accuracy against cost", accuracy_plot(report), _table(summary.accuracy_rows(report), 1)),
            _part(
                "The council against each arm",
                difference_plot(report),
                _table(summary.difference_rows(report), 2),
            ),
            tag("p.small", summary.METHOD),
        ]
    return page(heading, tag("main", tag("p.eyebrow", "council eval"), tag("h1", heading, dir="auto"), parts))


def _part(title: str, *content: Content) -> Html:
    return tag("section.part", tag("h2", title), content)


def _table(rows: list[list[str]], words: int) -> Html:
    head, *body = rows
    return tag("div.card", table(head[0], head, body, numbers=len(head) - words))
