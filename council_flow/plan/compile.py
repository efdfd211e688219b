"""From a spec, a topic and the flags that shape a run, to a plan."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from council_flow import env_file, limits
from council_flow.errors import LimitError, UsageError
from council_flow.plan.assign_models import ModelAssignment
from council_flow.plan.change import change_since, change_without_private, piped_change, touched_among
from council_flow.plan.change_models import with_limits
from council_flow.plan.graph import unroll
from council_flow.plan.output import CHECKER, JUDGE
from council_flow.plan.records import Plan
from council_flow.plan.research import with_research
from council_flow.plan.routing import FALLBACK, route
from council_flow.plan.steps import Seat
from council_flow.project import StrPath, find_project, project_path
from council_flow.records.spec import Document, Model, Pack, Persona, Round, Spec
from council_flow.replies import kind_named
from council_flow.replies.base import Ballot
from council_flow.replies.fields import written_number
from council_flow.sources.context import read_named, require_small, without_private
from council_flow.sources.reach import Reach, also_named
from council_flow.spec.config import config_paths, load_config
from council_flow.spec.load import load_format, load_packs
from council_flow.spec.packs import builtin_pack, builtin_packs
from council_flow.spec.seats import seat, size_for_models, take
from council_flow.spec.stores import Revision
from council_flow.text import require_encoding, require_text

NO_TOPIC = "[[the topic]]"
_CHAT_ROLES = ("user", "assistant", "system")


def compile_spec(
    spec: Spec,
    topic: str | None,
    *,
    base: str | None = None,
    model: str | Sequence[str] = (),
    context: str | None = None,
    context_file: StrPath | Sequence[StrPath] = (),
    library: StrPath | Sequence[StrPath] = (),
    encoding: str | None = None,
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
    check: bool = False,
    original_ask: str | None = None,
    history: Sequence[Mapping[str, str]] = (),
    seed: int | None = None,
    max_output_tokens: int | None = None,
    reasoning: str | None = None,
    max_usd: float | None = None,
    max_calls: int | None = None,
    cwd: StrPath | None = None,
    withhold: Sequence[StrPath] = (),
    tracked: bool = False,
) -> Plan:
    """Seat the council and lay out its turns. Needs no key and no network.

    The options are the flags of `council run`; `context` is context given as text. With `topic=None` the
    plan is for reading only. No folder, glob or lookup reaches a file in `withhold` or, with `tracked`, one
    that git does not track. With `base`, the topic is the change since that revision, from which the
    project's settings are read. Give `load_spec` the same `base` and `encoding`. `history` is the chat that led up to the
    topic, oldest first, as mappings with `role` and `content`.
    """
    encoding = require_encoding(encoding)
    if topic is not None:
        require_text(topic, "the topic")
    project, change = find_project(cwd), None
    read_from = {*spec.read_from}
    if base is None:
        read_from.update(config_paths("project", project))
    else:
        change = change_since(base, topic, project)
        topic = change.text
        spec, tracked = replace(spec, library=(*spec.library, ".")), True
    config = load_config(project, None if base is None else Revision(base, project))
    env_file.load_env_file(config.env_file)
    models = ModelAssignment(spec, [model] if isinstance(model, str) else model, config)
    packs = (
        spec.packs
        if pack is None
        else "auto"
        if pack == "auto"
        else load_packs(pack, cwd=cwd, spec=spec, encoding=encoding, base=base, read_from=read_from)
    )
    personas, pack_name, pack_reason = _seating(spec, packs, _size(spec, models, size, packs), topic)
    seats = models.seats(_with_addons(spec, personas, [addon] if isinstance(addon, str) else addon))
    if synthesis and not spec.output.chair:
        raise UsageError(f"{spec.name} has no chair, so it writes no synthesis", "drop --synthesis")
    votes = any(kind_named(round_.ballot).needs_options for round_ in spec.rounds if round_.ballot)
    options = _options(option) if option else spec.options
    if votes and not options:
        raise UsageError("a round votes, but there are no options", "give --option at least twice")
    reach = reach_of(cwd, withhold, tracked)
    private = _private_names(seats)
    if change:
        change = change_without_private(change, private)
    elif topic:
        change = piped_change(spec, topic, project, private)
    output_format = spec.output.format
    if synthesis:
        output_format = load_format(synthesis, cwd=cwd, base=base, read_from=read_from)
    read_from.update(path.absolute() for path in env_file.loaded_from.values())
    # A change to a private file is withheld, which shuts a gate by itself.
    read_from -= {project / document.path for seat in seats for document in seat.persona.context}
    touched = touched_among(read_from, topic or "", change, project)
    text = change.text if change else topic or NO_TOPIC
    language = _language(language) if language else spec.language or config.language
    inputs = _inputs(spec, with_unset_inputs(spec, set or {}) if topic is None else set or {})
    shaped = _with_criteria(spec, _with_passes(spec, rounds), criterion)
    plan = Plan(
        **replace(spec, budget=spec.budget.lowest(config.budget), language=language).settings(),
        name=spec.name,
        sha256=spec.sha256,
        topic=text,
        original_ask=require_text(original_ask, "--original-ask") if original_ask else "",
        context=(*spec.context, *read_context(context, context_file, reach, encoding)),
        inputs=inputs,
        options=() if options == "auto" and not votes else options,
        pack=pack_name,
        pack_reason=pack_reason,
        seats=seats,
        unrolled=unroll([_with_inputs(each, inputs) for each in shaped], [each.id for each in seats]),
        chair=models.chair(),
        assessors=_assessors(spec, models, check, [seat.id for seat in seats]),
        answer_rounds=spec.output.answer,
        history=_history(history),
        format=output_format,
        report_template=spec.output.template,
        min_score=spec.output.min_score,
        chair_prompt=spec.output.prompt if spec.output.chair else None,
        aliases=models.aliases,
        templates=spec.templates,
        seed=int.from_bytes(hashlib.sha256(text.strip().encode()).digest()[:4]) if seed is None else seed,
        project=str(project),
        withheld=tuple(private),
        change=change,
        touched_by_change=touched,
    ).capped(max_usd, max_calls)
    _require_one_answerer(plan)
    tools = [tool] if isinstance(tool, str) else tool
    lookups_reach = Reach(project, tracked=tracked, withheld=[*reach.withheld, *private])
    plan = with_research(_kept_private(plan, reach), spec, _listed(library), tools, lookups_reach)
    if plan.library:  # Only a library is read later.
        plan = replace(plan, encoding=encoding)
    require_small(plan.material, ["" if change else plan.topic, plan.original_ask, *plan.inputs.values()])
    return with_limits(plan, max_output_tokens, reasoning)


def read_context(
    text: str | None, files: StrPath | Sequence[StrPath], reach: Reach, encoding: str | None = None
) -> tuple[Document, ...]:
    """The context that the user gave as text, and as files, folders, globs or addresses."""
    given = [Document("context", require_text(text, "the context"))] if text else []
    return (*given, *read_named(_listed(files), reach, require_encoding(encoding)))


def reach_of(cwd: StrPath | None, withhold: Sequence[StrPath], tracked: bool) -> Reach:
    """What the folders and globs of one run can reach."""
    project = find_project(cwd)
    paths = (project_path(Path(name).resolve(), project) for name in withhold)
    return Reach(project, tracked=tracked, withheld=list(filter(None, paths)))


def _listed(names: StrPath | Sequence[StrPath]) -> Sequence[StrPath]:
    return names if isinstance(names, Sequence) and not isinstance(names, str) else [names]


def _private_names(seats: Sequence[Seat]) -> list[str]:
    """List the files, folders and globs that the seats' private context names."""
    names = [document.found_by or document.path for seat in seats for document in seat.persona.context]
    return list(dict.fromkeys(filter(None, names)))


def _kept_private(plan: Plan, reach: Reach) -> Plan:
    """The plan without what its folders and globs swept up of a withheld file or a seat's private context."""
    if not any(document.among for document in plan.documents):
        return plan
    withheld = [Document("", "", path) for path in reach.withheld]

    def private(but: Seat | None = None) -> list[Document]:
        seats = (each for each in plan.seats if each is not but)
        held = [document for each in seats for document in each.persona.context]
        return [*withheld, *held, *also_named(held, plan.documents)]

    def narrowed(each: Seat) -> Seat:
        own = without_private(each.persona.context, private(but=each), shared=False)
        return replace(each, persona=replace(each.persona, context=own))

    shared = without_private(plan.context, private(), shared=True)
    return replace(plan, context=shared, seats=tuple(map(narrowed, plan.seats)))


def _assessors(
    spec: Spec, models: ModelAssignment, check: bool, seats: Sequence[str]
) -> dict[str, tuple[Model, ...]]:
    """Give the judge and the checker that `output:` or `--check` asks for their models."""
    assessors = {}
    if spec.output.judge:
        if JUDGE in seats:
            raise UsageError(
                f"{spec.name} sets output.judge, so no seat can be `judge`", "use another --pack"
            )
        assessors[JUDGE] = models.chain(spec.output.judge)
    if spec.output.checker or check:
        if not spec.output.chair:
            raise UsageError(f"{spec.name} has no chair, so there is no synthesis to check", "drop --check")
        if CHECKER in (*seats, *(round_.id for round_ in spec.rounds)):
            raise UsageError(
                "with a checker, no seat or round can have the id `checker`", "give it another id"
            )
        assessors[CHECKER] = models.chain(spec.output.checker) if spec.output.checker else models.chair()
    return assessors


def _history(messages: Sequence[Mapping[str, str]]) -> tuple[Document, ...]:
    """Check a chat's earlier messages, and make a document of each that has any text."""
    documents = []
    for number, message in enumerate(messages, 1):
        role, text = (
            (message.get("role"), message.get("content")) if isinstance(message, Mapping) else (None, None)
        )
        if role not in _CHAT_ROLES or not isinstance(text, str):
            raise UsageError(
                f"message {number} of the history is not a chat's message",
                f"give each as a mapping with `content`, its text, and a `role`: {', '.join(_CHAT_ROLES)}",
            )
        if text.strip():
            documents.append(Document(str(role), require_text(text, f"message {number} of the history")))
    return tuple(documents)


def _require_one_answerer(plan: Plan) -> None:
    """Refuse a plan in which a round that gives the answer has come to have several speakers."""
    for round_id in plan.answer_rounds:
        speakers = plan.passes[round_id][0].speakers
        if len(speakers) > 1:
            raise UsageError(
                f"the round {round_id!r} gives the answer, but has {len(speakers)} speakers",
                "name one under its `speakers`, such as `[chair]`",
            )


def _size(
    spec: Spec, models: ModelAssignment, given: int | None, packs: str | tuple[Pack, ...]
) -> int | None:
    if given is None:
        return size_for_models(models.defaults) if spec.size == "models" else spec.size
    if not 1 <= given <= limits.PERSONAS:
        raise LimitError(
            f"--size {given} is outside the limit of 1 to {limits.PERSONAS} personas", "choose another"
        )
    if not packs:
        raise UsageError(
            f"{spec.name} has no pack for --size to take seats from", "add --pack, or drop --size"
        )
    return given


def _seating(
    spec: Spec, packs: str | tuple[Pack, ...], size: int | None, topic: str | None
) -> tuple[tuple[Persona, ...], str | None, str]:
    """The personas, the name of their pack, and why it was chosen."""
    if not isinstance(packs, str):
        taken = take(packs, size, builtin_pack(FALLBACK)) if packs else ()
        return seat(taken, packs, spec.personas), "+".join(pack.name for pack in packs) or None, ""
    routing = route(topic or "", size, builtin_packs())
    reason = routing.reason if topic else f"{routing.pack} stands in for auto, since there is no topic"
    return seat(routing.personas, (), spec.personas), routing.pack, reason


def _with_addons(spec: Spec, personas: Sequence[Persona], flags: Sequence[str]) -> list[Persona]:
    seated = {persona.id: persona for persona in personas}
    for flag in flags:
        who, equals, addon = flag.partition("=")
        if who not in seated:
            cause = f"{who!r} has no seat" if equals else "it names no seat"
            raise UsageError(
                f"--addon {flag}: {cause}", f"write PERSONA=ADDON with one of {', '.join(seated)}"
            )
        if addon not in spec.addons:
            raise UsageError(
                f"--addon {flag}: unknown add-on {addon!r}", f"use one of {', '.join(spec.addons)}"
            )
        seated[who] = replace(seated[who], addons=tuple(dict.fromkeys([*seated[who].addons, addon])))
    return list(seated.values())


def _options(given: Sequence[str]) -> tuple[str, ...]:
    options = tuple(
        require_text(o, "an option").strip() for o in ([given] if isinstance(given, str) else given)
    )
    if len({option.casefold() for option in options}) < max(len(options), 2):
        raise UsageError("a vote needs at least two options, all different", "give --option once for each")
    return options


def with_unset_inputs(spec: Spec, given: Mapping[str, str]) -> dict[str, str]:
    """The inputs of a plan that is only read: those given, and a placeholder for each required one."""
    required = (name for name, declared in spec.inputs.items() if declared.default is None)
    return {**{name: f"[[input {name}]]" for name in required}, **given}


def _inputs(spec: Spec, given: Mapping[str, str]) -> dict[str, str]:
    for name in sorted(given.keys() - spec.inputs.keys()):
        known = f"its inputs are {', '.join(spec.inputs)}" if spec.inputs else "it declares none under inputs"
        raise UsageError(f"{spec.name} has no input {name!r}", known)
    values = {}
    for name, declared in spec.inputs.items():
        value = given.get(name, declared.default)
        if value is None:
            about = f" ({declared.description})" if declared.description else ""
            raise UsageError(f"{spec.name} needs the input {name!r}{about}", f"give --set {name}=VALUE")
        values[name] = str(value)
        if values[name].strip():
            require_text(values[name], f"the input {name!r}")
    return values


def _with_passes(spec: Spec, passes: int | None) -> tuple[Round, ...]:
    if passes is None:
        return spec.rounds
    most = next((round_.max_repeat for round_ in spec.rounds if round_.max_repeat), None)
    if most is None:
        raise UsageError(
            f"{spec.name} has a fixed number of rounds",
            "drop --rounds, or give a round `repeat: {default, max}`",
        )
    if not 1 <= passes <= most:
        raise UsageError(f"--rounds {passes} is outside what {spec.name} allows", f"choose from 1 to {most}")
    return tuple(replace(round_, repeat=passes) if round_.max_repeat else round_ for round_ in spec.rounds)


def _with_inputs(round_: Round, inputs: Mapping[str, str]) -> Round:
    """The round, with each text setting that its ballot leaves out taken from the input of the same name."""
    defaults = kind.defaults if isinstance(kind := kind_named(round_.ballot or "text"), Ballot) else {}
    taken = {name: value for name, value in inputs.items() if value and isinstance(defaults.get(name), str)}
    return replace(round_, ballot_settings={**taken, **round_.ballot_settings})


def _with_criteria(
    spec: Spec, rounds: tuple[Round, ...], given: Mapping[str, float | str] | None
) -> tuple[Round, ...]:
    """The rounds with `--criterion` in place of their own criteria."""
    if not given:
        return rounds
    from council_flow.replies.matrix import has_criteria, with_weights

    if not any(map(has_criteria, rounds)):
        raise UsageError(f"{spec.name} has no criteria", "drop --criterion, or use the council `matrix`")
    weights = {require_text(name, "a criterion").strip(): _weight(name, given[name]) for name in given}
    if len(weights) > limits.CRITERIA:
        raise LimitError(f"there are more than {limits.CRITERIA} criteria", "keep those that matter most")
    return tuple(with_weights(round_, weights) if has_criteria(round_) else round_ for round_ in rounds)


def _weight(name: str, given: float | str) -> float:
    weight = written_number(str(given).strip())
    if weight is None or not 0 < float(weight) <= limits.WEIGHT:
        fix = f"write ID=WEIGHT with a number above 0 and at most {limits.WEIGHT:,}, such as cost=2"
        raise UsageError(f"--criterion {name}={given} has no usable weight", fix)
    return float(weight)


def _language(name: str) -> str:
    if len(require_text(name, "--language")) > limits.LANGUAGE_NAME:
        raise LimitError(
            f"--language is past the limit of {limits.LANGUAGE_NAME} characters", "give its name"
        )
    return name.strip()
