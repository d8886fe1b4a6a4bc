"""When each config's measures have arrived, and which of their tickets' times they covered.

All of it follows from the log, in a size that does not depend on traffic.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from monitor.alerts.slots import grown
from monitor.arrays import Floats, Ints
from monitor.durations import DAY, HOUR

HISTORY = 28 * DAY
_HOURS = HISTORY // HOUR
_LAGS = 64


class Timeline:
    """For each row, the first and last moment seen in each recent hour.

    That holds every gap of an hour or more, and a sample of the shorter ones. Both rings only
    ever take a maximum, so order and batching do not matter, and a new hour overwrites an old one.
    """

    def __init__(self) -> None:
        self._last = np.empty((0, _HOURS))
        self._first = np.empty((0, _HOURS))
        """Mirrored within its hour, so that the earliest moment is the largest."""
        self.newest = np.empty(0)

    def clear(self, row: int) -> None:
        self._last, self._first = grown(self._last, row + 1), grown(self._first, row + 1)
        self.newest = grown(self.newest, row + 1)
        self._last[row] = self._first[row] = self.newest[row] = -np.inf

    def add(self, rows: Ints, times: Floats) -> None:
        hours = np.floor(times / HOUR)
        cells = rows * _HOURS + hours.astype(np.int64) % _HOURS
        np.maximum.at(self._last.reshape(-1), cells, times)
        np.maximum.at(self._first.reshape(-1), cells, _mirror(times, hours))
        np.maximum.at(self.newest, rows, times)

    def marks(self, row: int) -> tuple[Floats, Floats]:
        """The first and last moment of each hour that had any, oldest first."""
        kept = np.flatnonzero(self._last[row] > self.newest[row] - HISTORY)
        kept = kept[self._last[row, kept].argsort()]
        last = self._last[row, kept]
        return _mirror(self._first[row, kept], np.floor(last / HOUR)), last


def _mirror(times: Floats, hours: Floats) -> Floats:
    return (2 * hours + 1) * HOUR - times


class MeasureFeeds:
    """One measure's feeds, a row for each config."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.arrivals = Timeline()
        self.tickets = Timeline()
        self._lags = np.empty((0, _LAGS))
        self._counts = np.empty(0, dtype=np.int64)

    def row(self, config: str) -> int:
        """The config's row, made if it has none."""
        if config not in self.rows:
            row = min(set(range(len(self.rows) + 1)).difference(self.rows.values()))
            self.rows[config] = row
            self.arrivals.clear(row)
            self.tickets.clear(row)
            self._lags, self._counts = grown(self._lags, row + 1), grown(self._counts, row + 1)
            self._counts[row] = 0
        return self.rows[config]

    def add(self, rows: Ints, event_time: Floats, received_at: Floats) -> None:
        self.arrivals.add(rows, received_at)
        self.tickets.add(rows, event_time)
        # Only each row's newest lags are kept. NumPy sorts narrow integers by radix.
        order = rows.astype(np.min_scalar_type(len(self._counts))).argsort(kind="stable")
        counts = np.bincount(rows, minlength=len(self._counts))
        self._counts += counts
        row, back = np.nonzero(np.arange(_LAGS) < counts[:, None])
        events = order[np.cumsum(counts)[row] - 1 - back]
        lags = np.maximum(received_at[events] - event_time[events], 0)
        self._lags[row, (self._counts[row] - 1 - back) % _LAGS] = lags

    def lag(self, row: int) -> "Lag":
        lags = np.sort(self._lags[row, : min(self._counts[row], _LAGS)])
        return Lag(float(lags[len(lags) // 2]), float(lags[len(lags) * 9 // 10]))


@dataclass(frozen=True)
class Lag:
    """Seconds from a ticket's handling to the measure's arrival, over the newest arrivals."""

    median: float
    p90: float


class Feeds:
    """Plain data, which a checkpoint may pickle."""

    def __init__(self) -> None:
        self.measures: dict[str, MeasureFeeds] = {}

    def __iter__(self) -> Iterator[tuple[str, str, MeasureFeeds, int]]:
        """Config, measure, that measure's feeds, and the config's row in them."""
        for measure, feeds in self.measures.items():
            for config, row in feeds.rows.items():
                yield config, measure, feeds, row

    def of(self, measure: str) -> MeasureFeeds:
        if measure not in self.measures:
            self.measures[measure] = MeasureFeeds()
        return self.measures[measure]

    def keep_only(self, configs: Collection[str]) -> None:
        for feeds in self.measures.values():
            feeds.rows = {config: row for config, row in feeds.rows.items() if config in configs}
