"""Which files of a change a run has wholly reviewed, so that the next review may skip them."""

from council_flow.journal.state import State
from council_flow.journal.status import RunStatus
from council_flow.plan.memory import model_ids
from council_flow.records.memory import BEFORE_INTENT, UNCHANGED
from council_flow.verdict.gate import unread_parts


def wholly_reviewed(state: State, status: RunStatus) -> dict[str, str]:
    """Return the digest of each file that this run, or the earlier review that it relied on, read in full.

    A run vouches for the files that it showed only if nothing in it went missing, since a lost reply could
    have been about any of them.
    """
    plan = state.plan
    assert plan.memory and plan.change
    paths = [path for path, why in plan.change.left_out.items() if why == UNCHANGED]
    # Source that no seat could be shown is one gap, and says nothing about the other files.
    has_gaps = len(unread_parts(state)) > bool(plan.change.unread)
    kept_its_models = model_ids(plan.all_seats) == plan.memory.models
    if status.status == "complete" and kept_its_models and not (has_gaps or state.missing()):
        paths += [file.path for file in plan.change.files]
    digests = {path: plan.memory.files[path] for path in sorted(paths) if path in plan.memory.files}
    excused = {path for carried in state.all_carried() for path in carried.excused_by_intent()}
    if not excused <= plan.memory.files.keys():  # Any file could have led to a finding outside the change.
        excused = set(digests)
    for path in excused & digests.keys():
        digests[path] = digests[path].partition(BEFORE_INTENT)[0] + BEFORE_INTENT + plan.memory.intent
    return digests
