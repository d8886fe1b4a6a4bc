"""How a record is laid out in the stream's messages.

A message has a section for each shard that its sender knew of, so that a shard decodes only its own
events. That is only a saving: a section says which partitions it holds, and any shard can read any.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec
import numpy as np
from nats.js.api import Header

from monitor.arrays import Ints
from monitor.cluster.partitions import Partitions
from monitor.errors import UserError
from monitor.events.batch import Batch, concatenate
from monitor.events.records import DamagedRecord, Record, decode, encode
from monitor.store.database import StoreUnavailable

_PARTITIONS = "Stability-Partitions"


class _Section(msgspec.Struct, array_like=True):
    partitions: str
    events: int
    record: bytes


_DECODER = msgspec.msgpack.Decoder(list[_Section])


class Draft(NamedTuple):
    """A message that is yet to be stored."""

    rows: Ints
    """Which of the record's events it holds, in its own order."""
    partitions: int
    payload: bytes

    def headers(self, message_id: str) -> dict[str, str]:
        return {Header.MSG_ID.value: message_id, _PARTITIONS: f"{self.partitions:x}"}


class Selection(NamedTuple):
    record: Record
    rows: Ints
    """Where its events lie in the message."""
    events: int
    """In the whole message."""


@dataclass(frozen=True, slots=True)
class Message:
    sequence: int
    id: str
    partitions: int
    """Those of its configs. 0 if no monitor wrote it, or if it is gone."""
    payload: bytes

    @classmethod
    def of(cls, sequence: int, headers: Mapping[str, str] | None, payload: bytes | None) -> Self:
        headers = headers or {}
        partitions = int(headers.get(_PARTITIONS, "0"), 16)
        return cls(sequence, headers.get(Header.MSG_ID, ""), partitions, payload or b"")

    def select(self, partitions: Partitions, wanted: int) -> Selection:
        """What it holds of these partitions, which must be something. Raises UserError."""
        records, rows, start = [], [], 0
        try:
            for section in _DECODER.decode(self.payload):
                if (held := int(section.partitions, 16)) & wanted:
                    record, own = decode(section.record), np.arange(section.events)
                    if isinstance(record, Batch) and held & ~wanted:
                        record = record.take(own := partitions.rows(record, wanted))
                    records.append(record)
                    rows.append(start + own)
                start += section.events
        except (DamagedRecord, msgspec.DecodeError) as error:
            raise UserError(
                f"message {self.sequence} of the stream is damaged ({error}):"
                " restore a backup, or delete the message to accept the loss"
            ) from None
        batches = [record for record in records if isinstance(record, Batch)]
        return Selection(concatenate(batches) if batches else records[0], np.hstack(rows), start)


def drafts(
    record: Record, partitions: Partitions, shards: Sequence[int], limit: int
) -> Iterator[Draft]:
    """Messages of at most `limit` bytes. Each config's events keep their order.

    `shards` do not overlap, and cover every partition. Raises StoreUnavailable.
    """
    held = partitions.of_record(record)
    events = len(record) if isinstance(record, Batch) else 1
    groups = [shard & held for shard in shards if shard & held]
    if isinstance(record, Batch) and len(groups) > 1:
        rows = [partitions.rows(record, group) for group in groups]
        parts: list[Record] = [record.take(own) for own in rows]
    else:
        rows, parts = [np.arange(events)], [record]
    payload = msgspec.msgpack.encode(
        [
            _Section(f"{group:x}", len(own), encode(part))
            for group, own, part in zip(groups, rows, parts, strict=True)
        ]
    )
    if len(payload) <= limit:
        yield Draft(np.hstack(rows), held, payload)
    elif isinstance(record, Batch) and events > 1:
        count = min(events, math.ceil(len(payload) / max(limit, 1)) + 1)
        for piece in np.array_split(np.arange(events), count):
            for draft in drafts(record.take(piece), partitions, shards, limit):
                yield draft._replace(rows=piece[draft.rows])
    else:
        raise StoreUnavailable("one event is larger than max_payload of the NATS servers")
