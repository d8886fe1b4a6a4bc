"""When the alerts of one series and measure could next change."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.alerts.book import DRIFT, GATE_ALERTS
from monitor.alerts.episodes import Episodes
from monitor.alerts.held import episodes_of, outranks_drift
from monitor.alerts.limits import SlotLimits
from monitor.alerts.steps import Standing, day_variance, step_drift, step_gate, weigh_drift
from monitor.analysis.lookahead.history import WindowHistory
from monitor.analysis.lookahead.ticks import Ticks, merged
from monitor.arrays import Bools, Floats, Ints, starts_group
from monitor.durations import DAY
from monitor.gates.reading import Reading, read
from monitor.gates.rules import BREACH, PASS, Gate, gate_names
from monitor.gates.sequential import THRESHOLD
from monitor.gates.unit import holds_daily_figures
from monitor.policy import Measure
from monitor.snapshot import Alert
from monitor.stats.moments import Moments

# One change is often followed by another, which makes what was foreseen beyond it worthless.
_FIRST_BLOCK, _LARGEST_BLOCK = 32, 1_024


@dataclass(frozen=True)
class _Timeline(Reading):
    """A reading whose rows are times. `starts` count from each row's `origin`."""

    origin: Floats

    def since(self, times: Floats) -> Bools:
        return super().since(times - self.origin)


@dataclass(frozen=True)
class Units:
    """The ticks at which a config's scores start, and then cease, to be daily figures."""

    flips: Ints

    @classmethod
    def of(cls, whole: Sequence[WindowHistory]) -> "Units":
        history = max(whole, key=lambda h: (h.window.period <= DAY, h.window.length))
        times = history.changes
        daily = np.zeros(len(times), dtype=bool)
        if history.totals[-1].any():
            phase = history.open_period(times) * history.window.period % DAY
            for start in np.unique(phase).tolist():
                alike = np.flatnonzero(phase == start)
                for rows in np.array_split(alike, len(alike) // _LARGEST_BLOCK + 1):
                    periods = history.at(times[rows])
                    periods.starts[:] += start
                    daily[rows] = holds_daily_figures(periods)
        return cls(times[np.diff(daily, prepend=False)])

    def daily(self, times: Ints) -> Bools:
        return np.equal(self.flips.searchsorted(times, side="right") % 2, 1)


class Track:
    def __init__(
        self,
        measure: Measure,
        histories: Sequence[WindowHistory],
        limits: SlotLimits,
        slot: int,
        units: Units,
        stirs: Ints,
        ticks: Ticks,
    ) -> None:
        """`histories` has one for each window, and `stirs` are the ticks at which any of the
        config's tickets changes or leaves.
        """
        self._measure, self._histories, self.units, self._ticks = measure, histories, units, ticks
        self._limits, self._binding = limits.values[slot], limits.binding[slot]
        self._auto, self._plain = limits.auto[slot], limits.plain[slot]
        self._important = limits.important[slot]
        self._changes = merged(units.flips, *(history.changes for history in histories))
        self.stirs = stirs

    def repeats(self, whole: "Track") -> bool:
        """Whether this stratum always holds all the tickets, and so never alerts by itself."""
        return (
            not self._important
            and (self._auto, self._plain) == (whole._auto, whole._plain)
            and np.array_equal(self._limits, whole._limits, equal_nan=True)
            and all(
                np.array_equal(own.totals[0], all_.totals[0])
                and np.array_equal(own.tick, all_.tick)
                for own, all_ in zip(self._histories, whole._histories, strict=True)
            )
        )

    def wakes(self, now: int, alerts: Collection[Alert]) -> Iterator[int]:
        """Later ticks to evaluate, in order. They hold while these alerts stay as they are."""
        start, size, previous = int(self._changes.searchsorted(now, "right")), _FIRST_BLOCK, now
        while True:
            times = np.concatenate([[previous], self._changes[start : start + size]])
            unsettled, turned = self._probe(times, alerts)
            start += size
            end = self._changes[start] if start < len(self._changes) else self._ticks.last + 1
            # A change may wait for the next roll, or for an event of another stratum or measure.
            found = [times[unsettled | turned], self._ticks.next_roll(times[unsettled])]
            if unsettled.any():
                others = self.stirs[slice(*self.stirs.searchsorted([times[0], end]))]
                found.append(others[unsettled[times.searchsorted(others, "right") - 1]])
            wakes = merged(*found)
            yield from wakes[(wakes > now) & (wakes < end)].tolist()
            if start >= len(self._changes):
                return
            previous, size = times[-1], min(4 * size, _LARGEST_BLOCK)

    def _probe(self, times: Ints, alerts: Collection[Alert]) -> tuple[Bools, Bools]:
        """For each time: whether a rule would change these alerts, were there new tickets; and
        whether something that a firing alert keeps track of has turned since the time before.
        """
        # The 95th percentile needs histograms, which are not foreseen.
        unsettled = np.full(len(times), self._binding[Gate.P95])
        turned = np.zeros(len(times), dtype=bool)
        readings = [self._read(history, times) for history in self._histories]
        held = {(alert.alertname, alert.window): alert for alert in alerts}
        watched = {alert.window or alert.state.get("window") for alert in alerts}
        names = [GATE_ALERTS[name] for name in gate_names(self._measure)]
        for reading, slower in zip(readings, [*readings[1:], readings[-1]], strict=True):
            if reading.window.name in watched:
                turned[1:] |= np.diff(reading.summary.tickets > 0)
            for gate in (Gate.MEAN, Gate.SIGMA, Gate.EDGE):
                breach = reading.states[:, gate] == BREACH
                if alert := held.get((names[gate], reading.window.name)):
                    unsettled |= self._gate_moves(gate, reading, slower, alert)
                    turned[1:] |= np.diff(breach)
                elif self._binding[gate]:
                    unsettled |= breach
        if self._binding[Gate.MEAN]:
            news = not any(map(outranks_drift, alerts))
            unsettled |= _drift_moves(readings, held.get((DRIFT, "")), news)
        return unsettled, turned

    def _read(self, history: WindowHistory, times: Ints) -> _Timeline:
        plain = self.units.daily(times) if self._auto else np.full(len(times), self._plain)
        # From one time to the next, most windows stay as they were.
        opens = history.open_period(times)
        differs = starts_group(history.changes.searchsorted(times, "right"), opens, plain)
        periods = history.at(times[differs])
        moments = Moments(periods.count, periods.mean, periods.m2)
        limits = np.tile(self._limits, (len(periods.count), 1))
        reading = read(
            self._measure, history.window, periods.starts, moments, limits, plain[differs]
        )
        if not differs.all():
            reading = reading.take(np.cumsum(differs) - 1)
        return _Timeline(**vars(reading), origin=(opens * history.window.period).astype(float))

    def _gate_moves(self, gate: Gate, reading: _Timeline, slower: Reading, alert: Alert) -> Bools:
        always = np.ones(len(reading.origin), dtype=bool)
        before = _repeated(alert, len(always))
        # A breach lasts from its row until the next.
        breach = reading.states[:, gate] == BREACH
        lasted = np.concatenate([breach[:1], breach[:-1]])
        before = before._replace(
            met_since=before.met_since - reading.origin,
            breached_at=np.where(lasted, 0, before.breached_at - reading.origin),
        )
        may_page = always & self._important & (reading.window.severity == "critical")
        standing = Standing(always, may_page, always)
        after = step_gate(gate, reading, before, standing, slower.states[:, gate] == PASS)
        return _differ(before, after._replace(breached_at=before.breached_at))


def _drift_moves(readings: Sequence[Reading], alert: Alert | None, news: bool) -> Bools:
    moves = np.zeros(len(readings[0].limits), dtype=bool)
    if alert is None and not news:
        return moves
    drift = weigh_drift(readings, day_variance(readings))
    if alert is None and not (drift.evidence >= THRESHOLD).any():
        return moves
    names = [reading.window.name for reading in readings]
    source = np.full(len(moves), names.index(str(alert.state["window"])) if alert else 0)
    before, may = _repeated(alert, len(moves)), np.full(len(moves), news)
    after, new_source = step_drift(drift, before, source, Standing(may, may, ~moves))
    moved: Bools = (new_source != source) & (alert is not None)
    return _differ(before, after) | moved


def _repeated(alert: Alert | None, rows: int) -> Episodes:
    return Episodes(*np.repeat(episodes_of([alert]), rows, axis=1))


def _differ(before: Episodes, after: Episodes) -> Bools:
    old, new = np.array(before), np.array(after)
    differ: Bools = ((old != new) & ~(np.isnan(old) & np.isnan(new))).any(axis=0)
    return differ
