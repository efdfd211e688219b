"""Taking an earlier review's open findings and dismissals over to the change as it is now."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from council_flow.records.change import ADDED, KEPT, REMOVED, Change, ChangedFile
from council_flow.records.sources import Source
from council_flow.replies.review.diff_lines import DiffLine, diff_lines, find_quote
from council_flow.replies.review.evidence import changed_code_for
from council_flow.replies.review.fingerprints import (
    FINGERPRINT,
    checked_fingerprint,
    dismissed_up_to,
    new_identity,
)
from council_flow.replies.review.records import CodeLocation, Finding
from council_flow.secrets import mask

_Fingerprint = Annotated[str, msgspec.Meta(pattern=rf"\A{FINGERPRINT}\Z")]


class _EarlierPlace(msgspec.Struct):
    file: str
    line: int


class _EarlierFinding(msgspec.Struct):
    """A finding as result.json has it. A plan stores those that it carries over in the same shape."""

    file: str
    line: int | None
    quote: str
    severity: Literal["critical", "major", "minor"]
    title: str
    detail: str
    fix: str
    status: Literal["confirmed", "disputed", "unchecked", "dismissed", "rejected", "fixed"]
    found_by: tuple[str, ...]
    fingerprint: _Fingerprint | None = None
    also_at: tuple[_EarlierPlace, ...] = ()
    added: bool = False
    removed: bool = False
    suggestion: str | None = None
    fixed_in: tuple[str, ...] = ()
    is_fix_edited: bool = False
    """No result has this, or `evidence`."""
    evidence: tuple[Source, ...] = ()
    """The present code around it and its likeliest fix, for verifiers who are not shown those files."""


class _EarlierReview(msgspec.Struct):
    findings: tuple[_EarlierFinding, ...]
    dismissed: tuple[_Fingerprint, ...] = ()


def recall(
    earlier: Mapping[str, Any] | None,
    dismiss: Sequence[str],
    change: Change | None,
    unchanged: Collection[str],
) -> dict[str, Any]:
    """Return the findings that still matter and whose lines remain, and every dismissal, for a plan to store.

    The arguments are those of `Carried.recall`. Raises `msgspec.ValidationError` for a damaged result.
    """
    review = msgspec.convert(earlier or {"findings": []}, _EarlierReview)
    dismissed = dict.fromkeys([*review.dismissed, *map(checked_fingerprint, dismiss)])
    carried = []
    if change and review.findings:
        masked = change.masked()
        for finding in filter(_still_matters, review.findings):
            moved = _where_it_is_now(finding, change, unchanged) or _at_another_place(
                finding, masked, unchanged
            )
            if moved:
                carried.append(_masked(_with_code(_with_fix(moved, change, unchanged), masked, unchanged)))
    if not (carried or dismissed):
        return {}
    stored: dict[str, Any] = msgspec.json.decode(
        msgspec.json.encode(_EarlierReview(tuple(carried), tuple(dismissed)))
    )
    return stored


def recalled(stored: Mapping[str, Any]) -> tuple[tuple[Finding, ...], tuple[str, ...]]:
    """Read what `recall` returned, as the findings that a pool starts with and the dismissed fingerprints."""
    review = msgspec.convert(stored, _EarlierReview)
    taken = {earlier.fingerprint.partition("-")[0] for earlier in review.findings if earlier.fingerprint}
    findings = []
    for number, earlier in enumerate(review.findings, 1):
        if earlier.fingerprint:
            identity = earlier.fingerprint.partition("-")[0]
        else:
            identity = new_identity(earlier.file, earlier.quote, earlier.title, taken)
            taken.add(identity)
        values = msgspec.structs.asdict(earlier)
        del values["fingerprint"]
        values["earlier_status"] = values.pop("status")
        values["also_at"] = tuple(CodeLocation(place.file, place.line) for place in earlier.also_at)
        up_to = dismissed_up_to(identity, review.dismissed)
        findings.append(
            Finding(f"F{number:03}", f"earlier#{number}", identity=identity, dismissed_up_to=up_to, **values)
        )
    return tuple(findings), review.dismissed


def _still_matters(finding: _EarlierFinding) -> bool:
    """Tell whether a finding is open or dismissed, or could come back without its own file being read."""
    if finding.status == "fixed":
        return bool(finding.fixed_in)
    return finding.status != "rejected"


def _where_it_is_now(
    finding: _EarlierFinding, change: Change, unchanged: Collection[str]
) -> _EarlierFinding | None:
    """Move a finding to the place of its quoted lines. Return `None` only if the change shows them gone."""
    edited = {file.path for file in change.files if file.path not in unchanged}
    # Nothing says what the other places held, so those in an edited file cannot be followed.
    finding = replace(finding, also_at=tuple(place for place in finding.also_at if place.file not in edited))
    if not finding.line or finding.file in change.left_out:
        return finding
    own_files = [file for file in change.files if file.path == finding.file]
    own_files = own_files or [file for file in change.files if file.old_path == finding.file]
    is_on_changed_lines = finding.added or finding.removed
    searched = list(own_files)
    is_deleted = any(file.how == "deleted" for file in own_files)
    is_file_gone = is_deleted or (is_on_changed_lines and not own_files)
    if is_file_gone:
        # A change does not show the renaming of a file that is new, or that is much edited.
        searched += [file for file in change.files if file.path in edited]
    for file in searched:
        if lines := _quoted_lines(finding, file):
            suggestion = None if file.path in edited else finding.suggestion
            return replace(finding, file=file.path, line=lines[0].number, suggestion=suggestion)
    if not finding.removed and _may_be_out_of_sight(finding.file, is_file_gone, change):
        return replace(finding, suggestion=None)
    if is_on_changed_lines:
        return None  # A change shows every line that it adds or removes.
    # Its lines were the base's, so they remain unless the change removes them.
    for file in own_files:
        if find_quote(diff_lines(file, ADDED), finding.quote, finding.line, with_mark=REMOVED):
            return None
    return replace(finding, file=own_files[0].path) if own_files else finding


def _may_be_out_of_sight(path: str, is_gone: bool, change: Change) -> bool:
    """Tell whether a file may have been moved to a path that the change leaves out, and so does not show.

    A file that is gone may have changed its name or its type, though not both: that is new code, which anyone
    may put in an ignored path. One that is still there may be a stub, if a file of its name is left out.
    """
    own = PurePosixPath(path)
    for other in map(PurePosixPath, change.left_out):
        if other.name == own.name or (is_gone and (other.stem == own.stem or other.suffix == own.suffix)):
            return True
    return False


def _at_another_place(
    finding: _EarlierFinding, change: Change, unchanged: Collection[str]
) -> _EarlierFinding | None:
    """Move a finding whose lines are gone to a duplicate's place in a skipped file, which no seat reads."""
    skipped = {file.path: file for file in change.files if file.path in unchanged and file.hunks}
    places = [place for place in finding.also_at if place.file in skipped]
    if not places:
        return None
    first, *others = places
    filled = [line for line in diff_lines(skipped[first.file]) if line.text.strip()]
    # A removed line shares its number with the next one that stays. A rebase may have moved them all.
    line = min(filled, key=lambda line: (abs(line.number - first.line), line.mark == KEPT), default=None)
    if line is None:
        return None
    return replace(
        finding,
        file=first.file,
        line=line.number,
        quote=line.text,
        added=line.mark == ADDED,
        removed=line.mark == REMOVED,
        suggestion=None,
        also_at=tuple(others),
    )


def _quoted_lines(finding: _EarlierFinding, file: ChangedFile) -> list[DiffLine]:
    """Find a finding's lines on the side of the change that they were on, or return []."""
    quote, near = finding.quote, finding.line or 0
    if finding.removed:
        return find_quote(diff_lines(file, ADDED), quote, near, with_mark=REMOVED)
    in_new_code = find_quote(diff_lines(file, REMOVED), quote, near)
    # A seat may quote removed and added lines together, as the diff interleaves them.
    return in_new_code or find_quote(diff_lines(file), quote, near, with_mark=ADDED)


def _with_fix(finding: _EarlierFinding, change: Change, unchanged: Collection[str]) -> _EarlierFinding:
    """Note the other files that may hold a finding's fix, and whether those of an earlier fix were edited.

    No ruling says where a fix is, so it may be in any file that the push edited.
    """
    is_fixed = finding.status == "fixed"
    if is_fixed and all(path in unchanged for path in finding.fixed_in):
        return finding
    paths = [
        file.path for file in change.files if file.path not in unchanged or file.path in finding.fixed_in
    ]
    return replace(
        finding, fixed_in=tuple(path for path in paths if path != finding.file), is_fix_edited=is_fixed
    )


def _with_code(finding: _EarlierFinding, change: Change, unchanged: Collection[str]) -> _EarlierFinding:
    """Give a finding that may need a ruling the changed code at its places, and the likeliest to fix it."""
    if finding.status == "dismissed" or (finding.status == "fixed" and not finding.is_fix_edited):
        return replace(finding, evidence=())

    def code_in(paths: Collection[str], place: _EarlierPlace | _EarlierFinding) -> list[Source]:
        item = msgspec.structs.asdict(finding) | {"file": place.file, "line": place.line}
        files = tuple(file for file in change.files if file.path in paths)
        pieces = []
        for piece in changed_code_for(item, replace(change, files=files), near=0):
            if piece.path in unchanged:  # It is no part of the topic now, so it cannot go by the topic's id.
                line = place.line if piece.path == place.file else None
                piece = replace(piece, id=str(CodeLocation(piece.path, line)))
            pieces.append(piece)
        return pieces

    code = code_in([finding.file], finding)
    for place in finding.also_at:
        code += code_in([place.file], place)
    skipped = {path for path in finding.fixed_in if path in unchanged}
    code += code_in(skipped, finding) + code_in(set(finding.fixed_in) - skipped, finding)
    return replace(finding, evidence=tuple(code))


def _masked(finding: _EarlierFinding) -> _EarlierFinding:
    """Mask the credentials in a finding, which the earlier run may have been allowed to send."""
    texts = {name: mask(getattr(finding, name)) for name in ("quote", "title", "detail", "fix")}
    suggestion = finding.suggestion
    if suggestion and mask(suggestion) != suggestion:
        suggestion = None
    return replace(finding, suggestion=suggestion, **texts)
