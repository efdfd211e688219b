"""What every grader provides, and the one that needs no model: matching `expect`."""

from collections.abc import Iterator, Mapping
from typing import Protocol

from council_flow.batch.cases import Case
from council_flow.batch.jobs import Job
from council_flow.evaluation.comparison import Cost
from council_flow.evaluation.expect import expected, is_right
from council_flow.plan.records import Plan
from council_flow.record import Record
from council_flow.replies.outcome import NOTHING_COUNTED, Count


class ArmAnswer(Record):
    """One arm's answer to one case, before it is graded."""

    text: str | None = None
    """The answer, or the choice where the arm votes. `None` if it gave none."""
    failure: str | None = "it could not be run"
    """Why there is no text, if there is none."""
    cost: Cost = Cost()
    tie: bool = False
    counted: Count = NOTHING_COUNTED
    """The count that a choice came from."""
    plan: Plan | None = None
    """The plan of the run that made a choice, which may take another kind of ballot than the council's."""
    forfeits: bool = False
    """Whether it has no text because the chair's reply could not be read. It then gets the lowest grade."""


class Grade(Record):
    """What a grader made of one answer."""

    score: float | None = None
    """From 0 to 1. `None` if a call for the answer failed, or any part of the grade could not be read."""
    met: tuple[bool | None, ...] = ()
    """Under a rubric, whether it meets each criterion. `None` where that could not be read."""


Answers = Mapping[str, ArmAnswer]
"""The answers to one case, by arm."""


class Grader(Protocol):
    """A way of grading the answers to a case. `plan` is the council's plan for that case."""

    method: str
    """Its name in the results."""

    def jobs(self, case: Case, plan: Plan, answers: Answers) -> Iterator[Job]:
        """Yield the runs that the grades need."""

    def grades(self, case: Case, plan: Plan, answers: Answers) -> dict[str, Grade]:
        """Return each arm's grade, from what those runs have stored. This makes no call."""


class Matching:
    """Compares a choice with the case's `expect`, by the rules of the ballot."""

    method = "expect"

    def jobs(self, case: Case, plan: Plan, answers: Answers) -> Iterator[Job]:
        return iter(())

    def grades(self, case: Case, plan: Plan, answers: Answers) -> dict[str, Grade]:
        """Give 1 to a choice that matches, and 0 to any other."""
        expect = expected(case, plan)
        grades = dict.fromkeys(answers, Grade())
        for arm, answer in answers.items():
            if answer.text is not None:
                right = is_right(answer.text, answer.counted, expect, plan, answer.plan or plan)
                grades[arm] = Grade(float(right))
            elif answer.forfeits:
                grades[arm] = Grade(0.0)
        return grades
