"""Choosing the packs and seats of `pack: auto`, by looking for the packs' keywords in the topic."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

from council_flow.plan.vocabulary import Found, Vocabulary, split_words
from council_flow.records.spec import Pack, Persona
from council_flow.spec.seats import deal, take

FALLBACK = "strategy"
RESERVE = "ops"
"""The pack that fills the seats that `FALLBACK` lacks, so that a size fits whatever the topic."""
ENOUGH = 1.0
"""The score below which a pack has no claim to the topic."""
MIX_SCORE = 7.0
MIX_SHARE = 0.7
"""A runner-up joins a mix with `MIX_SCORE` of its own and this share of the leader's score."""
MIX_PACKS = 3
WORDS_NAMED = 4


@dataclass(frozen=True)
class Routing:
    pack: str
    """A pack's name, or several joined by `+`."""
    personas: tuple[Persona, ...]
    reason: str


def route(topic: str, size: int | None, packs: Sequence[Pack]) -> Routing:
    """Seat `size` personas for `topic`. `packs` are the built-in ones."""
    domains, signals = _vocabularies(packs)
    words = split_words(topic)
    claims = domains.find(words)
    needs = signals.find(words)

    by_name = {pack.name: pack for pack in packs}
    names = _choose(claims, MIX_PACKS if size is None else max(1, min(size, MIX_PACKS)))
    chosen = [by_name[name] for name in names or [FALLBACK]]
    first = take(chosen, size, by_name[RESERVE if chosen[0].name == FALLBACK else FALLBACK])
    personas = _cover(first, chosen, ("execution", *sorted(needs)))

    reasons = [f"{name} for {_quote(claims[name])}" for name in names]
    reasons = reasons or [f"{FALLBACK}, since no domain's words stand out"]
    for need in sorted(needs):
        if not _grounded(first, need) and _grounded(personas, need):
            reasons.append(f"a {need} seat for {_quote(needs[need])}")
    return Routing("+".join(pack.name for pack in chosen), personas, "; ".join(reasons))


def _choose(claims: dict[str, list[Found]], most: int) -> list[str]:
    scores = {name: sum(each.score for each in found) for name, found in claims.items()}
    ranked = sorted(scores, key=lambda name: -scores[name])  # a tie goes to the first one mentioned
    if not ranked or scores[ranked[0]] < ENOUGH:
        return []
    if ranked[0] == FALLBACK:  # it spans the domains already, so it is never mixed
        return [FALLBACK]
    bar = max(MIX_SCORE, MIX_SHARE * scores[ranked[0]])
    return [ranked[0], *(name for name in ranked[1:] if name != FALLBACK and scores[name] >= bar)][:most]


def _cover(first: tuple[Persona, ...], packs: Sequence[Pack], needs: Sequence[str]) -> tuple[Persona, ...]:
    """The earliest seats that meet every need and give each pack a voice, or as much of that as fits."""

    def met(seats: Sequence[Persona]) -> list[bool]:
        voices = [any(seat in pack.personas for seat in seats) for pack in packs]
        return [*(_grounded(seats, need) for need in needs), *voices]

    best = first
    for seats in combinations(deal(packs), len(first)):
        if all(met(best)):
            break
        best = max(best, seats, key=met)
    return best


def _grounded(seats: Iterable[Persona], need: str) -> bool:
    return any(need in seat.grounded_in for seat in seats)


def _quote(found: Sequence[Found]) -> str:
    return ", ".join(f'"{each.text}"' for each in sorted(found, key=lambda each: -each.score)[:WORDS_NAMED])


def _vocabularies(packs: Sequence[Pack]) -> tuple[Vocabulary, Vocabulary]:
    keywords = [(pack.name, terms, weight) for pack in packs for terms, weight in pack.keywords.items()]
    signals = [(need, terms, 1.0) for pack in packs for need in pack.signals for terms in pack.signals[need]]
    return _vocabulary(tuple(keywords)), _vocabulary(tuple(signals))


@lru_cache(maxsize=2)
def _vocabulary(entries: tuple[tuple[str, str, float], ...]) -> Vocabulary:
    """The index of some terms, built once however many topics a batch routes."""
    return Vocabulary(entries)
