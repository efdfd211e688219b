"""The intervals, against values from elsewhere and against their own promise."""

from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_flow.evaluation.comparison import accuracy_interval, difference_interval

# From SciPy 1.17.1: binomtest(right, cases).proportion_ci(method="wilson").
WILSON = [
    (0, 1, 0.0, 0.793451),
    (0, 40, 0.0, 0.087622),
    (1, 29, 0.006113, 0.171755),
    (20, 40, 0.351995, 0.648005),
    (27, 40, 0.520177, 0.799155),
    (40, 40, 0.912378, 1.0),
    (81, 263, 0.255289, 0.36621),
    (950, 1000, 0.934686, 0.96187),
]


@pytest.mark.parametrize(("right", "cases", "low", "high"), WILSON)
def test_accuracy_matches_scipy(right, cases, low, high):
    assert accuracy_interval(right, cases) == pytest.approx((low, high), abs=1e-6)


def test_the_difference_matches_a_published_example():
    """The R package contingencytables, Wald_CI_BonettPrice_paired_2x2(cavo_2012): the table 59 6 / 16 80."""
    assert difference_interval(6, 16, 161) == pytest.approx((-0.1195, -0.0032), abs=5e-5)


def coverage(cases, win, loss):
    """The exact chance that the interval holds the true difference, summed over every possible outcome."""
    total = 0.0
    for wins in range(cases + 1):
        for losses in range(cases - wins + 1):
            low, high = difference_interval(wins, losses, cases)
            if low <= win - loss <= high:
                ways = comb(cases, wins) * comb(cases - wins, losses)
                total += ways * win**wins * loss**losses * (1 - win - loss) ** (cases - wins - losses)
    return total


@pytest.mark.parametrize("cases", [10, 20, 40])
def test_the_difference_is_covered_about_as_often_as_promised(cases):
    chances = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4]
    found = [coverage(cases, win, loss) for win in chances for loss in chances]
    assert min(found) > 0.93
    assert 0.95 < sum(found) / len(found) < 0.985


@given(st.integers(0, 50), st.integers(0, 50), st.integers(1, 50))
def test_swapping_the_arms_mirrors_the_interval(wins, losses, level):
    cases = wins + losses + level
    low, high = difference_interval(wins, losses, cases)
    assert difference_interval(losses, wins, cases) == pytest.approx((-high, -low))
    assert -1 <= low <= (wins - losses) / cases <= high <= 1
