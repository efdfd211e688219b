"""The form of `when` and `until` that names options, and the plain words for their other forms."""

from typing import Literal

from council_flow.record import Record

_KEYWORDS_IN_WORDS = {
    "when found": "when there is a finding",
    "when split": "when the vote is split",
    "when unanimous": "when the vote is unanimous",
    "until unanimous": "until the vote is unanimous",
    "until stable": "until no vote changes",
}


def in_plain_words(condition: str) -> str:
    """Word a condition such as `when split` for a reader who has not seen the spec."""
    return _KEYWORDS_IN_WORDS.get(condition, condition)


class ChoiceCondition(Record):
    """`{choice: X}`, met when X leads a count alone, or `{all: X}`, met when every speaker chose X."""

    test: Literal["choice", "all"] = "choice"
    options: tuple[str, ...] = ()
    """X. Any of several will do."""

    def __str__(self) -> str:
        """Word the condition to follow `when` or `until`, as in `all choose approve`."""
        named = " or ".join(self.options)
        return f"all choose {named}" if self.test == "all" else f"the vote chooses {named}"

    def names(self, option: str) -> bool:
        """Tell whether an option is one of X. Letter case never tells two options apart."""
        return option.casefold() in (named.casefold() for named in self.options)

    def not_among(self, options: tuple[str, ...]) -> list[str]:
        """List those of X that are not among `options`."""
        offered = {option.casefold() for option in options}
        return [named for named in self.options if named.casefold() not in offered]
