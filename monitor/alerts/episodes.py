"""The life of an alert, as a step function on arrays: off, warning or paging."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats

OFF, WARNING, PAGING = range(3)


class Episodes(NamedTuple):
    """One entry for each series. Times are the starts of periods, and NaN for never."""

    level: Floats
    calm_since: Floats
    """Where the calm periods begin for which a page gave way to a warning."""
    relapses: Floats
    """How often that warning has had to page again."""
    met_since: Floats
    """Since when the gate has been met without a break."""
    breached_at: Floats
    """When the gate was last in breach."""

    @classmethod
    def none(cls, series: int) -> "Episodes":
        return cls(*np.repeat([[OFF], [np.nan], [0], [np.nan], [np.nan]], series, axis=1))


class Signals(NamedTuple):
    """What the data say about each series now."""

    breach: Bools
    recovered: Bools
    urgent: Bools
    """The breach deserves a page, leaving aside any periods before `calm_since`."""
    calm_since: Floats
    """Where the newest periods begin if they show the cause to be over, else NaN."""


def advance(episodes: Episodes, signals: Signals) -> Episodes:
    """The next state. `met_since` and `breached_at` are for the caller's rule to keep."""
    calm = ~np.isnan(signals.calm_since)
    was = episodes.level
    on = signals.breach | ((was != OFF) & ~signals.recovered)
    paging = on & ~calm & ((was == PAGING) | (signals.breach & signals.urgent))
    eased = calm & ((was != WARNING) | np.isnan(episodes.calm_since))
    calm_since = np.where(eased, signals.calm_since, episodes.calm_since)
    return episodes._replace(
        level=on.astype(float) + paging,
        calm_since=np.where(on & ~paging, calm_since, np.nan),
        relapses=on * (episodes.relapses + (paging & ~np.isnan(episodes.calm_since))),
    )
