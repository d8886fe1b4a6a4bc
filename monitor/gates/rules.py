"""The gates: each compares a figure with its limit, and allows for the sampling of tickets.

Every function takes one entry for each series. A limit of NaN means no gate.
"""

from enum import IntEnum

import numpy as np
from scipy import special

from monitor.arrays import Bools, Floats, Ints
from monitor.gates.summary import Summary, ratio
from monitor.policy import Measure

BREACH_P = 1e-4
"""A breach is a miss that noise would give this seldom, were the truth at the limit."""
SPREAD_BREACH_P = 2e-4
"""The same for `sigma` and `floor`, whose limits lie further from where healthy configs run."""
PASS_P = 0.05
MIN_PERIODS = 5
MIN_TICKETS = 30
MIN_PLAIN_SCORES = 5
FLOOR_SIGMAS = 3
P95_TAIL = 0.05
TOLERANCE = 1e-9

_HEAVY_TAILS = 16
"""Means of a few lopsided scores stray further than a bell curve allows, and their noise is itself
estimated. Both add variance in proportion to 1 / tickets; this much calibrates J-shaped scores."""
_BOUND_Z = -special.ndtri(PASS_P)


class Gate(IntEnum):
    """Columns of every [series, gate] array, named for the fields of `Limits`."""

    MEAN = 0
    SIGMA = 1
    EDGE = 2
    P95 = 3


NO_DATA, UNDECIDED, PASS, BREACH = range(4)


def gate_names(measure: Measure) -> tuple[str, ...]:
    return "mean", "sigma", "floor" if measure.higher_is_better else "ceiling", "p95"


def side(measure: Measure) -> int:
    """Multiplies a difference so that positive is good."""
    return 1 if measure.higher_is_better else -1


def edge(summary: Summary, measure: Measure) -> Floats:
    """The floor or, where lower is better, the ceiling."""
    return summary.mean - side(measure) * FLOOR_SIGMAS * summary.sigma


def sigma_allowed(mean: Floats, limit: Floats, measure: Measure) -> Floats:
    """The sigma at which the floor would sit on its limit."""
    return side(measure) * (mean - limit) / FLOOR_SIGMAS


def tickets_needed(plain: Bools) -> Ints:
    return np.where(plain, MIN_PLAIN_SCORES, MIN_TICKETS)


def is_thin(gate: Gate, summary: Summary) -> Bools:
    """Whether there is too little data to expect an answer from this gate."""
    few = summary.tickets < tickets_needed(summary.plain)
    if gate in (Gate.MEAN, Gate.P95):
        return few
    return np.where(summary.plain, few, summary.periods < MIN_PERIODS)


def judge_gates(summary: Summary, limits: Floats, measure: Measure) -> Ints:
    """[series, gate] states, but for `p95`, which needs more than moments."""
    states = np.full(limits.shape, NO_DATA)
    gated = ~np.isnan(limits) & (summary.tickets > 0)[:, None]
    for gate in (Gate.MEAN, Gate.SIGMA, Gate.EDGE):
        if gated[:, gate].any():
            states[:, gate] = judge_gate(gate, summary, limits[:, gate], measure)
    return np.where(gated, states, NO_DATA)


def judge_gate(gate: Gate, summary: Summary, limit: Floats, measure: Measure) -> Ints:
    thin = is_thin(gate, summary)
    if gate == Gate.MEAN and measure.share:
        # Exact bounds hold at any count.
        thin &= summary.plain
    if thin.all():
        return np.full(len(thin), UNDECIDED)
    if gate == Gate.MEAN:
        margin = side(measure) * (summary.mean - limit)
        as_bad, as_good = mean_tails(summary, limit, measure)
    elif gate == Gate.SIGMA:
        margin = limit - summary.sigma
        as_bad = _spread_tail(summary, limit)
        as_good = 1 - as_bad
    else:
        margin = side(measure) * (edge(summary, measure) - limit)
        as_bad, as_good = _edge_tails(summary, limit, measure)
    unlikely = as_bad < (BREACH_P if gate == Gate.MEAN else SPREAD_BREACH_P)
    return _states(summary, margin, unlikely, as_good < PASS_P, thin)


def judge_p95(summary: Summary, p95: Floats, above: Floats, limit: Floats) -> Ints:
    """The 95th percentile meets its limit when at most 5% of tickets lie above the limit."""
    as_good, as_bad = _binomial_tails(above, summary.tickets, P95_TAIL)
    thin = summary.plain & is_thin(Gate.P95, summary)
    margin = np.where(summary.plain, limit - p95, P95_TAIL * summary.tickets - above)
    states = _states(summary, margin, as_bad < BREACH_P, as_good < PASS_P, thin)
    return np.where(np.isnan(limit) | (summary.tickets == 0), NO_DATA, states)


def _states(
    summary: Summary, margin: Floats, surely_bad: Bools, surely_good: Bools, thin: Bools
) -> Ints:
    """A gate never contradicts the figure shown beside it, whose room is `margin`."""
    met = margin >= -TOLERANCE
    sure = summary.plain | np.where(met, surely_good, surely_bad)
    return np.where(sure & ~thin, np.where(met, PASS, BREACH), UNDECIDED)


def mean_tails(summary: Summary, level: Floats, measure: Measure) -> tuple[Floats, Floats]:
    """Were the true mean at `level`: the chances of a mean this bad, and of one this good."""
    if measure.share:
        low, high = _binomial_tails(summary.mean * summary.tickets, summary.tickets, level)
        return (low, high) if measure.higher_is_better else (high, low)
    margin = side(measure) * (summary.mean - level) + TOLERANCE
    as_bad = special.stdtr(summary.tickets - 1, margin / np.maximum(_error(summary), 1e-100))
    return as_bad, 1 - as_bad


def _error(summary: Summary) -> Floats:
    return np.sqrt(ratio(summary.ticket_variance, summary.tickets))


def _binomial_tails(hits: Floats, trials: Floats, chance: Floats | float) -> tuple[Floats, Floats]:
    """The chances of at most and at least this many hits, which need not be a whole number."""
    misses = trials - hits
    at_most = np.where(misses < TOLERANCE, 1, special.betainc(misses, hits + 1, 1 - chance))
    at_least = np.where(hits < TOLERANCE, 1, special.betainc(hits, misses + 1, chance))
    return at_most, at_least


def _spread_tail(summary: Summary, sigma: Floats) -> Floats:
    """The chance of period means this far apart, were their true sigma the one given.

    Only the sampling of tickets is random: the periods are what happened. That makes the
    variance of their means a non-central chi-square, to which this fits a scaled central one
    (Patnaik 1949, "The non-central chi-square and F-distributions and their applications").
    """
    allowed = (sigma + TOLERANCE) ** 2
    expected = allowed + summary.noise
    noise_scale = summary.noise_scale * (1 + _HEAVY_TAILS * summary.thinness)
    variance = ratio(summary.noise * (4 * allowed + 2 * noise_scale), summary.periods - 1)
    # With no noise the distribution is a point, which this floor stands in for.
    scale = np.maximum(variance / (2 * expected), 1e-24 * expected)
    tail: Floats = special.chdtrc(expected / scale, summary.period_variance / scale)
    return tail


def _edge_tails(summary: Summary, limit: Floats, measure: Measure) -> tuple[Floats, Floats]:
    """The sigma test, with the mean on its generous side for a breach and strict for a pass."""
    good = side(measure)
    generous = sigma_allowed(_mean_bound(summary, good * _BOUND_Z, measure), limit, measure)
    strict = sigma_allowed(_mean_bound(summary, -good * _BOUND_Z, measure), limit, measure)
    as_bad = _spread_tail(summary, np.maximum(generous, 0))
    if (strict <= 0).any():
        # A mean that itself misses the floor's limit needs no spread to breach.
        as_bad = np.fmin(as_bad, mean_tails(summary, limit, measure)[0])
    return as_bad, np.where(strict > 0, 1 - _spread_tail(summary, np.maximum(strict, 0)), 1)


def _mean_bound(summary: Summary, z: float, measure: Measure) -> Floats:
    """The mean moved by `z` standard errors; for a share, Wilson's bound, corrected for steps."""
    if not measure.share:
        return summary.mean + z * _error(summary)
    n = np.maximum(summary.tickets, 1)
    share = np.clip(summary.mean + np.sign(z) / (2 * n), 0, 1)
    reach = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    bound: Floats = (share + z**2 / (2 * n) + reach) / (1 + z**2 / n)
    return bound
