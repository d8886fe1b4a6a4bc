"""Tells daily figures, which the plain rule judges, from tickets."""

import numpy as np

from monitor.arrays import Bools, starts_group
from monitor.durations import DAY
from monitor.stats.periods import Periods


def holds_daily_figures(periods: Periods) -> Bools:
    """Whether most days hold exactly one score, and most of those are not whole numbers."""
    days = np.flatnonzero(starts_group(periods.starts // DAY))
    count = np.add.reduceat(periods.count, days, axis=1)
    single = count == 1
    fractional = single & (np.add.reduceat(periods.fractional, days, axis=1) > 0)
    singles = single.sum(axis=1)
    daily: Bools = (2 * singles > (count > 0).sum(axis=1)) & (2 * fractional.sum(axis=1) > singles)
    return daily
