"""Whether the newest periods show that a fault is over, though the window still holds it."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.gates.reading import Reading
from monitor.gates.rules import (
    BREACH,
    PASS_P,
    TOLERANCE,
    Gate,
    is_thin,
    judge_gate,
    mean_tails,
    side,
    sigma_allowed,
    tickets_needed,
)
from monitor.gates.summary import Summary, counted_periods

CALM_PERIODS = 5
_RELAPSE_FACTOR = 4
"""A fault that came back is a swing slower than the calm periods, so the next calm is longer."""
_BETTER_P = 0.01
_BAD_PERIOD_Z = 3


class Recent(NamedTuple):
    periods: Bools
    """[series, period]. A row is empty where the window does not hold enough of them."""
    since: Floats
    summary: Summary


def recent(gate: Gate, reading: Reading, relapses: Floats) -> Recent:
    """The fewest newest periods that could show calm. Empty periods show nothing."""
    count, summary = reading.moments.n, reading.summary
    usable = counted_periods(count, 1)
    if gate in (Gate.SIGMA, Gate.EDGE):
        usable = np.where(summary.plain[:, None], usable, summary.counted)
    run = np.minimum(CALM_PERIODS, max(1, reading.window.periods - 1)) * _RELAPSE_FACTOR**relapses
    enough = (_from_here_on(usable) >= run[:, None]) & (
        _from_here_on(count) >= tickets_needed(summary.plain)[:, None]
    )
    first = enough.sum(axis=1) - 1
    periods = (np.arange(count.shape[1]) >= first[:, None]) & (first >= 0)[:, None]
    return Recent(periods, reading.starts[first], reading.over(periods))


def mean_is_calm(reading: Reading, newest: Recent, fault_level: Floats) -> Bools:
    """They meet the limit, are surely better than the fault, and none is bad by itself."""
    measure, limit, summary = reading.measure, reading.limits[:, Gate.MEAN], newest.summary
    met = side(measure) * (summary.mean - limit) >= -TOLERANCE
    better = (mean_tails(summary, fault_level, measure)[1] < _BETTER_P) | (
        mean_tails(summary, limit, measure)[1] < PASS_P
    )
    shortfall = side(measure) * (limit[:, None] - reading.moments.mean) - TOLERANCE
    variance = limit * (1 - limit) if measure.share else summary.ticket_variance
    bad = shortfall * np.sqrt(reading.moments.n) > _BAD_PERIOD_Z * np.sqrt(variance)[:, None]
    calm: Bools = met & better & ~(bad & newest.periods).any(axis=1)
    return calm


def spread_is_calm(gate: Gate, reading: Reading, newest: Recent) -> Bools:
    """Their own sigma is within what the gate allows, and not because all of them are bad."""
    summary, measure = newest.summary, reading.measure
    allowed = reading.limits[:, gate]
    if gate == Gate.EDGE:
        allowed = sigma_allowed(summary.mean, allowed, measure)
    mean_limit = reading.limits[:, Gate.MEAN]
    low = (judge_gate(Gate.MEAN, summary, mean_limit, measure) == BREACH) & ~np.isnan(mean_limit)
    calm: Bools = (summary.sigma <= allowed) & ~is_thin(gate, summary) & ~low
    return calm


def _from_here_on(values: Floats | Bools) -> Floats:
    return np.cumsum(values[:, ::-1], axis=1, dtype=float)[:, ::-1]
