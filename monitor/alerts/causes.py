"""Splits a config's shortfall or swing among its strata. Arrays are [stratum, period]."""

import numpy as np

from monitor.arrays import Floats

_FITTING_ROUNDS = 20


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
    >>> round(swing_shares(np.array([[90.0, 10], [10, 90]]), steady)[1], 9)
    1.0
    """
    weight = count / np.maximum(count.sum(axis=0), 1)
    swing = (weight * mean).sum(axis=0)
    swing -= swing.mean()
    total = swing @ swing
    if not total:
        return np.zeros(len(count)), 0.0
    shares = (weight * (mean - _usual_levels(count, mean)[:, None])) @ swing / total
    return shares, float(1 - shares.sum())


def _usual_levels(count: Floats, mean: Floats) -> Floats:
    """Each stratum's level, fitted together with an effect for each period.

    Its plain mean would make a stratum look hard for having come only in a bad spell.
    """
    by_stratum = count / np.maximum(count.sum(axis=1), 1)[:, None]
    by_period = count / np.maximum(count.sum(axis=0), 1)
    levels: Floats = (by_stratum * mean).sum(axis=1)
    plain, period_means = levels, (by_period * mean).sum(axis=0)
    for _ in range(_FITTING_ROUNDS):
        levels = plain - by_stratum @ (period_means - levels @ by_period)
    return levels
