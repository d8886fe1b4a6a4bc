"""Runs the product's gate and alert functions on many simulated series at once."""

from dataclasses import dataclass, field

import numpy as np

from monitor.alerts.episodes import OFF, PAGING, Episodes
from monitor.alerts.steps import Standing, day_variance, step_drift, step_gate, weigh_drift
from monitor.durations import DAY
from monitor.gates.reading import read
from monitor.gates.rules import BREACH, PASS, Gate
from monitor.gates.sequential import THRESHOLD
from monitor.gates.summary import summarise
from monitor.settings.schema import Settings
from monitor.stats.moments import Moments
from tests.support.scores import SCORES, shares

POLICY = Settings().policy()
GATES = (Gate.MEAN, Gate.SIGMA, Gate.EDGE)
RULES = MEAN, SIGMA, FLOOR, DRIFT = range(4)
NAIVE_HOLD = 5


def draw(rng, measure, tickets, means, shape="skewed"):
    """Counts, sums and sums of squares, stacked, of this many tickets around these true means."""
    tickets, means = np.broadcast_arrays(tickets, means)
    if POLICY.measures[measure].share:
        hits = rng.binomial(tickets, means)
        return np.array([tickets, hits, hits], dtype=float)
    counts = rng.multinomial(tickets, shares(means, shape))
    return np.array([tickets, counts @ SCORES, counts @ SCORES**2])


def to_moments(sums):
    n, total, squares = sums
    mean = total / np.maximum(n, 1)
    return Moments(n, mean, np.maximum(squares - total * mean, 0))


@dataclass
class Trace:
    """What happened at each evaluation."""

    levels: list = field(default_factory=list)
    """[evaluation][rule, series]"""
    go: list = field(default_factory=list)
    ticket_rule: list = field(default_factory=list)
    period_rule: list = field(default_factory=list)

    def starts(self, rules=RULES):
        """By series, the alerts started. A page, and the warning that follows it, are two."""
        levels = np.array(self.levels)[:, list(rules)]
        before = np.concatenate([np.zeros_like(levels[:1]), levels[:-1]])
        return ((levels != before) & (levels != OFF)).sum(axis=(0, 1))

    def episodes(self):
        """By series, the alerts started from nothing."""
        on = np.array(self.levels) != OFF
        return on[0].sum(axis=0) + (on[1:] & ~on[:-1]).sum(axis=(0, 1))

    def first(self, rules=RULES):
        """By series, the evaluations until one of these rules fired; infinite if none did."""
        on = (np.array(self.levels)[:, list(rules)] != OFF).any(axis=1)
        return np.where(on.any(axis=0), on.argmax(axis=0) + 1, np.inf)

    def paging(self):
        """[evaluation, series]"""
        return (np.array(self.levels) == PAGING).any(axis=1)

    def naive_alerts(self):
        """How often plain period sigma had stayed over its limit for five evaluations."""
        spans = np.lib.stride_tricks.sliding_window_view(self.period_rule, NAIVE_HOLD, axis=0)
        held = spans.all(axis=2)
        return int((held[1:] & ~held[:-1]).sum()), float(held.mean())


def history_needed(window):
    """Periods that fill the window, and a day for the early warning's variance."""
    return max(window.periods, DAY // window.period)


def simulate(measure, window, history, arrivals, *, naive=False, day_long=True):
    """Judge one window after each arrival.

    `history` is `draw`'s [3, series, period], and `arrivals` the same with a last axis for the
    parts in which each period arrives. With `day_long`, the early warning has a day's variance
    even in a shorter window, as it does under the default windows.
    """
    measure, limits = POLICY.measures[measure], POLICY.gates[measure]
    series, past = history.shape[1:]
    row = [limits.mean, limits.sigma, limits.edge, limits.p95]
    limits = np.tile(np.array(row, dtype=float), (series, 1))
    gated = [gate for gate in GATES if row[gate] is not None]
    padding = np.zeros((3, series, history_needed(window)))
    sums = np.concatenate([padding, history, np.zeros(arrivals.shape[:3])], axis=2)
    past += padding.shape[2]
    day = sums[:, :, past - padding.shape[2] : past].sum(axis=2)
    episodes = np.array([Episodes.none(series) for _ in RULES])
    plain, trace = np.zeros(series, dtype=bool), Trace()
    for period in range(past, sums.shape[2]):
        first = period - window.periods + 1
        starts = np.arange(first, period + 1.0) * window.period
        day -= sums[:, :, period - padding.shape[2]]
        for part in np.moveaxis(arrivals[:, :, period - past], -1, 0):
            sums[:, :, period] += part
            day += part
            moments = to_moments(sums[:, :, first : period + 1])
            reading = read(measure, window, starts, moments, limits, plain)
            variance = day_variance([reading])
            if day_long and window.length < DAY:
                n, _, m2 = to_moments(day)
                variance = m2 / np.maximum(n - 1, 1)
            _step(reading, variance, episodes, gated, fresh=part[0] > 0)
            levels = episodes[:, 0].astype(np.int8)
            trace.levels.append(levels)
            trace.go.append((reading.states[:, gated] == PASS).all(axis=1) & ~levels.any(axis=0))
            if naive:
                spread = summarise(moments, 1, plain)
                trace.ticket_rule.append(spread.ticket_variance > row[Gate.SIGMA] ** 2)
                trace.period_rule.append(spread.period_variance > row[Gate.SIGMA] ** 2)
    return trace


def _step(reading, variance, episodes, gated, fresh):
    """As the judge does: only series that breach or have an alert go through the rules."""
    drift = weigh_drift([reading], variance)
    rows = np.flatnonzero((drift.evidence[0] >= THRESHOLD) | (episodes[DRIFT, 0] != OFF))
    if len(rows):
        news = (episodes[:DRIFT, 0, rows] != PAGING).all(axis=0)
        before, standing = Episodes(*episodes[DRIFT][:, rows]), Standing(news, news, fresh[rows])
        source = np.zeros(len(rows), dtype=int)
        episodes[DRIFT][:, rows] = step_drift(drift.take(rows), before, source, standing)[0]
    for gate in gated:
        rows = np.flatnonzero((reading.states[:, gate] == BREACH) | (episodes[gate, 0] != OFF))
        if len(rows):
            yes = np.ones(len(rows), dtype=bool)
            standing = Standing(yes, yes & (reading.window.severity == "critical"), fresh[rows])
            before = Episodes(*episodes[gate][:, rows])
            episodes[gate][:, rows] = step_gate(gate, reading.take(rows), before, standing, ~yes)
