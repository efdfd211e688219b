"""Creating a run. Whatever can be refused is refused here, before the directory exists."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from council_flow.cost.budget import require_prices
from council_flow.cost.estimate import CostEstimate, Item, estimate, priced
from council_flow.errors import LimitError, UsageError, option_name
from council_flow.journal import events as ev
from council_flow.journal.format import FORMAT
from council_flow.journal.log import Journal, create_journal, read_state, require_unused
from council_flow.journal.run_dir import keep_out_of_git, new_run_dir, run_dir_of
from council_flow.plan.change_parts import change_shown, extent_shown
from council_flow.plan.conditions import skip_reason
from council_flow.plan.discussion import Discussion
from council_flow.plan.records import NO_TOPIC, Plan
from council_flow.plan.web import search_service
from council_flow.records.spec import Document
from council_flow.runner import preflight
from council_flow.runner.answers import settle
from council_flow.runner.options import RunOptions, secrets_policy
from council_flow.runner.reuse import recording
from council_flow.runner.sequel import continued
from council_flow.sources.context import largest
from council_flow.verdict.gate import steering_options, verdict_options


def with_earlier_runs(plan: Plan, options: RunOptions) -> tuple[Plan, RunOptions]:
    """Read the runs that `reuse` and `continue_as_debate` name, and return an updated plan and options.

    The new options hold those runs' messages in `recorded`, and no longer name the runs.
    """
    recorded = dict(options.recorded)
    if options.reuse:
        as_sent = preflight.redacted(plan) if options.redact else plan
        recorded |= recording(options.reuse, as_sent)
    if options.reuse and options.offline and plan.tools:  # A replay starts no server.
        described = read_state(run_dir_of(options.reuse)).plan.tools
        plan = replace(plan, tools={name: described.get(name, "") for name in plan.tools})
    if options.continue_as_debate:
        plan, opening = continued(plan, read_state(run_dir_of(options.continue_as_debate)))
        recorded |= opening
    return plan, dataclasses.replace(options, recorded=recorded, reuse=None, continue_as_debate=None)


def prepare(plan: Plan, options: RunOptions) -> tuple[ev.Started, CostEstimate]:
    """Check that a plan may be run, and return its first journal entry and estimate. Writes nothing."""
    if plan.topic == NO_TOPIC:
        raise UsageError("this plan was compiled without a topic", "compile it with one")
    if options.offline and not options.recorded:
        raise UsageError(
            f"{option_name('offline')} has nothing to replay", f"add {option_name('reuse', 'RUN_DIR')}"
        )
    fail_on = gated_options(plan, options.fail_on)
    preflight.require_judgeable(plan, is_gate=bool(fail_on))
    plan = plan if options.offline else ready_for_research(plan)
    plan = priced(preflight.redacted(plan) if options.redact else plan)
    ahead = estimate(Discussion(plan), options.recorded)
    if options.offline:
        _require_recorded(ahead)
    else:
        _require_sendable(plan, options, ahead)
    permissions = ev.Permissions(
        tuple(options.allow_host),
        secrets_policy(options.redact, options.allow_secrets) or "refuse",
        options.config_reviewed,
    )
    # Only what this plan can use is frozen, so that the run does not depend on the earlier directory.
    reused = {item.turn for item in ahead.items if item.reused}
    reused.update(plan.turns_of(plan.step[entry_id])[0].id for entry_id in plan.sitting)
    recorded = {
        key: message for key, message in options.recorded.items() if message.turn in reused or key in reused
    }
    # A run may be moved or shared, so it does not record where it was made.
    return ev.Started(
        FORMAT,
        replace(plan.with_documents(Document.as_stored), project=""),
        permissions,
        recorded,
        options.offline,
        fail_on,
    ), ahead


def ready_for_research(plan: Plan) -> Plan:
    """Refuse an unusable library or a missing search service, and return the plan with its tools described.

    The descriptions come from the tools' MCP servers, so this may start them.
    """
    if plan.web:
        search_service()
    if not (plan.library or plan.tools):
        return plan
    from council_flow.runner.research import require_library, with_tools_described

    require_library(plan)
    return with_tools_described(plan)


def create_run(
    plan: Plan, run_dir: Path | None, options: RunOptions, check: Callable[[CostEstimate], None] | None = None
) -> tuple[Path, CostEstimate]:
    """Write a new run's first journal entry, and return its directory and its estimate.

    With no `run_dir`, it picks a new one. Refuses a directory that is in use, and whatever `prepare` refuses.
    `check` is given the estimate, and may refuse the run too. This makes no call to a model.
    """
    if run_dir is not None:
        require_unused(run_dir)
    started, ahead = prepare(plan, options)
    if check:
        check(ahead)
    run_dir = run_dir or new_run_dir(replace(started.plan, project=plan.project))
    create_journal(run_dir, started)
    keep_out_of_git(run_dir)
    if skip_reason(Discussion(started.plan), started.plan.steps[0]):  # Or a host would be offered its turns.
        with Journal(run_dir) as journal:
            settle(journal)
    return run_dir, ahead


def _require_recorded(ahead: CostEstimate) -> None:
    """Refuse an offline run in which any request is not in the recording."""
    miss = next((item for item in ahead.items if not item.reused), None)
    if miss:
        raise UsageError(
            f"{option_name('offline')}: the request of {miss.turn} is not in the recording",
            f"its prompt or model has changed; compare with {option_name('dry_run')}, "
            "or record the council again",
            code="not-recorded",
        )


def _require_sendable(plan: Plan, options: RunOptions, ahead: CostEstimate) -> None:
    """Refuse a plan whose prompts may not be sent, would not fit, or have no provider or price."""
    preflight.require_allowed_hosts(plan, options.allow_host)
    if not (options.allow_secrets or options.redact):
        preflight.require_no_secrets(plan, list(preflight.user_texts(plan)))
    require_reviewed(plan, options.config_reviewed)
    item = next((item for item in ahead.items if item.overflow), None)
    if item:
        raise _too_large(plan, item)
    require_prices(plan, plan.budget)
    if not options.elsewhere:
        preflight.require_providers(Discussion(plan))


def _too_large(plan: Plan, item: Item) -> LimitError:
    """Build the refusal of a turn that would not fit its window, blaming only what that turn is shown."""
    step = plan.step[item.step]
    extent = extent_shown(plan, step)
    cause = largest(replace(plan, change=change_shown(plan, step)).material)
    remedies = ["choose a model with a larger window"]
    if not plan.change:
        remedies.append("shorten the topic and context")
        search = f"search the files with {option_name('library')}"
        remedies.append(f"or let the seats of a council such as investigate {search}")
    elif extent == "whole" and not plan.change.parts:
        hint = "a council with `each: change`, such as code-review, reads a change in parts"
        remedies.append(f"or leave paths out with {option_name('ignore')}; {hint}")
    else:
        if extent == "overview":
            cause = f"; it follows the reviews of {len(plan.change.parts):,} parts{cause}"
            if step is plan.steps[-1] and plan.schema is not None:
                remedies.append(f"drop {option_name('schema')} and read `findings` in the result")
        remedies.append(f"or leave paths out with {option_name('ignore')}")
    message = f"{item.turn}: {item.overflow}{cause}"
    return LimitError(message, ", ".join(remedies), code="too-large-for-window")


def require_reviewed(plan: Plan, config_reviewed: bool) -> None:
    """Refuse a plan that runs agent CLIs whose settings the user has not reviewed."""
    clis = plan.agent_clis
    if clis and not config_reviewed:
        raise UsageError(
            f"this council runs {' and '.join(clis)} on your own login and settings",
            "run `council doctor` to see what may still apply to them, "
            f"then add {option_name('config_reviewed')}",
            code="config-not-reviewed",
        )


def gated_options(plan: Plan, given: Sequence[str]) -> tuple[str, ...]:
    """Check what `--fail-on` names, and return it as the plan spells it, options first.

    Besides one of the council's options it may name one of a round's own, or a word that a kind of reply
    offers to the gate, such as a severity. A word that is several of these means the first.
    """
    if not given:
        return ()
    councils = verdict_options(plan)
    options: dict[str, str] = {}
    for option in (*councils, *steering_options(plan)):
        options.setdefault(option.casefold(), option)
    carried_types = list(dict.fromkeys(step.kind.carries for step in plan.all_rounds if step.kind.carries))
    known = [word for carried in carried_types for word in carried.gate_words if word not in options]
    named, gate_words = [], []
    for name in given:
        folded = name.strip().casefold()
        if folded in options:
            named.append(options[folded])
        elif folded in known:
            gate_words.append(folded)
        elif options:
            raise UsageError(
                f"{option_name('fail_on')} {name!r} is not an option",
                f"choose from {', '.join([*options.values(), *known])}",
            )
        elif known:
            noun = " or ".join(carried.gate_noun for carried in carried_types)
            raise UsageError(
                f"{option_name('fail_on')} {name!r} is not a {noun}", f"choose from {', '.join(known)}"
            )
        else:
            raise UsageError(
                f"{option_name('fail_on')} needs a council that votes on fixed options",
                f"give {option_name('option')} for each, or use a council that lists them, such as review",
            )
    if any(option in councils for option in named):
        last = plan.deciding(plan.rounds)[-1]
        if not last.kind.needs_options:
            raise UsageError(
                f"{option_name('fail_on')} has no option to test: with no chair, "
                f"the verdict is the result of {last.id}",
                "put the vote on the options last, or give the council a chair",
            )
    return (*named, *gate_words)
