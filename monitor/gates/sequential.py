"""The early warning's test: a CUSUM against a mean gate (Page 1954, "Continuous inspection
schemes").

Its statistic is the largest log-likelihood ratio, of "slipped past the limit" to "at the limit",
over every run of periods that ends now. Computed from the periods and not carried along, it
does not depend on the order of arrival, and is the same after a restart and on every replica.
"""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.gates.rules import side
from monitor.gates.summary import ratio
from monitor.policy import Measure
from monitor.stats.moments import Moments

THRESHOLD = 12.0
"""The log-likelihood ratio at which the warning fires."""

_RANGE_SLIP = 0.1
"""The slip that it is tuned to, as a share of a bounded measure's range: 0.4 for quality."""
_SIGMA_SLIP = 0.4
"""The same for an unbounded measure, in ticket sigmas."""
_ODDS_SLIP = 2.0
"""The same for a share: the odds of a bad ticket, against their odds at the limit."""
_TICKET_CAP = 2.0
"""The most evidence that one ticket may give."""


class Run(NamedTuple):
    """For each series, the run of periods up to now that speaks most for a slip."""

    evidence: Floats
    first: Ints


def slipped_level(limit: Floats, variance: Floats, measure: Measure) -> Floats:
    """The mean that the test is tuned to."""
    if measure.share:
        bad = _bad_share(limit, measure)
        return _bad_share(_ODDS_SLIP * bad / (1 + (_ODDS_SLIP - 1) * bad), measure)
    if measure.low is None or measure.high is None:
        return limit - side(measure) * _SIGMA_SLIP * np.sqrt(variance)
    return limit - side(measure) * _RANGE_SLIP * (measure.high - measure.low)


def period_evidence(moments: Moments, limit: Floats, variance: Floats, measure: Measure) -> Floats:
    """[series, period] log-likelihood ratios. `variance` is of single tickets, and NaN gives 0."""
    limit, variance = limit[:, None], variance[:, None]
    if measure.share:
        cost = np.log1p((_ODDS_SLIP - 1) * _bad_share(limit, measure))
        each = _bad_share(moments.mean, measure) * np.log(_ODDS_SLIP) - cost
    else:
        slip = np.abs(limit - slipped_level(limit, variance, measure))
        if measure.bounded and measure.worst is not None:
            # After a day of near-perfect scores, a few bad ones must not look impossible.
            variance = np.maximum(variance, slip * np.abs(limit - measure.worst) / _TICKET_CAP)
        else:
            # One huge latency lifts its period's variance as well as its mean.
            variance = np.maximum(variance, moments.m2 / np.maximum(moments.n - 1, 1))
        each = ratio(slip * (side(measure) * (limit - moments.mean) - slip / 2), variance)
    return np.where(np.isnan(each), 0, moments.n * np.minimum(each, _TICKET_CAP))


def worst_run(evidence: Floats) -> Run:
    """
    >>> [x.tolist() for x in worst_run(np.array([[9.0, -20, 5, -1, 4]]))]
    [[8.0], [2]]
    """
    totals = np.cumsum(evidence[:, ::-1], axis=1)
    return Run(np.maximum(totals.max(axis=1), 0), evidence.shape[1] - 1 - totals.argmax(axis=1))


def runs_from(evidence: Floats) -> Floats:
    """[series, period]: the most evidence in any run that starts there, wherever it ends.

    >>> runs_from(np.array([[9.0, -20, 5, 4, -1]])).tolist()
    [[9.0, 0.0, 9.0, 4.0, 0.0]]
    """
    totals = np.cumulative_sum(evidence[:, ::-1], axis=1, include_initial=True)
    runs: Floats = (totals - np.minimum.accumulate(totals, axis=1))[:, :0:-1]
    return runs


def _bad_share(share: Floats, measure: Measure) -> Floats:
    return 1 - share if measure.higher_is_better else share
