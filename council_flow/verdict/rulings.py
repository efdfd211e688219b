"""The checker's rulings for a run's state, as the reports ask for them."""

from council_flow.journal.state import State
from council_flow.replies.synthesis import rulings
from council_flow.verdict.closing import proceedings_of

Ruling = rulings.ClaimRuling


def weak_checker(state: State) -> str | None:
    return rulings.weak_checker(proceedings_of(state))
