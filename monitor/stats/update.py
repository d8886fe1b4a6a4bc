"""What changed in the statistics since the last evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass

from monitor.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Arrivals:
    """One entry for each event that gave a measure a value it lacked, in the log's order.

    Duplicates and corrections are not arrivals. Times are epoch seconds.
    """

    slot: Ints
    """The slot of the config's `_all` series."""
    event_time: Floats
    received_at: Floats


@dataclass(frozen=True)
class Update:
    changed: Bools
    """By slot: whether any of its periods changed, or the slot has a new occupant."""
    arrivals: Mapping[str, Arrivals]
    """By measure, for those that had any."""
