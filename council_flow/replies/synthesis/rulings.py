"""The checker's rulings as they count, once code has looked up the words that each rests on."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from council_flow.profiles import checks_reliably
from council_flow.records.messages import Quote
from council_flow.replies.proceedings import Proceedings
from council_flow.replies.synthesis.checker import (
    Check,
    CheckerItem,
    RawRuling,
    gave_words,
    items_to_check,
    said_about,
)
from council_flow.replies.synthesis.evidence.quotations import (
    Searchable,
    is_substantial,
    may_hold,
    sentence_around,
)
from council_flow.replies.synthesis.sections import synthesis_in


class ClaimRuling(NamedTuple):
    """What the checker's reading of one item comes to."""

    item: CheckerItem
    check: Check
    reason: str = ""
    against: Quote | None = None
    """The words of a source or a message that the checker set against the claim, as code found them."""
    at_fault: str = ""
    """The recommendation's own words: a fact that no text gives, or advice that departs from the choice."""


def rulings(proceedings: Proceedings) -> list[ClaimRuling] | None:
    """Return the checker's rulings as they count, or `None` if no checker answered.

    Of a weak checker's rulings, only those whose opposing words code found are kept, and they become
    `unclear`.
    """
    verified = verified_rulings(proceedings)
    if verified is None or not weak_checker(proceedings):
        return verified
    # Its approval says as little as its objection. Only words that code found are worth a reader's time.
    return [
        ClaimRuling(ruling.item, "unclear", against=ruling.against) for ruling in verified if ruling.against
    ]


def verified_rulings(proceedings: Proceedings) -> list[ClaimRuling] | None:
    """Return the ruling on each item that the checker read, with its words looked up, whatever the model.

    Unlike `rulings`, it does not discount a weak checker. Return `None` if there is no checker's answer or no
    synthesis.
    """
    checker, synthesis = proceedings.asides.get("checker"), synthesis_in(proceedings)
    if not checker or not synthesis:
        return None
    # Most runs have no checker, and their `status` need not load the checks on citations.
    from council_flow.replies.synthesis.evidence.citations import quotable_texts

    items = items_to_check(proceedings.format.sections, synthesis.answer)
    texts = quotable_texts(checker.sources, proceedings.notes, proceedings.spoken)
    return [_verify(item, said, texts) for item, said in said_about(checker.message.answer, items)]


def weak_checker(proceedings: Proceedings) -> str | None:
    """Return the id of the checker's model if it is too weak for its rulings to count, or else `None`."""
    checker = proceedings.asides.get("checker")
    if not checker or not gave_words(checker.message.answer):
        return None
    model_id = checker.message.model
    profile = next((model.profile for model in checker.models if model.id == model_id), "")
    return None if checks_reliably(model_id, profile) else model_id


def _verify(item: CheckerItem, said: RawRuling, texts: Mapping[str, Sequence[str]]) -> ClaimRuling:
    """Look up the words that a ruling rests on. An objection whose words are not found becomes `unclear`."""
    if said.quote is None:
        # No words were asked for, and the run's stored score has counted the ruling as it was given.
        return ClaimRuling(item, said.check, said.reason)
    if said.check == "supported":
        return ClaimRuling(item, "supported")
    in_the_claim = _has_words(item.claim.text, said.quote)
    if item.choice:
        if said.check == "contradicted" and in_the_claim:
            return ClaimRuling(item, "contradicted", said.reason, at_fault=said.quote)
        return ClaimRuling(item, "unclear")
    if said.check == "unclear":
        # Words that a text has as well are not unsupported, whatever the checker says.
        unsupported = item.recommends and in_the_claim and not _find(said.quote, texts)
        return ClaimRuling(item, "unclear", said.reason, at_fault=said.quote if unsupported else "")
    if not item.recommends:
        # That another member disagrees does not make a report of one member's view wrong.
        texts = {quote.message: texts.get(quote.message, ()) for quote in item.cited}
    # A claim is not contradicted by words that it repeats.
    against = None if in_the_claim else _find(said.quote, texts)
    if against is None:
        return ClaimRuling(item, "unclear")
    return ClaimRuling(item, "contradicted", said.reason, against)


def _has_words(text: str, words: str) -> bool:
    """Tell whether a text holds these words, and they are enough to show anything."""
    return is_substantial(words) and any(Searchable(text).find(words))


def _find(words: str, texts: Mapping[str, Sequence[str]]) -> Quote | None:
    """Find the first text that has these words, and quote them with their sentence.

    Return `None` if no text has them, or if they are too few to show anything.
    """
    if not is_substantial(words):
        return None
    for text_id, versions in texts.items():
        for version, text in enumerate(versions):
            if not may_hold(text, words):
                continue
            for start, end in Searchable(text).find(words):
                quote = Quote(text_id, words, "found", sentence=tuple(sentence_around(text, start, end)))
                # Only the first version is the text itself. The others are from a seat's ballot.
                return quote if version else replace(quote, start=start, end=end)
    return None
