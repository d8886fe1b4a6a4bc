"""Valid events, held as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Generic, Self, TypeVar

import numpy as np

from monitor.arrays import Bools, Floats, Ints

MICROS = 1_000_000
UNDATED = np.iinfo(np.int64).min

T = TypeVar("T")


@dataclass(frozen=True)
class Coded(Generic[T]):
    """A column with few distinct values, so that each is worked on once."""

    values: Sequence[T]
    codes: Ints
    """Indexes into `values`; -1 where the field is absent."""

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def present(self) -> Bools:
        return self.codes >= 0

    def spread(self, per_value: Sequence[Any], absent: Any, dtype: Any) -> Any:
        """An array with, for each event, the entry of `per_value` for its value."""
        return np.array([*per_value, absent], dtype=dtype)[self.codes]

    def take(self, rows: Ints) -> "Coded[T]":
        """Select rows, and forget the values that only other rows used."""
        codes = self.codes[rows]
        used = np.unique(codes[codes >= 0])
        renumbered = np.full(len(self.values) + 1, -1)
        renumbered[used] = np.arange(len(used))
        return Coded([self.values[code] for code in used.tolist()], renumbered[codes])

    def to_list(self) -> list[T | None]:
        return list(map([*self.values, None].__getitem__, self.codes.tolist()))


@dataclass(frozen=True)
class Batch:
    """Events in the log's order. A field that no event has may have no column."""

    ticket_id: list[str]
    event_time: Ints
    """Epoch microseconds, or UNDATED."""
    received_at: Ints
    """Epoch microseconds."""
    texts: Mapping[str, Coded[str]]
    """Names, queues, `status`, and `tags` as a JSON object with sorted keys."""
    numbers: Mapping[str, Floats]
    """Measures by name, and drivers; NaN where absent."""
    stored: bytes | None = field(default=None, init=False, repr=False, compare=False)
    """Its stored form, where that was made ahead of need. A changed copy starts without."""

    def __len__(self) -> int:
        return len(self.ticket_id)

    def take(self, rows: Ints) -> Self:
        return type(self)(
            list(map(self.ticket_id.__getitem__, rows.tolist())),
            self.event_time[rows],
            self.received_at[rows],
            {name: column.take(rows) for name, column in self.texts.items()},
            {name: column[rows] for name, column in self.numbers.items()},
        )

    def text(self, name: str) -> Coded[str]:
        return self.texts[name] if name in self.texts else Coded([], np.full(len(self), -1))

    def number(self, name: str) -> Floats:
        return self.numbers[name] if name in self.numbers else np.full(len(self), np.nan)


def concatenate(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    texts = {}
    for name in dict.fromkeys(chain.from_iterable(batch.texts for batch in batches)):
        known: dict[str, int] = {}
        codes = [
            column.spread([known.setdefault(v, len(known)) for v in column.values], -1, np.int64)
            for column in (batch.text(name) for batch in batches)
        ]
        texts[name] = Coded(list(known), np.concatenate(codes))
    return Batch(
        list(chain.from_iterable(batch.ticket_id for batch in batches)),
        np.concatenate([batch.event_time for batch in batches]),
        np.concatenate([batch.received_at for batch in batches]),
        texts,
        {
            name: np.concatenate([batch.number(name) for batch in batches])
            for name in dict.fromkeys(chain.from_iterable(batch.numbers for batch in batches))
        },
    )
