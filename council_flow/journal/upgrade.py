"""Reading what earlier releases stored. No other module should need to know how their data differed."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from council_flow.journal.state import State
from council_flow.plan.output import CHECKER, JUDGE
from council_flow.plan.records import Plan
from council_flow.profiles import SMALL, STANDARD
from council_flow.project import is_bare
from council_flow.records.messages import Answer
from council_flow.records.spec import Model
from council_flow.secrets import redact

Stored = dict[str, Any]


def upgrade_entry(entry: Stored) -> None:
    """Rewrite a journal's entry, in place, as this release would have stored it."""
    match entry["type"]:
        case "started":
            _upgrade_plan(entry["plan"])
            for message in entry.get("recorded", {}).values():
                _upgrade_answer(message["answer"])
        case "accepted":
            _upgrade_answer(entry["message"]["answer"])
        case "models-changed":
            _upgrade_models([*entry["chains"].values(), entry.get("aliases", {}).values()])
        case "turn-failed":
            # The first release said so only in these words.
            entry.setdefault("too_long", "-token window of " in entry["reason"])


def _upgrade_plan(plan: Stored) -> None:
    for assessor in (JUDGE, CHECKER):  # Their models each had a key of their own.
        models = plan.pop(assessor, None)
        if models:
            plan.setdefault("assessors", {})[assessor] = models
    seats = [seat["models"] for seat in plan["seats"]]
    _upgrade_models(
        [*seats, plan["chair"], *plan.get("assessors", {}).values(), plan.get("aliases", {}).values()]
    )
    if plan.get("change"):
        _upgrade_change(plan["change"])


def _upgrade_models(chains: Iterable[Iterable[Stored]]) -> None:
    """Give each model its profile. The first release had none, and held every embedded model to a grammar."""
    for chain in chains:
        for model in chain:
            profile = SMALL if model["id"].partition(":")[0] == "local" else STANDARD
            model.setdefault("profile", profile.name)


def _upgrade_answer(answer: Stored) -> None:
    """Move the values of a kind of reply, which stood among the answer's own keys, under `values`."""
    for key in [key for key in answer if key not in Answer.__struct_fields__]:
        answer.setdefault("values", {})[key] = answer.pop(key)


def _upgrade_change(change: Stored) -> None:
    """Tell unread source from what needs no review by its reason, and take the base from the title."""
    unread = {}
    for path, reason in change.get("left_out", {}).items():
        if reason.startswith(("larger than", "a submodule")):
            unread[path] = reason
    change.setdefault("unread", unread)
    change.setdefault("base", change["title"].partition(" since ")[2])


def upgrade_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in the keys that an earlier release left out of a batch's `batch.json`."""
    # The first release's plans hold the bare id `local`, and the folder's later cases must match them.
    return {"local": "local", **manifest}


def changes_without_digests(state: State, asked: Plan, choices: Mapping[str, Any]) -> list[str]:
    """Name what the user has surely changed in a batch's run that was stored with no digest of their choices.

    The stored plan does not say which of its rounds, seats and sections were built in, so those are left out.

    Args:
        state: The stored run.
        asked: The plan that the command would run now, before any redaction.
        choices: What the user now gives, as `batch.choices` collects it. Options, inputs and a seed that
            they do not give are built in.
    """
    stored = state.started.plan
    was_redacted = state.started.permissions.secrets == "redact"

    def differs(old: str, new: str) -> bool:
        if was_redacted and redact(new) != new:
            return False  # Releases mask credentials differently.
        return old.split() != new.split()

    changed = []
    # Releases lay a diff out differently too.
    if differs(stored.original_ask, asked.original_ask) or (
        not asked.change and differs(stored.topic, asked.topic)
    ):
        changed.append("topic")
    if choices["options"] and differs(" | ".join(sorted(stored.options)), " | ".join(sorted(asked.options))):
        changed.append("options")
    if any(differs(stored.inputs.get(name, ""), asked.inputs.get(name, "")) for name in choices["inputs"]):
        changed.append("inputs")
    if any(differs(old, new) for old, new in _comparable_context(stored, asked)):
        changed.append("context")
    if stored.language != asked.language:
        changed.append("language")
    if "seed" in choices and stored.seed != asked.seed:
        changed.append("seed")
    if _own_templates(stored) != _own_templates(asked):
        changed.append("templates")
    if not (_same_models(stored, asked) or _same_models(state.plan, asked)):
        changed.append("models")
    return changed


def _comparable_context(stored: Plan, asked: Plan) -> list[tuple[str, str]]:
    """Pair the old and the new text of each document that no release would read in another way."""
    old_texts, new_texts = _texts_by_name(stored), _texts_by_name(asked)
    converted = {document.name for document in (*stored.documents, *asked.documents) if document.extracted}
    names = old_texts.keys() | new_texts.keys()
    if any(document.among for document in asked.documents):
        # Releases differ in which files of a folder they read.
        names = old_texts.keys() & new_texts.keys()
    return [(old_texts.get(name, ""), new_texts.get(name, "")) for name in names - converted]


def _texts_by_name(plan: Plan) -> dict[str, str]:
    """Map each file name to its text. The first release stored no paths, so namesakes are joined."""
    texts: dict[str, set[str]] = {}
    for document in plan.documents:
        texts.setdefault(document.name, set()).add(document.text)
    return {name: "\n".join(sorted(namesakes)) for name, namesakes in texts.items()}


def _own_templates(plan: Plan) -> dict[str, list[str]]:
    return {key: source.split() for key, source in plan.templates.items() if not is_bare(key)}


def _same_models(stored: Plan, asked: Plan) -> bool:
    """Compare the models of each speaker or, if routing now seats others, those of the whole council."""
    if list(stored.chains) != list(asked.chains):
        return set(_identities(stored.models)) == set(_identities(asked.models))
    for speaker, chain in stored.chains.items():
        if _identities(chain) != _identities(asked.chains[speaker]):
            return False
    return True


def _identities(models: Iterable[Model]) -> list[tuple[object, ...]]:
    """Reduce each model to its id and to the settings that no release has filled in for the user."""
    identities: list[tuple[object, ...]] = []
    for model in models:
        params = json.dumps(model.params, sort_keys=True)
        identities.append((model.id, model.base_url, model.max_output_tokens, model.reasoning, params))
    return identities
