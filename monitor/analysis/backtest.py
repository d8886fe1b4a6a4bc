"""Replays history through the engine, and lists the alerts that would have fired."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import msgspec
import numpy as np

from monitor.alerts.book import moment
from monitor.analysis.incidents import Incident, incidents
from monitor.analysis.lookahead.schedule import Schedule
from monitor.analysis.lookahead.ticks import Ticks
from monitor.analysis.periods import known_times, with_arrivals
from monitor.analysis.source import handled_at
from monitor.engine.engine import Engine
from monitor.errors import UserError
from monitor.events.batch import MICROS, Batch
from monitor.policy import Policy
from monitor.snapshot import Alert

_EVENTS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Backtest:
    events: int
    since: datetime
    until: datetime
    incidents: Sequence[Incident]
    alerts: Sequence[Alert]
    """Newest first, each in the words with which it fired. Those still firing have no end."""
    evaluations: int


def backtest(
    batch: Batch, policy: Policy, advance: Callable[[float], None] = lambda share: None
) -> Backtest:
    """The alerts of a daemon that heard each event when its ticket was handled.

    `advance` is told of progress, in shares of the events. Raises UserError if none is dated.
    """
    replay = _Replay(_as_arrived(batch, policy), policy)
    ticks = Ticks(replay.batch.received_at, policy)
    schedule = Schedule(replay.batch, policy, ticks)
    now = ticks.first
    firing = replay.evaluate(now)
    while now < ticks.last:
        now, applied = schedule.after(now, firing), replay.applied
        firing = replay.evaluate(now)
        advance((replay.applied - applied) / len(batch))
    since, until = (moment(time / MICROS) for time in replay.batch.received_at[[0, -1]].tolist())
    found = incidents(replay.alerts, until)
    return Backtest(len(batch), since, until, found, replay.alerts[::-1], replay.evaluations)


def _as_arrived(batch: Batch, policy: Policy) -> Batch:
    """In order of time. An undated event arrives with its ticket, or else when it was received."""
    if not len(known_times(batch)):
        raise UserError("a backtest needs timestamps; name their column with --map date=COLUMN")
    times = handled_at(with_arrivals(batch), policy)
    batch = replace(batch, received_at=times)
    return batch.take(times.argsort(kind="stable")) if (np.diff(times) < 0).any() else batch


class _Replay:
    def __init__(self, batch: Batch, policy: Policy) -> None:
        self.batch = batch
        self.applied = self.evaluations = 0
        self.alerts: list[Alert] = []
        self._engine = Engine(policy)
        self._firing: dict[tuple[str, ...], int] = {}

    def evaluate(self, tick: int) -> Sequence[Alert]:
        """Catch up with this tick, and return the alerts that are firing."""
        now, arrived = tick / MICROS, int(self.batch.received_at.searchsorted(tick, "right"))
        while self.applied < arrived:
            rows = np.arange(self.applied, min(self.applied + _EVENTS_AT_ONCE, arrived))
            self._engine.apply(self.batch.take(rows))
            self.applied += len(rows)
        self._engine.expire(now)
        snapshot = self._engine.evaluate(now)
        self.evaluations += 1
        for alert in snapshot.transitions:
            if alert.ended_at is None:
                self._firing[alert.key] = len(self.alerts)
                self.alerts.append(msgspec.structs.replace(alert, state={}))
            else:
                index = self._firing.pop(alert.key)
                self.alerts[index] = msgspec.structs.replace(
                    self.alerts[index], ended_at=alert.ended_at, ending=alert.ending
                )
        return snapshot.alerts
