"""Sends the events of files to a daemon."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from monitor.errors import UserError
from monitor.events import records
from monitor.events.batch import MICROS, UNDATED, Batch
from monitor.events.columns import as_list
from monitor.events.fields import Receipt
from monitor.policy import Policy
from monitor.remote import Remote, TooLarge

_EVENTS_PER_REQUEST = 5_000
_WITNESSES = 100
"""How many of a file's events must be in the log for it to count as sent before."""
_SURELY_KEPT = 0.9
"""The share of retention within which no event was rejected as too old while being sent."""


def upload(batch: Batch, policy: Policy, remote: Remote, advance: Callable[[int], None]) -> Receipt:
    """Send in order, since order decides corrections. Rejections are indexed within `batch`."""
    total = Receipt(0, 0, 0, [], [])
    sent, size = 0, _EVENTS_PER_REQUEST
    while sent < len(batch):
        part = batch.take(np.arange(sent, min(sent + size, len(batch))))
        try:
            receipt = remote.post_events(as_json(part, policy))
        except UserError as error:
            if isinstance(error, TooLarge) and len(part) > 1:
                size = len(part) // 2
                continue
            if not sent:
                raise
            raise UserError(
                f"{error}. {sent:,} of {len(batch):,} events had been sent; "
                "run the command again, and they will not count twice"
            ) from None
        total.accepted += receipt.accepted
        total.duplicates += receipt.duplicates
        total.corrected += receipt.corrected
        total.rejected += [r.at(sent + r.index) for r in receipt.rejected]
        total.ignored_fields = sorted({*total.ignored_fields, *receipt.ignored_fields})
        sent += len(part)
        advance(len(part))
    return total


def as_json(batch: Batch, policy: Policy) -> bytes:
    """The body of a request. A null is an absent field."""
    columns: dict[str, Iterable[Any]] = {"ticket_id": batch.ticket_id}
    dated = batch.event_time != UNDATED
    if dated.any():
        stamps = np.datetime_as_string(batch.event_time.view("M8[us]"), timezone="UTC")
        columns["timestamp"] = np.where(dated, stamps, np.array(None)).tolist()
    for name, column in batch.texts.items():
        if name == "tags":
            column = replace(column, values=list(map(msgspec.json.decode, column.values)))
        columns[name] = column.to_list()
    for name, numbers in batch.numbers.items():
        field = policy.measures[name].field if name in policy.measures else name
        columns[str(field)] = as_list(numbers)
    rows = zip(*columns.values(), strict=True)
    return msgspec.json.encode([dict(zip(columns, row, strict=True)) for row in rows])


def shifted(batch: Batch, micros: int) -> Batch:
    dated = batch.event_time != UNDATED
    return replace(batch, event_time=batch.event_time + dated * micros)


def shift_to(batch: Batch, now: float) -> int:
    """The microseconds that move the newest timestamp to the start of this second."""
    return int(now) * MICROS - int(batch.event_time.max())


def earlier_shift(batch: Batch, retention: float, remote: Remote) -> int | None:
    """The shift under which the daemon already holds these events, if it does.

    A timestamp is part of an event's identity, so under a new shift they would all count again.
    """
    kept = np.flatnonzero(
        batch.event_time > batch.event_time.max() - _SURELY_KEPT * retention * MICROS
    )
    configs = batch.texts["config"]
    config = configs.codes[kept[0]]
    # An upload that broke off left the first events; one long ago, the newest.
    own = kept[configs.codes[kept] == config]
    groups = [own[:_WITNESSES], own[np.argsort(batch.event_time[own])[-_WITNESSES:]]]
    witnesses = [batch.take(rows) for rows in groups]
    tickets = {ticket for group in witnesses for ticket in group.ticket_id}
    stored: dict[tuple[Any, ...], set[int]] = {}
    for record in map(records.decode, remote.log([configs.values[config]])):
        if isinstance(record, Batch) and not tickets.isdisjoint(record.ticket_id):
            for content, time in _contents(record):
                if content[0] in tickets and time != UNDATED:
                    stored.setdefault(content, set()).add(time)
    for group in witnesses:
        fitting = [
            {found - time for found in stored.get(content, ())}
            for content, time in _contents(group)
        ]
        # Events that were sent with no shift are being moved on purpose.
        if common := set.intersection(*fitting) - {0}:
            return max(common)
    return None


def _contents(batch: Batch) -> Iterable[tuple[tuple[Any, ...], int]]:
    """What each event says, beside its time."""
    columns = {name: column.to_list() for name, column in batch.texts.items()}
    columns |= {name: list(as_list(column)) for name, column in batch.numbers.items()}
    for row, (ticket, time) in enumerate(zip(batch.ticket_id, batch.event_time, strict=True)):
        said = frozenset((name, x[row]) for name, x in columns.items() if x[row] is not None)
        yield (ticket, said), int(time)
