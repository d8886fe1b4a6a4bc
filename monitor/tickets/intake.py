"""Applies the log's records to the tickets, and keeps what changed for the statistics."""

import math
from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.arrays import Bools, Ints, among, sorted_set, starts_group
from monitor.events.batch import MICROS, Batch
from monitor.events.fields import Rejection
from monitor.events.records import Control, Record
from monitor.policy import MAX_AHEAD, Policy
from monitor.tickets.catalog import Catalog
from monitor.tickets.identity import Merged, Outcome, merge
from monitor.tickets.ledger import Found, Ledger
from monitor.tickets.roster import Roster
from monitor.tickets.rows import NO_ROWS, Rows, from_events, stack

_GENERATIONS = 8
_TOO_MANY_CONFIGS = "config is new, and {} are in use (limits.configs)"
_TOO_MANY_EVENTS = "ticket_id already has {} events (limits.events_per_ticket)"
_INDEX = attrgetter("index")


@dataclass(frozen=True)
class Applied:
    """What became of a record's events. A command counts as one event."""

    outcomes: NDArray[np.int8]
    """An `Outcome` for each event. A command on an unknown config is REJECTED."""
    rejected: list[Rejection] = field(default_factory=list)
    """Events past a cap, by their index in the batch."""
    overflowed: int = 0
    """Events whose stratum found no place, and count as `_other`."""
    rows: Rows = NO_ROWS
    """Every row of the tickets touched, as they now stand, by ticket, time, run and grader.

    Empty for batches that were joined and then met a cap.
    """
    row_of_event: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    """-1 for a rejected event."""


@dataclass(frozen=True)
class Edit:
    """The tickets that one batch changed, and the events that did it."""

    before: Rows
    after: Rows
    series: NDArray[np.int32]
    event_time: Ints
    received_at: Ints
    opened: Bools
    added: Mapping[str, Bools]


@dataclass(frozen=True)
class Changes:
    """All that the statistics need. It shares nothing mutable with the intake."""

    edits: list[Edit]
    roster: Roster
    ledger: Ledger
    expired_at: float


class Intake:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._catalog = Catalog(policy.caps)
        self._ledger = Ledger(policy.retention * MICROS / _GENERATIONS)
        self._edits: list[Edit] = []
        self.backlog = 0
        """Rows changed since the last `drain`."""
        self.expired_at = -math.inf

    @property
    def roster(self) -> Roster:
        return self._catalog.roster

    @property
    def named_strata(self) -> int:
        return self._catalog.named_strata

    def apply(self, record: Record) -> Applied:
        if isinstance(record, Control):
            outcome = Outcome.ACCEPTED if self._catalog.obey(record) else Outcome.REJECTED
            return Applied(np.array([outcome], dtype=np.int8))
        outcomes = np.full(len(record), Outcome.REJECTED, dtype=np.int8)
        row_of_event = np.full(len(record), -1)
        if not len(record):
            return Applied(outcomes)
        joined = record.received_at[0] != record.received_at[-1]
        if joined and not self._catalog.has_room(record):
            return self._apply_apart(record)
        series, overflowed = self._catalog.admit(record)
        events = from_events(record, series, self._policy.measures)
        caps, kept = self._policy.caps, np.arange(len(record))
        rejected: list[Rejection] = []
        refused = series == 0
        cause = Rejection(0, "too_many_configs", _TOO_MANY_CONFIGS.format(caps.configs))
        while not refused.all():
            if refused.any():
                rejected += map(cause.at, kept[refused].tolist())
                rows = np.flatnonzero(~refused)
                record, events, kept = record.take(rows), events.take(rows), kept[rows]
            found = self._ledger.find(sorted_set(events.ticket))
            stored = self._live(stack([rows for _, rows in found]))
            merged = merge(stored, events, self._policy.measures)
            refused = _past_cap(merged, caps.events_per_ticket)
            cause = Rejection(0, "too_many_events", _TOO_MANY_EVENTS.format(caps.events_per_ticket))
            if not refused.any():
                self._keep(record, events, found, stored, merged)
                outcomes[kept], row_of_event[kept] = merged.outcomes, merged.row_of_event
                rejected.sort(key=_INDEX)
                return Applied(outcomes, rejected, overflowed, merged.rows, row_of_event)
        return Applied(outcomes, sorted([*rejected, *map(cause.at, kept.tolist())], key=_INDEX))

    def expire(self, now: float) -> None:
        """Forget what is past retention. There is no way back but to replay the log."""
        self.expired_at = max(now, self.expired_at)
        horizon = now - self._policy.retention
        self._ledger = self._ledger.without_expired(horizon * MICROS)
        self._catalog.expire(horizon - MAX_AHEAD)

    def drain(self) -> Changes:
        edits, self._edits, self.backlog = self._edits, [], 0
        return Changes(edits, self.roster, self._ledger, self.expired_at)

    def frozen(self) -> Self:
        """A copy that later records leave alone, for a checkpoint. Drain first."""
        frozen = copy(self)
        frozen._catalog = deepcopy(self._catalog)
        frozen._edits = []
        return frozen

    def _apply_apart(self, batch: Batch) -> Applied:
        """Batches are joined for a replay, but at a cap each must fare as when it first came."""
        heads = np.flatnonzero(starts_group(batch.received_at))
        parts = [
            self.apply(batch.take(rows)) for rows in np.split(np.arange(len(batch)), heads[1:])
        ]
        rejected = [
            cause.at(cause.index + head)
            for head, part in zip(heads.tolist(), parts, strict=True)
            for cause in part.rejected
        ]
        outcomes = np.concatenate([part.outcomes for part in parts])
        return Applied(outcomes, rejected, sum(part.overflowed for part in parts))

    def _live(self, rows: Rows) -> Rows:
        if not len(rows):
            return rows
        horizon = (self.expired_at - self._policy.retention) * MICROS
        return rows.where((rows.time >= horizon) & (self.roster.slot[np.abs(rows.series)] >= 0))

    def _keep(self, batch: Batch, events: Rows, found: Found, before: Rows, merged: Merged) -> None:
        after = merged.rows
        news = merged.outcomes != Outcome.DUPLICATE
        if not news.any():
            return
        if not news.all():
            changed = np.sort(events.ticket[news])
            before = before.where(among(before.ticket, changed))
            after = after.where(among(after.ticket, changed))
        event_time = merged.rows.time[merged.row_of_event]
        self._tell_catalog(batch, events, event_time, merged)
        self._ledger = self._ledger.with_tickets(after, found, int(batch.received_at[-1]))
        self._edits.append(
            Edit(
                before,
                after,
                events.series,
                event_time,
                batch.received_at,
                merged.opened,
                merged.added,
            )
        )
        self.backlog += len(after)

    def _tell_catalog(self, batch: Batch, events: Rows, event_time: Ints, merged: Merged) -> None:
        after = merged.rows
        if after.series.min() < 0:
            handlings = np.flatnonzero(starts_group(after.ticket, after.time))
            named = np.maximum.reduceat(after.series, handlings)
            self._catalog.note_unnamed(-named[named < 0].astype(np.int64))
        if "status" in merged.added:
            self._catalog.note_status(np.abs(events.series[merged.added["status"]], dtype=np.int64))
        # An undated event that opened its handling has that handling's time for its own.
        opened = (event_time == events.time) & (merged.outcomes != Outcome.DUPLICATE)
        self._catalog.note_handled(batch, event_time, opened)


def _past_cap(merged: Merged, cap: int) -> Bools:
    """The events of each identity that a ticket gained after it already had `cap`."""
    tickets = merged.rows.ticket
    if len(tickets) <= cap or not (tickets[cap:] == tickets[:-cap]).any():
        return np.zeros(len(merged.outcomes), dtype=bool)
    opened_by = np.full(len(tickets), -1)
    opened_by[merged.row_of_event[merged.opened]] = np.flatnonzero(merged.opened)
    late = np.lexsort([opened_by, tickets])[cap:][tickets[cap:] == tickets[:-cap]]
    return np.isin(merged.row_of_event, late[opened_by[late] >= 0])
