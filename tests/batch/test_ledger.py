"""Whatever councils ask for and spend, and in whatever order, the allotments never pass the cap."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from council_flow.cost.ledger import Amount, Ledger
from council_flow.records.spec import Budget

councils = st.lists(
    st.tuples(st.integers(0, 20), st.floats(0, 1), st.integers(0, 5)), min_size=1, max_size=12
)


@given(st.integers(0, 100), st.integers(0, 30), councils)
def test_spent_and_allotted_stay_within_the_cap_and_everyone_is_answered(cap, earlier, wishes):
    ledger, held, answered = Ledger(Budget(max_usd=cap), Amount(earlier)), {}, []

    async def council(place, need, share, pauses):
        allotment = await ledger.allot(place, Amount(need, 1), Amount())
        held[place] = allotment.amount.usd
        assert ledger.spent.usd + sum(held.values()) <= max(cap, earlier) + 1e-9
        assert held[place] >= need or allotment.was_all("usd")
        answered.append(place)
        for _ in range(pauses):
            await asyncio.sleep(0)
        ledger.settle(place, Amount(held.pop(place) * share, 1))

    async def batch():
        async with asyncio.timeout(60):
            await asyncio.gather(*(council(place, *wish) for place, wish in enumerate(wishes)))

    asyncio.run(batch())
    assert answered == list(range(len(wishes)))
