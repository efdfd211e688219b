"""Reading what earlier releases stored. No other module should need to know how their data differed."""

import itertools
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

_BARE_LOCAL = ("local", "local:")
_FIRST_RELEASE_LOCAL = "local:smollm2"
"""The model that a bare `local` names in stored data. Later releases store the id that it names."""


def upgrade_entry(entry: Stored) -> None:
    """Rewrite a journal's entry, in place, as this release would have stored it."""
    match entry["type"]:
        case "started":
            _upgrade_plan(entry["plan"])
            for message in entry.get("recorded", {}).values():
                _upgrade_message(message)
        case "accepted":
            _upgrade_message(entry["message"])
        case "call-started":
            entry["model"] = _model_id(entry["model"])
        case "models-changed":
            _upgrade_models(entry["chains"].values(), entry.get("aliases", {}))
        case "turn-failed":
            # The first release said so only in these words.
            entry.setdefault("too_long", "-token window of " in entry["reason"])


def _upgrade_plan(plan: Stored) -> None:
    """Gather a plan's assessors under one key, and upgrade its models and its change."""
    for assessor in (JUDGE, CHECKER):  # Their models each had a key of their own.
        models = plan.pop(assessor, None)
        if models:
            plan.setdefault("assessors", {})[assessor] = models
    chains = [seat["models"] for seat in plan["seats"]]
    chains += [plan["chair"], *plan.get("assessors", {}).values()]
    _upgrade_models(chains, plan.get("aliases", {}))
    if plan.get("change"):
        _upgrade_change(plan["change"])


def _upgrade_models(chains: Iterable[Iterable[Stored]], aliases: Mapping[str, Stored]) -> None:
    """Give each model its profile, and a bare `local` the id of the model that it named."""
    called = list(itertools.chain.from_iterable(chains))
    # An alias holds the id as the spec wrote it, so there `local` is the old model only if the speakers' is.
    has_bare_local = any(model["id"] in _BARE_LOCAL for model in called)
    for model in (*called, *aliases.values()):
        # The first release had no profiles, and constrained every embedded model with a grammar.
        profile = SMALL if model["id"].partition(":")[0] == "local" else STANDARD
        model.setdefault("profile", profile.name)
        if has_bare_local:
            model["id"] = _model_id(model["id"])


def _model_id(stored_id: str) -> str:
    """Return the id that now names the model which was stored under `stored_id`."""
    return _FIRST_RELEASE_LOCAL if stored_id in _BARE_LOCAL else stored_id


def _upgrade_message(message: Stored) -> None:
    """Upgrade the id of a message's model, and move its kind's own keys under its answer's `values`."""
    message["model"] = _model_id(message["model"])
    answer = message["answer"]
    own_keys = [key for key in answer if key not in Answer.__struct_fields__]
    for key in own_keys:
        answer.setdefault("values", {})[key] = answer.pop(key)


def _upgrade_change(change: Stored) -> None:
    """Fill in a stored change's `unread` and `base`, in place, if it lacks them.

    `unread` gets the files that were left out as too large or as submodules, and `base` comes from the title.
    """
    unread = {}
    for path, reason in change.get("left_out", {}).items():
        if reason.startswith(("larger than", "a submodule")):
            unread[path] = reason
    change.setdefault("unread", unread)
    change.setdefault("base", change["title"].partition(" since ")[2])


def upgrade_manifest(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of a batch's `batch.json` with the keys that an earlier release left out filled in."""
    # The first release named no model here, and the folder's later cases must get that of its earlier ones.
    return {**manifest, "local": _model_id(manifest.get("local", "local"))}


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
        """Tell whether two texts differ in more than white space. One that redaction changes never does."""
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
    """Pair the stored and the new text of each document, by name, with an empty text for a missing one.

    Documents that releases may read differently are left out: converted files and, if a folder or a glob is
    read, those that only one plan has.
    """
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
    """Map each of the user's own templates to its words, without the white space between them."""
    return {key: source.split() for key, source in plan.templates.items() if not is_bare(key)}


def _same_models(stored: Plan, asked: Plan) -> bool:
    """Tell whether each speaker has the same models in both plans.

    If the speakers differ, as when routing now seats others, compare the two councils' sets of models.
    """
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
