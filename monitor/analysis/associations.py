"""Tests of whether one recorded field goes with a measure's level, spread or swing.

Tickets are the units within a period, and periods are the units between them. So neither
twenty runs of one ticket nor a bad day that a field happened to share passes for evidence.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from monitor.analysis.layout import Layout
from monitor.arrays import Floats, Ints, distinct

_FEWEST = 5
"""Tickets, or periods, on each side of a comparison."""
_TINY = 1e-300


@dataclass(frozen=True)
class Test:
    chance: float
    """Of so strong an association, if there were none."""
    level: int | None = None
    """The level that stands out; None for a test across periods, which is of all at once."""

    @property
    def of_periods(self) -> bool:
        return self.level is None


class Split:
    """Runs by a field's level, averaged to units: one for each level that a ticket has."""

    def __init__(self, layout: Layout, level: Ints) -> None:
        self.levels = int(level.max()) + 1
        self.periods = layout.periods
        units, self._unit = distinct(layout.observation * self.levels + level)
        self._runs = np.bincount(self._unit)
        member = np.empty(len(units), np.int64)
        member[self._unit] = np.arange(len(level))
        self.level, self.period = level[member], layout.period[member]
        self._ticket = layout.ticket[member]
        self.count = self._table(None)
        self._in_period = self.count.sum(axis=1)
        self.mix = self.count / self._in_period[:, None]

    def units(self, runs: Floats) -> Floats:
        return np.bincount(self._unit, runs) / self._runs

    def level_means(self, values: Floats) -> Floats:
        return np.bincount(self.level, values) / np.bincount(self.level)

    @cached_property
    def mix_varies(self) -> bool:
        """Whether periods differ in their levels by much more than random dealing gives."""
        expected = np.outer(self._in_period, self.count.sum(axis=0) / len(self.level))
        chi_square = np.sum((self.count - expected) ** 2 / expected)
        freedom = (self.periods - 1) * (self.levels - 1)
        return bool(freedom and special.chdtrc(freedom, chi_square) < 1e-3)

    def within_periods(self, values: Floats) -> list[Test]:
        """Score tests of each level against the other tickets of the same periods."""
        residual = self._centre(values)
        variance = np.bincount(self.period, residual**2) / np.maximum(self._in_period - 1, 1)
        information = self.count * (1 - self.mix)
        tests = []
        for level in range(1 if self.levels == 2 else self.levels):
            if information[:, level].sum() < _FEWEST / 2:
                continue
            score = ((self.level == level) - self.mix[self.period, level]) * residual
            # Each estimate is too small for some rare level with skewed scores; never both.
            by_ticket = np.sum(np.bincount(self._ticket, score) ** 2)
            by_model = information[:, level] @ variance
            chi_square = score.sum() ** 2 / max(by_ticket, by_model, _TINY)
            tests.append(Test(float(special.chdtrc(1, chi_square)), level))
        return tests

    def effects_within(self, values: Floats) -> Floats:
        """What each level adds, by least squares with each period's own mean held fixed."""
        normal = np.diag(self.count.sum(axis=0)) - self.count.T @ self.mix
        totals = np.bincount(self.level, self._centre(values))
        return np.asarray(np.linalg.lstsq(normal, totals, rcond=1e-9)[0], float)

    def between_periods(self, values: Floats) -> list[Test]:
        """An F test of whether period means follow the period's mix of levels."""
        if not self.mix_varies:
            return []
        _, explained, left, rank = self._regress_periods(values)
        freedom = self.periods - rank - 1
        if freedom < 3:
            return []
        return [Test(float(special.fdtrc(rank, freedom, explained / rank / (left / freedom))))]

    def effects_between(self, values: Floats) -> Floats:
        """For each period, the part of its mean that its mix of levels accounts for."""
        return self._regress_periods(values)[0]

    def swings(self, values: Floats) -> list[Test]:
        """For each level, whether its gap to the other tickets changes from period to period."""
        residual = self._centre(values)
        overall = np.bincount(self.period, residual**2) / np.maximum(self._in_period - 1, 1)
        kurtosis = max(0.0, np.mean(residual**4) / max(np.mean(residual**2) ** 2, _TINY) - 3)
        totals, squares = self._table(residual), self._table(residual**2)
        inside = squares - totals**2 / np.maximum(self.count, 1)
        freedom = np.maximum(self.count - 1, 0)
        tests = []
        for level in range(self.levels):
            own, rest = self.count[:, level], self._in_period - self.count[:, level]
            both = (own > 0) & (rest > 0)
            periods, own_freedom = int(both.sum()), freedom[:, level].sum()
            rest_freedom = freedom.sum() - own_freedom
            if periods < _FEWEST or min(own_freedom, rest_freedom) < _FEWEST:
                continue
            own, rest = own[both], rest[both]
            # A bad period is also a noisy one, for scores that are mostly perfect.
            scale = np.maximum(overall[both] / max(overall.mean(), _TINY), 1)
            noise = scale * (
                inside[:, level].sum() / own_freedom / own
                + (inside.sum() - inside[:, level].sum()) / rest_freedom / rest
            )
            noise = np.maximum(noise, 1e-12 * overall.mean() + _TINY)
            gap = totals[both, level] * (1 / own + 1 / rest)
            ratio = np.sum((gap - np.average(gap, weights=1 / noise)) ** 2 / noise) / (periods - 1)
            # Means of a few skewed scores have heavy tails, which cost degrees of freedom.
            effective = (periods - 1) / (1 + kurtosis * np.mean(1 / own + 1 / rest))
            chance = special.fdtrc(effective, min(own_freedom, rest_freedom), ratio)
            tests.append(Test(float(chance), level))
        return tests

    def gaps(self, values: Floats, level: int) -> Floats:
        """For each period, how far a level's gap to the other tickets is from its usual one."""
        own = self.count[:, level]
        information = own * (1 - self.mix[:, level])
        total = self._table(self._centre(values))[:, level]
        usual = total.sum() / information.sum()
        return np.where(information > 0, total / np.maximum(information, _TINY) - usual, 0.0)

    def _regress_periods(self, values: Floats) -> tuple[Floats, float, float, int]:
        means = np.bincount(self.period, values) / self._in_period
        noise = np.mean(self._centre(values) ** 2) / self._in_period
        weight = 1 / (max(0.0, means.var(ddof=1) - noise.mean()) + noise + _TINY)
        weight /= weight.max()
        means = means - np.average(means, weights=weight)
        mix = self.mix - np.average(self.mix, axis=0, weights=weight)
        root = np.sqrt(weight)
        slopes, _, rank, _ = np.linalg.lstsq(mix * root[:, None], means * root, rcond=1e-9)
        fitted = mix @ slopes
        left = max(float(weight @ (means - fitted) ** 2), 1e-12 * float(weight @ means**2), _TINY)
        return fitted, float(weight @ fitted**2), left, int(rank)

    def _centre(self, values: Floats) -> Floats:
        means: Floats = np.bincount(self.period, values) / self._in_period
        return values - means.take(self.period)

    def _table(self, values: Floats | None) -> Floats:
        """Totals, or counts, as [period, level]."""
        cells = np.bincount(
            self.period * self.levels + self.level, values, self.periods * self.levels
        )
        return cells.reshape(self.periods, self.levels).astype(float)
