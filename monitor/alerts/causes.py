"""Splits a config's shortfall or swing among its strata. Arrays are [stratum, period]."""

import numpy as np

from monitor.arrays import Floats
from monitor.gates.summary import ratio


def shortfall_shares(count: Floats, mean: Floats, limit: float, side: int) -> Floats:
    """Each stratum's share of all that the strata fall short of a limit by."""
    short = np.maximum((count * side * (limit - mean)).sum(axis=1), 0)
    shares: Floats = short / (short.sum() or 1)
    return shares


def swing_shares(count: Floats, mean: Floats) -> tuple[Floats, float]:
    """Each stratum's share of the variance of period means, and the share that is ticket mix.

    A period's mean is what its mix would give with each stratum at its usual level, plus each
    stratum's departure from that level. A part's share is its covariance with the whole, so the
    shares sum to 1.

    >>> steady = np.array([[5.0, 5], [3, 3]])
    >>> swing_shares(np.array([[90.0, 10], [10, 90]]), steady)[1]
    1.0
    """
    weight = count / np.maximum(count.sum(axis=0), 1)
    usual = np.nan_to_num(ratio((count * mean).sum(axis=1), count.sum(axis=1)))
    swing = (weight * mean).sum(axis=0)
    swing -= swing.mean()
    total = swing @ swing
    if not total:
        return np.zeros(len(count)), 0.0
    shares = (weight * (mean - usual[:, None])) @ swing / total
    return shares, float(1 - shares.sum())
