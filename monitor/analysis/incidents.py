"""Folds a backtest's alerts into what a team would have lived through."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from monitor.analysis.severity import rank
from monitor.durations import HOUR
from monitor.policy import Severity
from monitor.snapshot import Alert


class Incident(Struct, frozen=True, kw_only=True):
    """An unbroken stretch in which some alert of one config was firing."""

    config: str
    started_at: datetime
    ended_at: datetime | None
    severity: Severity
    """The worst that it reached."""
    pages: int
    """Unbroken stretches in which some critical alert was firing."""
    hours_paged: float
    summary: str
    """That of its first alert."""


def incidents(alerts: Sequence[Alert], until: datetime) -> list[Incident]:
    """By config, oldest first. An alert with no end lasts `until` then."""
    found = []
    for group, end in _stretches(alerts, until):
        pages = list(_stretches((a for a in group if a.severity == "critical"), until))
        paged = sum((stop - page[0].started_at).total_seconds() for page, stop in pages)
        found.append(
            Incident(
                config=group[0].config,
                started_at=group[0].started_at,
                ended_at=end if all(alert.ended_at for alert in group) else None,
                severity="critical" if pages else "warning",
                pages=len(pages),
                hours_paged=paged / HOUR,
                summary=group[0].summary,
            )
        )
    return found


def _stretches(alerts: Iterable[Alert], until: datetime) -> Iterator[tuple[list[Alert], datetime]]:
    """Each group of one config's alerts that overlap or touch, and when its last one ended."""
    group: list[Alert] = []
    end = until
    for alert in sorted(alerts, key=lambda a: (a.config, a.started_at, rank(a))):
        if group and (alert.config != group[0].config or alert.started_at > end):
            yield group, end
            group = []
        end = max(end if group else alert.started_at, alert.ended_at or until)
        group.append(alert)
    if group:
        yield group, end
