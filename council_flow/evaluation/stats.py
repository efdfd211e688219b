"""95% intervals that hold for small samples."""

import math
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.975)


def accuracy_interval(right: int, cases: int) -> tuple[float, float]:
    """Wilson's score interval."""
    centre = (right + Z * Z / 2) / (cases + Z * Z)
    half = Z * math.sqrt(right * (cases - right) / cases + Z * Z / 4) / (cases + Z * Z)
    return 0.0 if right == 0 else centre - half, 1.0 if right == cases else centre + half


def difference_interval(wins: int, losses: int, cases: int) -> tuple[float, float]:
    """Bonett and Price's adjusted Wald interval for paired proportions.

    `wins` are the cases that only the first arm got right, and `losses` those that only the second did.
    """
    won, lost = (wins + 1) / (cases + 2), (losses + 1) / (cases + 2)
    half = Z * math.sqrt((won + lost - (won - lost) ** 2) / (cases + 2))
    return max(won - lost - half, -1.0), min(won - lost + half, 1.0)
