"""`--previous` and `--dismiss`: reading an earlier review, and leaving out the files that it covers.

`--previous` takes a run's directory or its `result.json`, and refuses one that git tracks.

- A file is skipped only if the same council, with the same models and rules, wholly reviewed the same change
  to it. A partial review covers no file. A file with a finding that was rejected as intended is reviewed
  again once `--original-ask` or an earlier commit message is edited.
- An open finding is carried over with `new: false`. When a push has code to review, the verifiers look at it
  again. It is `fixed` if all of them say so and no seat reports it again. A rejection only makes it
  `disputed`, unless nobody had ruled on it before.
- A finding that was ruled fixed is open again, until the verifiers clear it, once a push edits or reverts any
  other file that could hold the fix. One whose lines are gone moves to any `also_at` in a skipped file.
- A finding stays open if its file may have moved out of sight: a file of the same name is ignored or
  otherwise left out, or its own is gone and one of the same stem or suffix is. `--dismiss` closes it.
- A fingerprint comes from the file, the quoted code and the title, and ends in the severity. So a dismissal
  does not cover another finding on that line, or the same one at a worse severity. It covers the same one in
  other words if every verifier calls it a duplicate.
- The GitHub Action also takes `/council dismiss FINGERPRINT` as a comment.
"""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from msgspec.structs import replace

from council_flow.errors import UsageError, option_name
from council_flow.files import JOURNAL, hint
from council_flow.limits import DOCUMENT_BYTES
from council_flow.plan.records import Plan
from council_flow.plan.steps import Seat
from council_flow.project import StrPath
from council_flow.records.carried import Carried
from council_flow.records.change import Change, ChangedFile
from council_flow.records.memory import BEFORE_INTENT, UNCHANGED, Memory
from council_flow.records.spec import Spec
from council_flow.replies import kind_named
from council_flow.sources.git import repository_of, run_git

_RESULT = "result.json"


class _Reviewed(msgspec.Struct):
    """The key `reviewed` of result.json."""

    council: str
    files: dict[str, str]


def remembering(
    change: Change | None,
    spec: Spec,
    seats: Sequence[Seat],
    settings: Sequence[Any],
    original_ask: str,
    previous: StrPath | None,
    dismiss: Sequence[str],
) -> tuple[Change | None, Memory | None]:
    """Return the change without the files that an earlier review covers, and the plan's memory.

    `settings` holds whatever makes the council another one, besides its spec and seats. There is no memory
    if the council reviews no change and nothing is dismissed.
    """
    state_type = _remembered_state(spec)
    if state_type is None and (previous is not None or dismiss):
        flag = option_name("dismiss" if dismiss else "previous")
        raise UsageError(f"{spec.name} reports no findings, so {flag} would do nothing", "use code-review")
    if change is None and previous is not None:
        raise UsageError(
            f"{option_name('previous')} compares two changes, and the topic is not one",
            f"use {option_name('base', 'REF')}, or pipe in git diff",
        )
    if state_type is None or not (change or dismiss):
        return change, None

    council = _digest([spec.sha256, seats, settings, change.prefix if change else ""])
    files = {file.path: _edit_digest(file) for file in change.files} if change else {}
    earlier = None if previous is None else _read_result(Path(previous))
    messages = change.messages if change else ""
    try:
        unchanged = _covered(files, council, earlier, original_ask, messages)
        carried = state_type.recall(earlier, dismiss, change, unchanged)
    except msgspec.ValidationError as error:
        _refuse_as_no_review(previous, str(error))
    if change and unchanged:
        shown = [file for file in change.files if file.path not in unchanged]
        left_out = {**change.left_out, **dict.fromkeys(sorted(unchanged), UNCHANGED)}
        change = replace(change.showing(shown), left_out=left_out)
    return change, Memory(
        council, model_ids(seats), files | unchanged, carried, _intent(original_ask, messages)
    )


def with_memory_of(plan: Plan, earlier: Plan, *, adds_to_it: bool) -> Plan:
    """Give the rerun of a stored change what the first run took over, without which its gate could open.

    `adds_to_it` says that the rerun has a `--previous` or a `--dismiss` of its own, which is then refused.
    """
    if not (earlier.memory and plan.memory and plan.change):
        return plan
    skipped = UNCHANGED in plan.change.left_out.values()
    if not (skipped or earlier.memory.carried):
        return plan
    is_same_council = plan.sha256 == earlier.sha256 and plan.memory.models == earlier.memory.models
    if adds_to_it or (skipped and not is_same_council):
        raise UsageError(
            "the run to reuse built on an earlier review, so it can only be repeated as it was",
            f"give the change too, with {option_name('base', 'REF')} or as a diff",
        )
    return replace(plan, memory=replace(plan.memory, carried=earlier.memory.carried))


def model_ids(seats: Sequence[Seat]) -> tuple[str, ...]:
    """List the ids of the seats' models, fallbacks included."""
    return tuple(model.id for seat in seats for model in seat.models)


def _remembered_state(spec: Spec) -> type[Carried] | None:
    """Return the type of the state that the spec's reviews of a change hand on, if it has any."""
    kinds = [kind_named(reply) for reply in spec.extent.replies]
    return next((kind.carries for kind in kinds if kind.reads_changes), None)


def _covered(
    files: Mapping[str, str], council: str, earlier: Mapping[str, Any] | None, ask: str, messages: str
) -> dict[str, str]:
    """Select each file whose present change this same council has wholly reviewed, with its earlier digest.

    A review that rested on the author's words counts only while `ask` and `messages` still hold them.
    """
    if not earlier or earlier.get("reviewed") is None:
        return {}
    reviewed = msgspec.convert(earlier["reviewed"], _Reviewed)
    if reviewed.council != council:
        return {}
    covered = {}
    for path, digest in files.items():
        earlier_digest, rests_on_intent, intent = reviewed.files.get(path, "").partition(BEFORE_INTENT)
        if earlier_digest == digest and (not rests_on_intent or _is_still_stated(intent, ask, messages)):
            covered[path] = reviewed.files[path]
    return covered


def _intent(ask: str, messages: str) -> str:
    """Hash what the author says a change is for. It starts with the length of the commit messages."""
    return f"{len(messages)}-{_digest([ask, messages])}"


def _is_still_stated(intent: str, ask: str, messages: str) -> bool:
    """Tell whether the words behind an `_intent` are unedited. Later commits only add to the messages."""
    length = re.match(r"[0-9]{1,12}", intent)
    return length is not None and intent == _intent(ask, messages[: int(length[0])])


def _edit_digest(file: ChangedFile) -> str:
    """Hash all that a seat is shown of a file but the line numbers, which a rebase moves."""
    return _digest([file.how, [(hunk.marks, hunk.text) for hunk in file.hunks]])


def _digest(value: Any) -> str:
    """Hash a value to 128 bits, so that nobody can make two changes with one digest."""
    text = json.dumps(msgspec.to_builtins(value), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _read_result(given: Path) -> dict[str, Any]:
    """Read the result.json that `--previous` names, or that of the run which it names."""
    is_run = os.path.isdir(given)  # noqa: PTH112 (never raises)
    path = given / _RESULT if is_run else given
    fix = f"give a review's directory, or its {_RESULT}"
    try:
        if is_run and (given / JOURNAL).exists():
            fix = f"write it with {hint(given, 'render')}"
        if not path.is_file() or path.stat().st_size > DOCUMENT_BYTES:
            raise UsageError(f"{option_name('previous')} {given}: there is no result to read", fix)
        _require_untracked(path)
        result = json.loads(path.read_bytes())
        entries = (given / JOURNAL).read_bytes().count(b"\n") if is_run and (given / JOURNAL).exists() else 0
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}", "check the path and its owner") from None
    except (ValueError, RecursionError):
        _refuse_as_no_review(given, "it is not JSON")
    if not isinstance(result, dict) or "findings" not in result:
        _refuse_as_no_review(given, "it has no findings")
    if result.get("parent"):
        _refuse_as_no_review(given, "it is a follow-up")
    if "reviewed" in result and result["reviewed"] is None and not result["findings"]:
        _refuse_as_no_review(given, "it reviewed no change")
    revision = result.get("revision")
    if isinstance(revision, int) and revision < entries:
        raise UsageError(f"{path} is older than its run, and may lack findings", fix)
    return result


def _refuse_as_no_review(given: StrPath | None, cause: str) -> NoReturn:
    """Raise the error for a `--previous` that is no review's result."""
    raise UsageError(
        f"{option_name('previous')} {given} is not the result of a review: {cause}",
        f"give a review's directory, or its {_RESULT}",
    ) from None


def _require_untracked(path: Path) -> None:
    """Refuse a result that git tracks, or that a tracked link leads to, since a branch could forge it."""
    links = [place for place in (path.absolute(), *path.absolute().parents) if place.is_symlink()]
    for place in (*links, path.resolve()):
        folder = place.parent.resolve()
        if repository_of(folder) and run_git(folder, "ls-files", "--", f":(literal,icase){place.name}"):
            raise UsageError(
                f"git tracks {place}, so the change under review could have written it",
                f"give {option_name('previous')} a run that is kept out of git",
                code="path-not-allowed",
            )
