"""The time by which data is deleted. It does not follow a jump of the wall clock at once."""

from dataclasses import dataclass
from sqlite3 import Connection

from monitor.durations import DAY, MINUTE
from monitor.store import meta

_TOLERANCE = 5 * MINUTE
_PROBATION = 7 * DAY


@dataclass(frozen=True)
class TrustedTime:
    time: float
    ahead: float = 0.0
    """How far the wall clock was ahead of it."""
    doubted_for: float = 0.0
    """For how long of the daemon's running time it has been that far ahead."""

    def advanced(self, elapsed: float, wall: float, retention: float) -> "TrustedTime":
        """After `elapsed` seconds of running.

        Downtime looks like a jump too. Either is believed once the clock has stuck to it for a
        week, or for the retention if that is shorter. A further jump starts that wait again.
        """
        expected = self.time + elapsed
        ahead = wall - expected
        if ahead > self.ahead + _TOLERANCE:
            return TrustedTime(expected, ahead)
        if ahead <= _TOLERANCE or self.doubted_for >= min(_PROBATION, retention):
            return TrustedTime(wall)
        return TrustedTime(expected, ahead, self.doubted_for + elapsed)


def advance_trusted_time(
    connection: Connection, elapsed: float, wall: float, retention: float
) -> float:
    last = TrustedTime(
        meta.get(connection, "trusted_time", wall),
        meta.get(connection, "clock_ahead", 0.0),
        meta.get(connection, "doubted_for", 0.0),
    )
    trusted = last.advanced(elapsed, wall, retention)
    meta.put(connection, "trusted_time", trusted.time)
    meta.put(connection, "clock_ahead", trusted.ahead)
    meta.put(connection, "doubted_for", trusted.doubted_for)
    return trusted.time
