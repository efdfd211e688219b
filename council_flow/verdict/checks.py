"""The synthesis's checks for a run's state, as the reports ask for them."""

from council_flow.journal.state import State
from council_flow.replies.synthesis import checks as synthesis_checks
from council_flow.verdict.closing import proceedings_of

Checks = synthesis_checks.Checks


def checks(state: State) -> Checks:
    return synthesis_checks.checks(proceedings_of(state))
