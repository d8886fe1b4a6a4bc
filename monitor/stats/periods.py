"""The arrays that gates judge."""

from dataclasses import dataclass

from monitor.arrays import Floats


@dataclass(frozen=True)
class Periods:
    """One measure over one window, for many series. Each array is [series, period].

    Periods run oldest first, and the last is the open one. An empty period is all zeros.
    """

    starts: Floats
    """When each period starts, in epoch seconds. One-dimensional."""
    count: Floats
    mean: Floats
    m2: Floats
    """The sum of squared deviations from the period's own mean."""
    fractional: Floats
    """Observations that are not whole numbers."""
    handled: Floats
    """Tickets seen, with or without this measure."""
    lost: Floats
    """Tickets that failed and lack this measure."""
