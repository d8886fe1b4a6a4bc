"""A window's figures: the mean, both sigmas, and the sampling noise that separates them."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.stats.moments import Moments, pool_rows


@dataclass(frozen=True)
class Summary:
    """One entry for each series. What cannot be computed is NaN."""

    tickets: Floats
    mean: Floats
    ticket_variance: Floats
    counted: Bools
    """[series, period]: the periods behind `period_variance`."""
    periods: Floats
    period_variance: Floats
    noise: Floats
    """The part of `period_variance` that the sampling of tickets would give by itself."""
    noise_scale: Floats
    """A period's sampling variance, weighted by itself: thin periods make `noise` less certain."""
    thinness: Floats
    """The mean of 1 / tickets over the counted periods."""
    plain: Bools
    """Whether single scores are judged, with no allowance for noise."""
    sigma: Floats

    def take(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def counted_periods(count: Floats, min_tickets: int) -> Bools:
    """Periods with enough tickets. The open one also needs half the others' average.

    >>> counted_periods(np.array([[40.0, 3, 60, 24], [40, 3, 60, 25]]), 10).tolist()
    [[True, False, True, False], [True, False, True, True]]
    """
    counted = count >= min_tickets
    closed = counted[:, :-1]
    counted[:, -1] &= 2 * count[:, -1] * closed.sum(axis=1) >= _dot(count[:, :-1], closed)
    return counted


def summarise(moments: Moments, min_tickets: int, plain: Bools) -> Summary:
    """Reduce [series, period] moments."""
    whole = pool_rows(moments)
    ticket_variance = ratio(whole.m2, whole.n - 1)
    counted = counted_periods(moments.n, min_tickets)
    weight = counted.astype(float)
    means = pool_rows(Moments(weight, moments.mean, np.zeros_like(weight)))
    period_variance = ratio(means.m2, means.n - 1)

    inverse = weight / np.maximum(moments.n, 1)
    within = ratio(_dot(moments.m2, weight), _dot(moments.n, weight) - means.n)
    # Periods of one ticket cannot tell noise from swing, so all their spread may be noise.
    within = np.where(np.isnan(within), ticket_variance, within)
    inverse_sum = inverse.sum(axis=1)
    # The pooled estimate is too low when the thin periods are also the noisy ones.
    own = _dot(moments.m2 / np.maximum(moments.n - 1, 1), inverse)
    noise = ratio(np.maximum(within * inverse_sum, own), means.n)
    return Summary(
        tickets=whole.n,
        mean=np.where(whole.n > 0, whole.mean, np.nan),
        ticket_variance=ticket_variance,
        counted=counted,
        periods=means.n,
        period_variance=period_variance,
        noise=noise,
        noise_scale=within * ratio(_dot(inverse, inverse), inverse_sum),
        thinness=ratio(inverse_sum, means.n),
        plain=plain,
        sigma=np.sqrt(np.maximum(np.where(plain, ticket_variance, period_variance - noise), 0)),
    )


def only(moments: Moments, periods: Bools) -> Moments:
    """The same moments with every other period emptied."""
    return Moments(*(array * periods for array in moments))


def _dot(left: Floats, right: Floats | Bools) -> Floats:
    return np.vecdot(left, right)  # type: ignore[no-any-return]
