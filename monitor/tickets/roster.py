"""The series that exist at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.arrays import Ints


class Series(NamedTuple):
    config: str
    stratum: str
    number: int
    """Never reused, unlike the series' slot. Stored rows name their series by it."""


@dataclass(frozen=True)
class ConfigState:
    slot: int
    """The slot of its `_all` series."""
    has_status: bool = False
    """Whether it ever sent a `status`, without which it has no `failure` measure."""
    since: float | None = None
    """Set by `reset`: only tickets handled from then on are counted."""
    resets: int = 0
    retired: bool = False


def _no_slots() -> Ints:
    return np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Roster:
    """Never changed once made; a new one is made only when something in it changes.

    A slot is a series' row in every array of statistics. It is reused when its series goes.
    """

    series: tuple[Series | None, ...] = ()
    """By slot."""
    configs: Mapping[str, ConfigState] = field(default_factory=dict)
    all_slot: Ints = field(default_factory=_no_slots)
    """By slot: the slot of the same config's `_all`."""
    slot: Ints = field(default_factory=_no_slots)
    """By series number: where its tickets count now, or -1 if its config is gone."""
