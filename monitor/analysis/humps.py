"""Finds two humps in a distribution, where one mean and one sigma describe neither."""

import numpy as np
from msgspec import Struct
from scipy import special

from monitor.arrays import Floats

_SIGNIFICANCE = 0.01
_SMALLEST_HUMP = 0.1
_DEEPEST_VALLEY = 0.6


class Humps(Struct, frozen=True):
    low: float
    high: float
    """The medians of the two groups."""
    low_share: float


def two_humps(ordered: Floats, grain: float = 0.0) -> Humps | None:
    """Look for a valley between the two groups that split the sorted values best.

    With one hump, no stretch holds fewer values than equal stretches on both sides of it, so
    that is what is tested. Values that can differ by no less than `grain`, or than their last
    decimal, are smeared over that step: there is no valley between a 4 and a 5.

    >>> two_humps(np.repeat([3.5, 4.9], 15))
    Humps(low=3.5, high=4.9, low_share=0.5)
    >>> two_humps(np.repeat([4.0, 5.0], 15)) is None
    True
    """
    size = len(ordered)
    if size < 2 or ordered[0] == ordered[-1]:
        return None
    below = np.arange(1, size)
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * (size - below))
    split = int(between.argmax()) + 1
    if min(split, size - split) < _SMALLEST_HUMP * size:
        return None
    low, high = float(np.median(ordered[:split])), float(np.median(ordered[split:]))
    step = max(grain, _decimal_step(ordered))
    edges = low + (high - low) * np.array([-0.25, 0.25, 0.75, 1.25])
    left, valley, right = np.diff([_count_under(ordered, edge, step) for edge in edges])
    hump = min(left, right)
    # The chance that a fair coin would split hump and valley so unevenly.
    chance = special.betainc(hump, valley + 1, 0.5)
    if valley < _DEEPEST_VALLEY * hump and chance < _SIGNIFICANCE:
        return Humps(low, high, split / size)
    return None


def _decimal_step(ordered: Floats) -> float:
    """The coarsest power of ten that most values are multiples of; 0 if finer than 1e-6."""
    sample = ordered[:: max(1, len(ordered) // 1000)]
    for decimals in range(7):
        scaled = sample * 10.0**decimals
        if np.mean(np.abs(scaled - scaled.round()) < 1e-6) > 0.5:
            return float(10.0**-decimals)
    return 0.0


def _count_under(ordered: Floats, edge: float, step: float) -> float:
    first, last = np.searchsorted(ordered, [edge - step / 2, edge + step / 2])
    return float(first + np.sum((edge - ordered[first:last]) / step + 0.5))
