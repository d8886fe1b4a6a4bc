"""The next tick at which any alert could change."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from monitor.alerts.book import Subject, subject_of
from monitor.alerts.calm import CALM_PERIODS
from monitor.alerts.limits import SlotLimits
from monitor.analysis.lookahead.history import WindowHistory, window_histories
from monitor.analysis.lookahead.quiet import quiet_moments
from monitor.analysis.lookahead.ticks import NEVER, Ticks, merged
from monitor.analysis.lookahead.track import Track, Units
from monitor.arrays import Ints
from monitor.events.batch import MICROS, Batch
from monitor.policy import FAILURE, Policy
from monitor.snapshot import Alert
from monitor.tickets.intake import Intake
from monitor.tickets.roster import Roster
from monitor.tickets.rows import Rows

_STEERING = ("calm_since", "relapses", "met_since", "window")
"""What an alert remembers that changes how its rule will treat later tickets."""
_TIMERS = ("met_since", "breached_at")
"""What a rule waits one window's length after."""


class Schedule:
    def __init__(self, batch: Batch, policy: Policy, ticks: Ticks) -> None:
        """`batch` is in order of arrival, and each event arrives when its ticket is handled."""
        self._policy, self._ticks = policy, ticks
        intake = Intake(policy)
        rows = intake.apply(batch).rows
        changes = intake.drain()
        quiet = ticks.on_or_after(quiet_moments(changes, policy, ticks.last))
        self._quiet = merged(quiet, np.array([ticks.last]))
        self._tracks = dict(_tracks(rows, changes.roster, policy, ticks))
        self._foreseen: dict[Subject, tuple[object, Iterator[int]]] = {}
        """For each track, the alerts that its wakes were foreseen under, and those wakes."""
        self._next: dict[Subject, int] = {}

    def after(self, now: int, firing: Sequence[Alert]) -> int:
        """Call it with each tick that it gave, once evaluated, and with none after the last."""
        alerts = {subject: list(own) for subject, own in groupby(firing, subject_of)}
        for subject, track in self._tracks.items():
            own = alerts.get(subject, [])
            standing = [(alert.key, *map(alert.state.get, _STEERING)) for alert in own]
            if subject not in self._foreseen or self._foreseen[subject][0] != standing:
                self._foreseen[subject], self._next[subject] = (
                    (standing, track.wakes(now, own)),
                    now,
                )
            while self._next[subject] <= now:
                self._next[subject] = next(self._foreseen[subject][1], NEVER)
        quiet = int(self._quiet[self._quiet.searchsorted(now, "right")])
        timers = [self._timer(alert, name) for alert in firing for name in _TIMERS]
        due = min(quiet, *self._next.values(), *(time for time in timers if time > now), NEVER)
        # Only new tickets resolve an alert, so those of the skipped ticks must not be new then.
        if self._ticks.before(due) > now:
            due = self._ticks.before(due)
        # A page on a spread takes some periods with no breach seen for a lapse.
        pages = (a for a in firing if a.severity == "critical" and a.gate != "mean")
        checks = [self._timer(alert, "breached_at", CALM_PERIODS) for alert in pages]
        return min([due, *(time for time in checks if time > now)])

    def _timer(self, alert: Alert, start: str, periods: int | None = None) -> int:
        """The tick at which so many periods, or a window's, have passed since a remembered time."""
        if not (alert.window and start in alert.state):
            return NEVER
        window = self._policy.windows[alert.window]
        wait = (periods or window.periods) * window.period
        time = float(alert.state[start]) + wait + self._policy.measures[alert.measure].settle
        return int(self._ticks.on_or_after(np.array([round(time * MICROS)]))[0])


def _tracks(
    rows: Rows, roster: Roster, policy: Policy, ticks: Ticks
) -> Iterator[tuple[Subject, Track]]:
    """One for each series and measure that has tickets and a binding gate."""
    limits = {}
    for name, measure in policy.measures.items():
        own = SlotLimits(policy, measure)
        own.fill(roster, np.arange(len(roster.series)))
        unheard = name == FAILURE and not any(c.has_status for c in roster.configs.values())
        if own.binding.any() and not unheard:
            limits[name] = own
    gated = [policy.measures[name] for name in limits]
    histories: dict[tuple[int, str], list[WindowHistory]] = defaultdict(list)
    for settle in {measure.settle for measure in gated}:
        measures = [measure for measure in gated if measure.settle == settle]
        for window in policy.windows.values():
            for key, history in window_histories(rows, roster, measures, window, ticks):
                histories[key].append(history)

    # Each `_all` comes before its strata.
    wholes: dict[tuple[int, str], Track] = {}
    stirs = _stirs(rows, roster, policy, ticks)
    for (slot, name), found in histories.items():
        series, all_slot = roster.series[slot], int(roster.all_slot[slot])
        assert series is not None
        measure, whole = policy.measures[name], wholes.get((all_slot, name))
        if whole is None:
            stirred = merged(stirs[slot], *(history.changes for history in found))
            track = Track(measure, found, limits[name], slot, Units.of(found), stirred, ticks)
            wholes[slot, name] = track
        else:
            track = Track(measure, found, limits[name], slot, whole.units, whole.stirs, ticks)
            if track.repeats(whole):
                continue
        if limits[name].binding[slot].any():
            yield (series.config, series.stratum, name), track


def _stirs(rows: Rows, roster: Roster, policy: Policy, ticks: Ticks) -> dict[int, Ints]:
    """By the slot of its `_all`, the ticks at which a config's events arrive or settle."""
    settles = {0.0, *(measure.settle for measure in policy.measures.values())}
    wholes = roster.all_slot[roster.slot[np.abs(rows.series)]]
    stirs = {}
    for config in roster.configs.values():
        times = np.sort(rows.time[wholes == config.slot])
        stirs[config.slot] = merged(*(ticks.counted_at(times, settle) for settle in settles))
    return stirs
