"""How long a feed may stay quiet before that is silence, judged by its own history."""

import numpy as np

from monitor.alerts.feeds import Timeline
from monitor.durations import DAY, HOUR, MINUTE

WEEK = 7 * DAY
SHORTEST_SILENCE = 30 * MINUTE
LONG_GAP = 26 * HOUR
"""More than a night, or a daily batch that runs late."""

_MARGIN = 2.0
_WEEKLY_MARGIN = 1.5
"""Enough for a holiday next to a weekend."""


def allowed_gap(arrivals: Timeline, tickets: Timeline, row: int) -> float:
    """Seconds after the feed's last arrival."""
    first, last = arrivals.marks(row)
    # A back-fill brings weeks of ticket times at once, and says nothing of how it will be fed.
    young = last[-1] - first[0] < WEEK
    allowed: float = LONG_GAP if young else SHORTEST_SILENCE
    for timeline in (arrivals, tickets):
        short, long = _usual_gaps(timeline, row)
        allowed = max(allowed, long, 0 if young else short)
    return allowed


def _usual_gaps(timeline: Timeline, row: int) -> tuple[float, float]:
    """What the feed's gaps allow now: those up to a night's length, and the longer ones."""
    first, last = timeline.marks(row)
    began, gaps = last[:-1], first[1:] - last[:-1]
    is_long = gaps > LONG_GAP
    # The longest may have been an outage. A night or a batch comes round again.
    short = _MARGIN * np.sort(gaps[~is_long])[-2:][:1].sum()
    began, gaps = began[is_long], gaps[is_long]
    if len(gaps) > 1 + (last[-1] - first[0]) / WEEK:
        return short, _MARGIN * gaps.max()
    # A weekend excuses the next weekend, and not a grader that dies on a Tuesday.
    same_weekday = np.abs((last[-1] - began + WEEK / 2) % WEEK - WEEK / 2) <= 1.25 * DAY
    return short, _WEEKLY_MARGIN * gaps[same_weekday].max(initial=0)
