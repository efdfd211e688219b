"""What a model can do. A spec sets it with `profile`, and everything else asks the profile."""

from council_flow.frozen import frozen
from council_flow.local_catalog import BUILTINS, DEFAULT_LOCAL


@frozen
class Profile:
    """The abilities that decide how a model is asked for a reply."""

    name: str
    steered: bool
    """Whether its replies are held to a tight grammar, which the model itself never reads."""
    writes_quotations: bool
    """Whether it can copy a member's words exactly. If it cannot, code picks the quotations."""
    spare_tokens: int
    """What its output limit allows beyond the words that were asked for."""


STANDARD = Profile("standard", steered=False, writes_quotations=True, spare_tokens=2048)
SMALL = Profile("small", steered=True, writes_quotations=False, spare_tokens=128)
PROFILES = {profile.name: profile for profile in (STANDARD, SMALL)}


def default_profile(model_id: str) -> str:
    """The name of the profile that a model gets when the spec gives it none."""
    builtin = BUILTINS.get(DEFAULT_LOCAL if model_id == "local" else model_id)
    return builtin.profile if builtin else STANDARD.name
