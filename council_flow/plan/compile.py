"""Compiling a spec, a topic and the plan options to a plan."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from council_flow import env_file
from council_flow.errors import UsageError, option_name
from council_flow.plan.assign_models import ModelAssignment
from council_flow.plan.change import (
    change_since,
    change_without_private,
    piped_change,
    reads_changes,
    splits_changes,
    touched_among,
    without_ignored,
)
from council_flow.plan.change_models import with_limits
from council_flow.plan.change_parts import with_parts
from council_flow.plan.chat import read_history
from council_flow.plan.discussion import Discussion
from council_flow.plan.expand import with_steps
from council_flow.plan.inner import seat_councils, takes_options, votes_on_options
from council_flow.plan.inner_plan import plan_of
from council_flow.plan.material import (
    as_list,
    private_names,
    reach_of,
    read_context,
    without_swept_up_private,
)
from council_flow.plan.memory import remembering
from council_flow.plan.output import CHECKER, JUDGE
from council_flow.plan.overrides import (
    checked_language,
    checked_options,
    input_values,
    with_criteria,
    with_inputs,
    with_passes,
    with_unset_inputs,
)
from council_flow.plan.pictures import without_surplus_pages
from council_flow.plan.records import NO_TOPIC, Plan
from council_flow.plan.repository_rules import rules_version, with_rules
from council_flow.plan.research import with_research
from council_flow.plan.seating import choose_personas, council_size, with_addons
from council_flow.plan.sittings import with_sittings
from council_flow.plan.steps import Step
from council_flow.project import StrPath, find_project
from council_flow.records.change import Change
from council_flow.records.conditions import ChoiceCondition
from council_flow.records.groups import Group
from council_flow.records.spec import Model, Round, Spec
from council_flow.sources.context import require_small
from council_flow.sources.diff_headers import touched_paths
from council_flow.sources.ignored import IgnoredPaths
from council_flow.sources.reach import Reach
from council_flow.spec.config import config_paths, load_config
from council_flow.spec.load import load_format, load_packs, load_schema
from council_flow.spec.stores import Revision
from council_flow.text import require_encoding, require_text


def compile_spec(
    spec: Spec,
    topic: str | Change | None,
    *,
    base: str | None = None,
    ignore: str | Sequence[str] = (),
    previous: StrPath | None = None,
    dismiss: str | Sequence[str] = (),
    model: str | Sequence[str] = (),
    context: str | None = None,
    context_file: StrPath | Sequence[StrPath] = (),
    library: StrPath | Sequence[StrPath] = (),
    encoding: str | None = None,
    web: bool = False,
    tool: str | Sequence[str] = (),
    option: Sequence[str] = (),
    pack: str | None = None,
    size: int | None = None,
    addon: str | Sequence[str] = (),
    set: Mapping[str, str] | None = None,
    rounds: int | None = None,
    criterion: Mapping[str, float | str] | None = None,
    language: str | None = None,
    synthesis: str | None = None,
    schema: StrPath | Mapping[str, Any] | None = None,
    check: bool = False,
    original_ask: str | None = None,
    history: Sequence[Mapping[str, Any]] = (),
    seed: int | None = None,
    max_output_tokens: int | None = None,
    reasoning: str | None = None,
    max_usd: float | None = None,
    max_calls: int | None = None,
    cwd: StrPath | None = None,
    withhold: Sequence[StrPath] = (),
    tracked: bool = False,
) -> Plan:
    """Seat the council and lay out its turns. Needs no key, and no network unless the context names a URL.

    Its keywords are named after the flags of `council run`, and a repeatable flag takes a list.

    Args:
        spec: The council, as `load_spec` returns it. Give both the same `base` and `encoding`.
        topic: The question. With `None` and no `base`, the plan is for reading only. It may also be the
            `change` of an earlier plan.
        base: A git revision. The change since then is the topic, and the project's settings are read from it.
        previous: An earlier review of the same branch, as its directory or its result.json.
        context: Context given as text.
        schema: A JSON Schema, as a mapping or a path. The chair ends by giving the answer in that shape.
        history: The chat that led up to the topic, oldest first, as mappings with `role` and `content`.
            That is a text, or a list of OpenAI's `text` and `image_url` parts. A picture is a `data:` URL.
        max_usd, max_calls: The caps on a run of this plan.
        cwd: The project. The default is the enclosing git repository, else the current folder.
        withhold: Files that no folder, glob or lookup may reach.
        tracked: Whether folders, globs and lookups reach only the files that git tracks.

    Example:
        plan = compile_spec(load_spec("quick"), "Should we raise prices?", option=["yes", "no"])
    """
    encoding = require_encoding(encoding)
    change = None
    if isinstance(topic, Change):
        change, topic = topic, topic.text
    if topic is not None:
        require_text(topic, "the topic")
        if change is None:  # Searching a huge topic for a diff would take seconds before it was refused.
            require_small((), [topic])
    project = find_project(cwd)
    config = load_config(project, None if base is None else Revision(base, project))
    globs = [ignore] if isinstance(ignore, str) else list(ignore)
    ignored = IgnoredPaths([*config.review_ignore, *globs])
    read_from = {*spec.read_from}
    if base is None:
        read_from.update(config_paths("project", project))
        change = change and without_ignored(change, ignored, project)
    else:
        change = change_since(base, topic, project, ignored)
        topic = change.text
        spec, tracked = replace(spec, library=(*spec.library, ".")), True
    env_file.load_env_file(config.env_file)
    models = ModelAssignment(spec, [model] if isinstance(model, str) else model, config)

    # Seat the council.
    packs = spec.packs
    if pack == "auto":
        packs = "auto"
    elif pack is not None:
        packs = load_packs(pack, cwd=cwd, spec=spec, encoding=encoding, base=base, read_from=read_from)
    size = council_size(spec, models, size, packs)
    personas, pack_name, pack_reason = choose_personas(spec, packs, size, topic)
    seats = models.seats(with_addons(spec, personas, [addon] if isinstance(addon, str) else addon))
    seat_ids = [seat.id for seat in seats]

    if synthesis and not spec.output.chair:
        raise UsageError(
            f"{spec.name} {_why_no_synthesis(spec)}, so it writes no synthesis",
            f"drop {option_name('synthesis')}",
        )
    options = checked_options(option) if option else spec.options
    if not options and any(map(votes_on_options, spec.rounds)):
        raise UsageError(
            "a round votes, but there are no options", f"give {option_name('option')} at least twice"
        )
    if options == "auto" and not takes_options(spec):
        options = ()
    aliases, councils = models.aliases, []
    for council, own_aliases in seat_councils(
        spec, models, topic, has_options=bool(options), keeps_language=bool(language)
    ):
        councils.append(council)
        aliases |= own_aliases
    all_seats = [*seats, *(seat for council in councils for seat in council.seats)]

    # Read the change, if the topic is one, and note which of the council's own files it touches.
    reach = reach_of(cwd, withhold, tracked)
    private = private_names(all_seats)
    if change:
        change = change_without_private(change, private)
    elif topic:
        change = piped_change(spec, topic, project, private, ignored)
        if globs and not (change or touched_paths(topic)):
            raise UsageError(
                f"the topic is not a change, so {option_name('ignore')} would do nothing",
                f"pipe in git diff, or use {option_name('base')}",
            )
    output_format = spec.output.format
    if synthesis:
        output_format = load_format(synthesis, cwd=cwd, base=base, read_from=read_from)
    answer_schema = None if schema is None else load_schema(schema, cwd=cwd, read_from=read_from)
    read_from.update(path.absolute() for path in env_file.loaded_from.values())
    # A change to a private file is withheld, which shuts a gate by itself.
    read_from -= {project / document.path for seat in all_seats for document in seat.persona.context}
    given_context = read_context(context, context_file, reach, encoding)
    # The diff may also come as context, with a question for the topic. A folder's patches are no such diff.
    given_texts = [topic or "", *(document.text for document in given_context if not document.among)]
    touched = touched_among(read_from, "\n".join(given_texts), change, project)

    # An earlier review counts only if it was made with all of these as they are now.
    settings: list[Any] = [dict(set or {}), rounds, reasoning, bool(spec.library or library), web, tool]
    settings += [document.text for document in given_context]
    if base is not None and reads_changes(spec):
        settings.append(rules_version(base, project))
    fingerprints = [dismiss] if isinstance(dismiss, str) else dismiss
    change, memory = remembering(
        change, spec, all_seats, settings, original_ask or "", previous, fingerprints
    )

    text = change.text if change else topic or NO_TOPIC
    if seed is None:  # A rerun on the same topic then makes the same requests, and can reuse them.
        seed = int.from_bytes(hashlib.sha256(text.strip().encode()).digest()[:4])
    language = checked_language(language) if language else spec.language or config.language
    given_inputs = set or {}
    if topic is None:
        given_inputs = with_unset_inputs(spec, given_inputs)
    inputs = input_values(spec, given_inputs)
    spec = with_passes(spec, rounds)
    planned_rounds = [with_inputs(round_, inputs) for round_ in with_criteria(spec, spec.rounds, criterion)]
    plan = Plan(
        **replace(spec, budget=spec.budget.lowest(config.budget), language=language).settings(),
        name=spec.name,
        sha256=spec.sha256,
        topic=text,
        original_ask=require_text(original_ask, option_name("original_ask")) if original_ask else "",
        context=(*spec.context, *given_context),
        inputs=inputs,
        options=options,
        pack=pack_name,
        pack_reason=pack_reason,
        seats=seats,
        unrolled=(),
        chair=models.chair(),
        assessors=_assessors(spec, models, check, seat_ids),
        answer_rounds=spec.output.answer,
        schema=answer_schema,
        history=read_history(history),
        format=output_format,
        report_template=spec.output.template,
        min_score=spec.output.min_score,
        chair_prompt=spec.output.prompt if spec.output.chair else None,
        aliases=aliases,
        councils=tuple(councils),
        templates=spec.templates,
        seed=seed,
        project=str(project),
        withheld=tuple(private),
        change=change,
        memory=memory,
        touched_by_change=touched,
    ).capped(max_usd, max_calls)
    # A map goes through the documents that are left.
    plan = without_surplus_pages(without_swept_up_private(plan, reach))
    if base is not None and reads_changes(spec) and all(group.over != "context" for group in spec.groups):
        plan = with_rules(plan, base, [*reach.withheld, *private], encoding)
    if splits_changes(spec):
        require_small(plan.material, [])
        plan = with_parts(plan)
    plan = with_sittings(with_steps(plan, planned_rounds, spec.groups))
    for entry_id in ("", *plan.sitting):
        _require_one_answerer(plan_of(plan, entry_id))
        _require_named_options(plan_of(plan, entry_id))

    tools = [tool] if isinstance(tool, str) else tool
    lookups_reach = Reach(project, tracked=tracked, withheld=[*reach.withheld, *private])
    plan = with_research(plan, spec, as_list(library), tools, lookups_reach, web=web)
    if plan.library:  # Only a library is read later.
        plan = replace(plan, encoding=encoding)
    require_small(plan.material, ["" if change else plan.topic, plan.original_ask, *plan.all_inputs.values()])
    return with_limits(plan, max_output_tokens, reasoning)


def _assessors(
    spec: Spec, models: ModelAssignment, check: bool, seats: Sequence[str]
) -> dict[str, tuple[Model, ...]]:
    """Map the judge and the checker, if `output:` or `--check` asks for them, to their models.

    The checker has the chair's models by default. Refuses a checker with no synthesis to check, and an
    assessor whose id is already in use.
    """
    assessors = {}
    if spec.output.judge:
        if JUDGE in seats:
            raise UsageError(
                f"{spec.name} sets output.judge, so no seat can be `judge`",
                f"use another {option_name('pack')}",
            )
        assessors[JUDGE] = models.chain(spec.output.judge)
    if spec.output.checker or check:
        if not spec.output.chair:
            raise UsageError(
                f"{spec.name} {_why_no_synthesis(spec)}, so there is no synthesis to check",
                f"drop {option_name('check')}",
            )
        if CHECKER in (*seats, *(round_.id for round_ in spec.rounds)):
            raise UsageError(
                "with a checker, no seat or round can have the id `checker`", "give it another id"
            )
        assessors[CHECKER] = models.chain(spec.output.checker) if spec.output.checker else models.chair()
    return assessors


def _why_no_synthesis(spec: Spec) -> str:
    """Word why a council writes no synthesis, to follow its name in an error."""
    return "ends on an answer" if spec.output.answer else "has no chair"


def _require_one_answerer(plan: Plan) -> None:
    """Refuse a plan in which a round that gives the answer has come to have several speakers."""
    for round_id in plan.answer_rounds:
        speakers = plan.passes[round_id][0].speakers
        if len(speakers) > 1:
            raise UsageError(
                f"the round {round_id!r} gives the answer, but has {len(speakers)} speakers",
                "name one under its `speakers`, such as `[chair]`",
            )


def _require_named_options(plan: Plan) -> None:
    """Refuse a plan in which `--option` has left a `when` or an `until` naming no option of its vote."""
    discussion = Discussion(plan)

    def require(owner: Round | Group, key: str, step: Step) -> None:
        """Check an `until` against the ballot of `step`, or a `when` against the ballots before it."""
        condition = owner.when if key == "when" else owner.until
        if not isinstance(condition, ChoiceCondition):
            return
        tested = [step] if key == "until" else plan.in_order(plan.ancestors(step))
        offered = [discussion.options_in(vote) for vote in tested if vote.kind.needs_options]
        if all(condition.not_among(options) for options in offered):
            raise UsageError(
                f"the round {owner.id!r} runs {key} {condition}, but the vote has no such option",
                f"include {', '.join(condition.options)} with {option_name('option')}",
            )

    for step in plan.rounds:
        if step.number == 1:
            require(step.round, "when", step)
            require(step.round, "until", step)
        for place in step.within:
            require(place.group, "when", replace(step, after=place.after))
            if place.group.ballot == step.round.id:
                require(place.group, "until", step)
