"""Running some arms on each case, and then having a grader grade their answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from council_flow.batch.cases import Case, CaseProblems, Cases
from council_flow.batch.choices import Choices
from council_flow.batch.driver import Driver
from council_flow.batch.folder import state_of
from council_flow.batch.jobs import Job, Work
from council_flow.batch.preflight import AT_REST, at_rest
from council_flow.batch.results import Json, Summary
from council_flow.batch.tries import as_one_run, best_try, current_try, tries_of
from council_flow.cost.estimate import estimate, priced
from council_flow.errors import UsageError
from council_flow.evaluation.arms import COUNCIL, SEAT
from council_flow.evaluation.comparison import Cost, cost_of
from council_flow.evaluation.graders import ArmAnswer, Grader
from council_flow.evaluation.marking import chair_was_unreadable, why_no_answer
from council_flow.evaluation.model_graders import (
    GRADING,
    ModelGrader,
    PairwiseGrader,
    RubricGrader,
    rubric_of,
)
from council_flow.evaluation.open_arms import own_answers
from council_flow.evaluation.scores import Scored
from council_flow.evaluation.written import ends_on_a_synthesis, written_answer
from council_flow.journal.state import State
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import Plan
from council_flow.plan.steps import Turn
from council_flow.prompting.dry_run import planned_prompts
from council_flow.prompting.render import BYTES_PER_TOKEN, RenderedPrompt
from council_flow.record import Record, as_dict
from council_flow.runner.schedule import run_status
from council_flow.text import count


class GradedCase(Record):
    """A case whose arms and grades have all gone as far as they can."""

    case: Case
    status: str
    arms: Mapping[str, Scored]
    reports: Mapping[str, str]
    """By arm, the page of its run, from the batch's folder."""

    def to_json(self) -> Json:
        """Build the case's line of the results file."""
        arms = {arm: scored.to_json() for arm, scored in self.arms.items()}
        return {"id": self.case.id, "status": self.status, "arms": arms}


def model_grader_for(work: Work, cases: Cases, name: str, against: str | None = None) -> Grader:
    """Choose how the model `name` grades: by `rubric` or `expect` if the cases have those, else in pairs.

    `against` is as for `PairwiseGrader`. Raise `UsageError` if only some of the cases have either.
    """
    if not any(map(rubric_of, cases.cases)):
        return PairwiseGrader(work, name, against)
    problems = CaseProblems(cases.path)
    for case in cases.cases:
        with problems.at(case.line):
            if not rubric_of(case):
                raise UsageError(
                    "the case has no rubric or expect, and others do", "give it one, or measure it separately"
                )
    problems.raise_any(len(cases.cases))
    return RubricGrader(work, name)


class _AnswerLocation(NamedTuple):
    """Where an arm's answer is, or will be."""

    job: Job
    state: State | None
    turn: Turn | None = None
    """The turn in which a seat gives it. `None` for the run's final answer."""


class Graded(Work):
    """An eval's work with a grader: each case is first answered in every arm, and the answers then graded.

    `arms` makes the runs that answer, and `read` takes the text to be graded from one of them.
    """

    def __init__(self, arms: Work, grader: Grader, read: Callable[[State], ArmAnswer] = written_answer):
        super().__init__(arms.spec, arms.plan_options, arms.setup, arms.folder, arms.context)
        self._arms, self.grader, self._read = arms, grader, read
        self._answering: set[str] = set()
        """The ids of the models that give answers, as the check of the cases found them."""

    def plan(self, case: Case) -> Plan:
        return self._arms.plan(case)

    def choices(self, case: Case, job: Job) -> Choices:
        """Collect what the user chose for an arm. A grader's run is named by all that it depends on."""
        return {"options": [], "inputs": {}} if job.arm == GRADING else self._arms.choices(case, job)

    def jobs(self, case: Case) -> Iterator[Job]:
        """Yield the arms' runs, and then the grader's runs on the answers that those have stored."""
        jobs = []
        for job in self._arms.jobs(case):
            jobs.append(job)
            yield job
        answers = {arm: self._answer(source) for arm, source in _sources(jobs).items()}
        yield from filter(_fits, self.grader.jobs(case, jobs[0].plan, answers))

    def foreseen_jobs(self, case: Case) -> Iterator[Job]:
        """Yield the same runs, with a placeholder of the expected length for each answer still to come."""
        jobs = list(self._arms.foreseen_jobs(case))
        yield from jobs
        will_call = {}
        for job in jobs:
            self._answering.update(model.id for model in job.plan.models)
            state = current_try(job, tries_of(job.run_dir))[1]
            will_call[job.arm] = state is None or not at_rest(state)
        answers, unwritten = {}, {}
        prompts: dict[str, list[RenderedPrompt]] = {}
        for arm, source in _sources(jobs).items():
            answers[arm] = self._answer(source)
            job = source.job
            # A retry keeps a seat's own answer, but may write the final one anew.
            if will_call[job.arm] and (source.turn is None or answers[arm].text is None):
                if job.arm not in prompts:
                    prompts[job.arm] = [ahead.prompt for ahead in planned_prompts(Discussion(job.plan), {})]
                prompt = _prompt_of_answer(prompts[job.arm], source)
                placeholder = f"[[{arm}]]".ljust(prompt.output_to_fit * BYTES_PER_TOKEN, ".")
                answers[arm] = ArmAnswer(placeholder)
                # A worst case takes each byte of a prompt for a token.
                unwritten[placeholder] = max(prompt.output_limit - len(placeholder), 0)
        gradings = self.grader.jobs(case, jobs[0].plan, answers)
        # A window that is too small for answers of the expected length is refused before they are bought.
        if any(answer.text not in (None, *unwritten) for answer in answers.values()):
            gradings = filter(_fits, gradings)
        for job in gradings:
            shown = [*job.plan.inputs.values(), *(document.text for document in job.plan.context)]
            more = [tokens for text, tokens in unwritten.items() if any(text in part for part in shown)]
            yield replace(job, unwritten_tokens=sum(more))

    def warnings(self) -> list[str]:
        """Say so if the grader's model also gives answers. Call this once the cases have been checked."""
        if not isinstance(self.grader, ModelGrader):
            return []
        grader = self.grader.model.id
        if _bare_name(grader) not in map(_bare_name, self._answering):
            return []
        return [
            f"The grader, {grader}, also sits on the council, and models tend to favour their own answers. "
            "Grade with another model to be sure."
        ]

    def results(self, cases: Sequence[Case], driver: Driver) -> tuple[Json, list[GradedCase]]:
        """Return the batch's summary with what the grading cost, and the cases that have ended."""
        summary, graded, grading_cost = Summary(self, driver), [], Cost()
        too_long, has_synthesis = 0, False
        for case in cases:
            try:
                jobs = list(self._arms.jobs(case))
            except UsageError:  # Its context file went away meanwhile. The next command names the line.
                summary.add(case, ["failed"], [])
                continue
            sources = _sources(jobs)
            answers = {arm: self._answer(source) for arm, source in sources.items()}
            # The grades of an earlier rubric or grader were paid for too.
            gradings = {path: state_of(path) for path in self.folder.case_dir(case.id).glob(f"{GRADING}-*")}
            wanted = list(self.grader.jobs(case, jobs[0].plan, answers))
            needed = [gradings.get(job.run_dir) for job in wanted if _fits(job)]
            too_long += len(needed) < len(wanted)
            has_synthesis |= any(ends_on_a_synthesis(job.plan) for job in jobs)
            for state in filter(None, needed):
                grading_cost += cost_of(state, state.plan.turns)
            runs = [sources[job.arm].state for job in jobs]
            statuses = [run_status(state).status if state else "ready" for state in (*runs, *needed)]
            tries = [tries_of(job.run_dir) for job in jobs]
            every_try = [state for arm_tries in tries for state in arm_tries.values()]
            status = summary.add(case, statuses, [*every_try, *gradings.values()])
            if case.id in driver.pending and not set(statuses) <= {*AT_REST, "failed"}:
                continue
            grades = self.grader.grades(case, jobs[0].plan, answers)
            arms = {}
            for arm, source in sources.items():
                answer = replace(answers[arm], cost=_cost_alone(source, runs))
                arms[arm] = Scored.of(answer, grades[arm], _model_of(source))
            reports = {}
            for job, arm_tries in zip(jobs, tries, strict=True):
                if arm_tries:
                    page = best_try(arm_tries) / "report.html"
                    reports[job.arm] = page.relative_to(self.folder.path).as_posix()
            graded.append(GradedCase(case, status, arms, reports))
        model = self.grader.model.id if isinstance(self.grader, ModelGrader) else None
        grading = {"method": self.grader.method, "model": model, "synthesis": has_synthesis}
        warnings = self.warnings()
        if too_long:
            warnings.append(
                f"In {count(too_long, 'case')}, an answer does not fit the window of {model}, and has no "
                "grade. Choose a grader with a larger window: the answers are not bought again."
            )
        return {**summary.to_dict(), "grading": grading | as_dict(grading_cost), "warnings": warnings}, graded

    def _answer(self, source: _AnswerLocation) -> ArmAnswer:
        """Read an arm's answer from its run. A seat's ballot is its choice, followed by its reasons."""
        state, turn = source.state, source.turn
        if state is None:
            return ArmAnswer()
        if turn is None:
            answer = self._read(state)
            return replace(answer, forfeits=answer.text is None and chair_was_unreadable(state))
        message = state.messages.get(turn.id)
        if message is None:
            return ArmAnswer(failure=state.failed.get(turn.id) or why_no_answer(state))
        return ArmAnswer("\n\n".join(filter(None, (message.answer.choice, message.text))))


def _fits(grading: Job) -> bool:
    """Tell whether a grader's run has begun, or its prompts fit its window. No answer is cut to fit."""
    if grading.run_dir.exists():
        return True
    return not any(item.overflow for item in estimate(Discussion(priced(grading.plan)), {}).items)


def _sources(jobs: Sequence[Job]) -> dict[str, _AnswerLocation]:
    """Find each arm's answer: one for each job, and one more for each seat of the council."""
    sources = {}
    for job in jobs:
        tries = tries_of(job.run_dir)
        state = as_one_run(tries) if tries else None
        sources[job.arm] = _AnswerLocation(job, state)
        if job.arm == COUNCIL:
            for seat, turn in own_answers(state.plan if state else job.plan).items():
                sources[SEAT + seat] = _AnswerLocation(job, state, turn)
    return sources


def _prompt_of_answer(prompts: Sequence[RenderedPrompt], source: _AnswerLocation) -> RenderedPrompt:
    """Pick, from the dry run of a source's job, the prompt whose reply will be the answer."""
    rounds = [source.turn.step.round.id] if source.turn else source.job.plan.answer_rounds
    answering = [prompt for prompt in prompts if prompt.turn.step.round.id in rounds]
    own = [prompt for prompt in answering if source.turn and prompt.turn.id == source.turn.id]
    return (own or answering or prompts)[-1]


def _cost_alone(source: _AnswerLocation, runs: Sequence[State | None]) -> Cost:
    """Work out what an arm would cost by itself, with the replies that it took from the case's other runs.

    A seat's answer costs that turn and the seat's own research before it.
    """
    state, answering = source.state, source.turn
    if state is None:
        return Cost()
    turns = set(state.plan.turns)
    if answering:
        steps = {answering.step.id, *state.plan.ancestors(answering.step)}
        turns &= {f"{step}.{answering.persona}" for step in steps}
    cost = cost_of(state, turns)
    for turn, message in state.messages.items():
        if turn in turns and message.origin == "reused":
            payer = next(filter(partial(_bought, turn, message.key), filter(None, runs)), None)
            cost += cost_of(payer, {turn}) if payer else Cost()
    return cost


def _bought(turn: str, key: str, state: State) -> bool:
    """Tell whether a run paid for the reply to the request with that key."""
    message = state.messages.get(turn)
    return message is not None and message.key == key and message.origin != "reused"


def _model_of(source: _AnswerLocation) -> str | None:
    """Name the model of an arm that is one model's answer."""
    if source.turn:
        return source.turn.model.id
    turns = list(source.job.plan.turns.values())
    return turns[0].model.id if len(turns) == 1 else None


def _bare_name(model_id: str) -> str:
    """Strip a model's id of its provider and its maker, since several providers may serve one model."""
    return model_id.split(":", 1)[-1].rpartition("/")[2].casefold()
