"""Maps configs to partitions. A set of partitions is a bit mask."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from xxhash import xxh3_64_intdigest

from monitor.arrays import Ints
from monitor.events.batch import Batch
from monitor.events.records import Record


def mask_of(partitions: Iterable[int]) -> int:
    return sum(1 << partition for partition in set(partitions))


def describe(mask: int) -> str:
    """As `cluster.follow` is written, such as `0-15,32`."""
    members = [partition for partition in range(mask.bit_length()) if mask >> partition & 1]
    ranges = []
    for _, run in groupby(enumerate(members), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (partition for _, partition in run)
        ranges.append(f"{first}-{rest[-1]}" if rest else f"{first}")
    return ",".join(ranges) or "none"


@dataclass(frozen=True)
class Partitions:
    count: int

    @property
    def all(self) -> int:
        return (1 << self.count) - 1

    def of(self, *configs: str) -> int:
        """Stored records carry these masks, so the hash can never change."""
        return mask_of(xxh3_64_intdigest(config.encode()) % self.count for config in configs)

    def of_record(self, record: Record) -> int:
        if isinstance(record, Batch):
            return self.of(*record.texts["config"].values)
        return self.of(record.config)

    def rows(self, batch: Batch, mask: int) -> Ints:
        configs = batch.texts["config"]
        inside = [bool(self.of(config) & mask) for config in configs.values]
        return np.flatnonzero(configs.spread(inside, False, bool))
