"""Reduces observations to one summary for each series and period that they touch."""

from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints, distinct, sum_by
from monitor.policy import Measure
from monitor.stats.bins import to_bins
from monitor.stats.moments import Moments, pool
from monitor.tickets.roster import Roster


@dataclass(frozen=True)
class Summary:
    """By cell."""

    moments: Moments
    fractional: Floats
    lost: Floats
    bin_cell: Ints
    bin: Ints
    bin_count: Ints


class Cells:
    """The cells that some observations fall in: their strata's, then their configs' `_all`."""

    def __init__(self, slot: Ints, period: Ints, roster: Roster) -> None:
        width = len(roster.series)
        strata, self._of_observation = distinct(period * width + slot)
        wholes, self._whole_of = distinct(strata - strata % width + roster.all_slot[strata % width])
        self._strata, self._wholes = len(strata), len(wholes)
        self.period, self.slot = np.divmod(np.concatenate([strata, wholes]), width)
        self.handled = self._count(self._of_observation)

    def summarise(self, measure: Measure, values: Floats | None, failure: Floats) -> Summary:
        cell = self._of_observation
        scored = np.zeros(len(cell), dtype=bool) if values is None else ~np.isnan(values)
        lost = self._count(cell[~scored & (failure > 0)])
        if values is None:
            cell, values = cell[:0], failure[:0]
        elif not scored.all():
            cell, values = cell[scored], values[scored]

        strata = pool(cell, self._strata, values)
        wholes = pool(self._whole_of, self._wholes, strata.mean, strata)
        moments = Moments(*map(np.concatenate, zip(strata, wholes, strict=True)))
        fractional = self._count(cell[values != np.rint(values)])

        bins = to_bins(values, measure)
        used, index = distinct(bins)
        width = max(len(used), 1)
        entries, counts = sum_by(cell * width + index)
        cell, index = np.divmod(entries, width)
        return Summary(
            moments,
            fractional,
            lost,
            np.concatenate([cell, self._whole_of[cell] + self._strata]),
            np.tile(used[index], 2),
            np.tile(counts, 2),
        )

    def _count(self, cell: Ints) -> Floats:
        strata = np.bincount(cell, minlength=self._strata)
        return np.concatenate([strata, np.bincount(self._whole_of, strata, self._wholes)])
