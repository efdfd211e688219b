"""The graders that ask a model: one against a rubric, and one between two answers.

Each answer, or pair, is graded in a run of its own, which is named by a digest of what the grader is shown.
So no grade is bought twice, arms that give the same answer share one, and the run cannot know its arm.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from council_flow.batch.cases import Case
from council_flow.batch.choices import settings_that_answer
from council_flow.batch.folder import state_of
from council_flow.batch.jobs import Job, Work
from council_flow.batch.rubrics import RubricCriterion
from council_flow.errors import UsageError, option_name
from council_flow.evaluation.graders import Answers, Grade
from council_flow.model_ids import HOST
from council_flow.plan.assign_models import ModelAssignment
from council_flow.plan.compile import compile_spec
from council_flow.plan.expand import unroll
from council_flow.plan.records import Plan
from council_flow.project import find_project
from council_flow.records.fences import fence
from council_flow.records.spec import Document, Model, Round
from council_flow.resources import builtin_path
from council_flow.secrets import redact
from council_flow.spec.config import load_config
from council_flow.spec.load import load_spec

GRADING = "grading"
"""The `arm` of a grader's jobs, which also begins the names of their folders."""
CRITERIA_PER_CALL = 5


def model_named(work: Work, name: str, option: str) -> Model:
    """Look up the id or the alias that an option such as `grader` gives. Raise `UsageError` for the host.

    The model has no fallbacks, since their work would be put down to it.
    """
    config = load_config(find_project(work.plan_options.cwd))
    spec = replace(work.spec, local=work.folder.local)
    model = ModelAssignment(spec, work.plan_options.model, config).chain(name)[0]
    if model.id == HOST:
        raise UsageError(
            f"{option_name(option)} {name} is no model", "give a model's id, or an alias from your settings"
        )
    return replace(model, fallback=())


class ModelGrader:
    """What both graders share: the model, and the runs in which it is asked."""

    def __init__(self, work: Work, name: str) -> None:
        """Prepare to ask the model with that id or alias, with the folder and permissions of `work`."""
        self._work, self._name = work, name
        spec = load_spec(builtin_path("specs", "graders", "grader.yaml"))
        self._rounds = {round_.id: replace(round_, after=(), sees=()) for round_ in spec.rounds}
        self._plan = compile_spec(spec, None, model=HOST, cwd=work.plan_options.cwd)
        self._system = builtin_path("specs", "graders", "system.j2").read_text(encoding="utf-8")

    @cached_property
    def model(self) -> Model:
        """Return the grader's model. Read it only once the folder is open, which fixes what `local` means."""
        # A session that went on from one call to the next would remember the other order of a pair.
        return replace(model_named(self._work, self._name, "grader"), session="fresh")

    def _job(
        self,
        case: Case,
        plan: Plan,
        graded: object,
        asks: Mapping[Round, str],
        shown: Sequence[Document] = (),
    ) -> Job:
        """Build a run with a call for each round in `asks`, which maps it to the input that it reads.

        `graded` is the answers and the criteria, as JSON values. `shown` follows the case's own context.
        """
        seat = replace(self._plan.seats[0], models=(self.model,))
        templates = {round_.prompt: self._plan.templates[round_.prompt] for round_ in asks}
        grading = replace(
            self._plan,
            topic=plan.topic,
            original_ask=plan.original_ask,
            context=(*plan.context, *shown),
            inputs={round_.id: text for round_, text in asks.items()},
            seats=(seat,),
            unrolled=unroll(list(asks), [seat.id]),
            templates={**templates, "system": self._system, "repair": self._plan.templates["repair"]},
        )
        # The prompt's wording is left out, so that an upgrade buys nothing again.
        material = [document.digest or document.text for document in plan.context]
        named_by = [settings_that_answer(self.model), case.topic, material, graded]
        digest = hashlib.sha256(json.dumps(named_by, sort_keys=True).encode()).hexdigest()[:16]
        run_dir = self._work.folder.case_dir(case.id) / f"{GRADING}-{digest}"
        return Job(run_dir, grading, self._work.setup, GRADING)


def _replies(job: Job) -> dict[str, Any]:
    """Read the JSON replies that a grader's run has accepted so far, by the id of their round."""
    state = state_of(job.run_dir)
    messages = state.messages.values() if state else ()
    return {message.round: json.loads(message.text) for message in messages}


def _rulings(job: Job) -> dict[str, bool | None]:
    """Read whether each criterion is met, by its id, from the replies that a run has accepted so far.

    It is `None` for one that its reply left out, or graded both ways.
    """
    rulings = {}
    for round_id, reply in _replies(job).items():
        for line in job.plan.inputs[round_id].splitlines():
            id_ = line.partition(" ")[0]
            said = {grade["met"] for grade in reply["grades"] if grade["criterion"] == id_}
            rulings[id_] = said.pop() if len(said) == 1 else None
    return rulings


def _texts(answers: Answers) -> dict[str, str]:
    """Return the answers as the grader reads them, by arm, leaving out the arms that gave none.

    The grader may be at another provider than the arm, so whatever looks like a credential is masked.
    """
    return {arm: redact(answer.text.strip()) for arm, answer in answers.items() if answer.text is not None}


def rubric_of(case: Case) -> tuple[RubricCriterion, ...]:
    """Return a case's rubric or, if it has only `expect`, the one criterion of agreeing with that."""
    if case.rubric or not case.expect:
        return case.rubric
    right = ", or else: ".join(" ".join(answer.split()) for answer in case.answers)
    return (RubricCriterion(f"Gives this as its answer, in any words, and does not contradict it: {right}"),)


def criterion_ids(rubric: Sequence[RubricCriterion]) -> list[str]:
    """List the ids under which the grader gets a rubric's criteria: `C001`, `C002` and so on."""
    return [f"C{number:03}" for number in range(1, len(rubric) + 1)]


def rubric_score(rubric: Sequence[RubricCriterion], met: Sequence[bool | None]) -> float | None:
    """Divide the weight met by the positive weight, stopping at 0. Return `None` if any grade is missing."""
    if None in met:
        return None
    weight_met = sum(criterion.weight for criterion, is_met in zip(rubric, met, strict=True) if is_met)
    return max(weight_met, 0.0) / sum(criterion.weight for criterion in rubric if criterion.weight > 0)


class RubricGrader(ModelGrader):
    """Asks whether an answer meets each criterion of the case's rubric, a few criteria a call."""

    method = "rubric"

    def jobs(self, case: Case, plan: Plan, answers: Answers) -> Iterator[Job]:
        """Yield the runs that grade each different answer."""
        for text in dict.fromkeys(_texts(answers).values()):
            yield from self._gradings_of(case, plan, text)

    def grades(self, case: Case, plan: Plan, answers: Answers) -> dict[str, Grade]:
        """Score each answer by the criteria that it meets."""
        rubric = rubric_of(case)

        @cache
        def grade_of(text: str) -> Grade:
            rulings: dict[str, bool | None] = {}
            for job in self._gradings_of(case, plan, text):
                rulings |= _rulings(job)
            met = tuple(map(rulings.get, criterion_ids(rubric)))
            return Grade(rubric_score(rubric, met), met)

        graded = {arm: grade_of(text) for arm, text in _texts(answers).items()}
        forfeited = {arm: Grade(0.0) for arm, answer in answers.items() if answer.forfeits}
        return dict.fromkeys(answers, Grade()) | graded | forfeited

    def _gradings_of(self, case: Case, plan: Plan, text: str) -> Iterator[Job]:
        """Yield the run that grades one answer, and one for each criterion that its replies left open."""
        rubric = rubric_of(case)
        criteria = dict(zip(criterion_ids(rubric), (criterion.text for criterion in rubric), strict=True))
        first = self._grading_of(case, plan, text, criteria)
        yield first
        # No schema that a provider's strict mode takes can forbid a reply to grade one criterion twice in
        # place of another. A call about a single criterion cannot do that.
        left_open = [id_ for id_, is_met in _rulings(first).items() if is_met is None]
        for id_ in left_open:
            yield self._grading_of(case, plan, text, {id_: criteria[id_]})

    def _grading_of(self, case: Case, plan: Plan, text: str, criteria: Mapping[str, str]) -> Job:
        """Build a run that grades an answer against criteria, given by id. It is not told the weights."""
        all_ids = list(criteria)
        asks = {}
        for start in range(0, len(all_ids), CRITERIA_PER_CALL):
            ids = all_ids[start : start + CRITERIA_PER_CALL]
            asks[self._round_for(ids)] = "\n".join(f"{id_} {criteria[id_]}" for id_ in ids)
        return self._job(case, plan, [criteria, text], asks, [Document("answer", text)])

    def _round_for(self, ids: Sequence[str]) -> Round:
        """Copy the round `criteria`, with a schema that asks for as many grades as there are ids."""
        round_ = self._rounds["criteria"]
        schema = json.loads(json.dumps(round_.schema))
        grades = schema["properties"]["grades"]
        grades["items"]["properties"]["criterion"]["enum"] = list(ids)
        grades["minItems"] = grades["maxItems"] = len(ids)
        return replace(round_, id=f"from-{ids[0].lower()}", title=f"Criteria from {ids[0]}", schema=schema)


class PairwiseGrader(ModelGrader):
    """Asks which of two answers is better, in both orders. If the order decides, the two are tied."""

    method = "pairwise"

    def __init__(self, work: Work, name: str, against: str | None = None) -> None:
        """Prepare to compare each arm with the arm `against` or, without one, with every other arm."""
        super().__init__(work, name)
        self._against = against

    def jobs(self, case: Case, plan: Plan, answers: Answers) -> Iterator[Job]:
        """Yield a run for each pair of different answers that is to be compared."""
        texts = _texts(answers)
        pairs = [sorted({texts[one], texts[other]}) for one, other in self._pairs(list(texts))]
        for pair in dict.fromkeys(map(tuple, pairs)):
            if len(pair) == 2:
                yield self._comparison_of(case, plan, *pair)

    def grades(self, case: Case, plan: Plan, answers: Answers) -> dict[str, Grade]:
        """Score each arm by the mean of its comparisons: 1 for a win, a half for a tie and 0 for a loss.

        The arm `against` is the mark for the others, and so scores a half.
        """
        texts = _texts(answers)
        replied = {arm for arm, answer in answers.items() if arm in texts or answer.forfeits}
        shares: dict[str, list[float | None]] = {arm: [] for arm in answers}
        for one, other in self._pairs(list(answers)):
            share = None
            if one in texts and other in texts:
                share = self._share(case, plan, texts[one], texts[other])
            elif {one, other} <= replied:  # A forfeit loses to any answer, and ties with another forfeit.
                share = 0.5 + ((one in texts) - (other in texts)) / 2
            shares[one].append(share)
            shares[other].append(None if share is None else 1 - share)
        if self._against in replied:
            shares[self._against] = [0.5]
        grades = {}
        for arm, own in shares.items():
            read = [share for share in own if share is not None]
            grades[arm] = Grade(fmean(read)) if read and len(read) == len(own) else Grade()
        return grades

    def _pairs(self, arms: Sequence[str]) -> list[tuple[str, str]]:
        """List the pairs of arms that are compared."""
        return [pair for pair in combinations(arms, 2) if self._against is None or self._against in pair]

    def _share(self, case: Case, plan: Plan, text: str, other: str) -> float | None:
        """Return the share of the two orders in which `text` was preferred, or `None` if one is unread."""
        if text == other:
            return 0.5
        first, second = sorted((text, other))
        replies = _replies(self._comparison_of(case, plan, first, second))
        if len(replies) < 2:
            return None
        first_won: int = (replies["forward"]["better"] == "A") + (replies["reversed"]["better"] == "B")
        return first_won / 2 if text == first else 1 - first_won / 2

    def _comparison_of(self, case: Case, plan: Plan, first: str, second: str) -> Job:
        """Build the run that compares two answers. They come sorted, so their order says nothing of arms."""
        asks = {}
        for order, pair in (("forward", (first, second)), ("reversed", (second, first))):
            round_ = replace(self._rounds["pair"], id=order, title=f"The better answer, {order}")
            blocks = [fence("answer", pair[0], label="A"), fence("answer", pair[1], label="B")]
            asks[round_] = "\n\n".join(blocks)
        return self._job(case, plan, [first, second], asks)
