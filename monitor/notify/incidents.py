"""Folds a config's alerts into one incident, and decides which changes are worth a message.

Strata, windows and gates come and go without one. No I/O and no clock.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from monitor.policy import Severity
from monitor.snapshot import Alert

NO_DATA = "StabilityNoData"
RECOVERED = "recovered"

Change = Literal[
    "opened", "ongoing", "escalated", "spread", "silent", "eased", "updated", "recovered", "ended"
]


class Notice(Struct, frozen=True, kw_only=True):
    """One message, before it takes a receiver's form. Alertmanager reads only the first three."""

    created_at: float
    firing: Sequence[Alert]
    """The one to lead with comes first."""
    ended: Sequence[Alert] = ()
    """Those that ended since the last notice, latest first."""
    config: str = ""
    change: Change = "updated"
    urgent: bool = False
    """Whether the news itself is a critical alert."""
    level: Severity | None = None
    """The incident's level from now on; None once it is over."""
    previous_level: Severity | None = None


class Incident(Struct, frozen=True, kw_only=True):
    level: Severity | None = None
    told: dict[str, Severity] = {}
    """The topics of the last notice."""
    unseen: frozenset[str] = frozenset()
    """Measures that were critical when their data stopped. They keep the incident critical."""
    untold: Sequence[Alert] = ()
    """Alerts that ended since the last notice, latest first."""


def advance(
    incident: Incident, config: str, firing: Sequence[Alert], ended: Sequence[Alert], now: float
) -> tuple[Incident | None, Notice | None]:
    """The incident after a config's alerts changed (None if over), and what to say, if anything.

    `ended` holds the alerts that ended just now. A config with no incident passes `Incident()`.
    """
    if not firing and incident.level is None:
        return None, None
    cut_off = {a.measure for a in ended if a.severity == "critical" and a.ending != RECOVERED}
    unseen = (incident.unseen | cut_off) & {a.measure for a in firing if a.alertname == NO_DATA}
    critical = any(alert.severity == "critical" for alert in firing)
    level: Severity | None = "critical" if critical or unseen else "warning" if firing else None

    topics = _topics(firing)
    # A warning beside a page can wait for the next message, unless it is that we have gone blind.
    news = [
        alert
        for alert in firing
        if incident.told.get(_topic(alert)) not in (alert.severity, "critical")
        and (alert.severity == "critical" or not critical or alert.alertname == NO_DATA)
    ]
    latest = {alert.key: alert for alert in reversed([*_ranked(ended), *incident.untold])}
    for alert in firing:
        latest.pop(alert.key, None)
    untold = sorted(_ranked(list(latest.values())), key=lambda a: a.ended_at or 0, reverse=True)

    urgent = any(alert.severity == "critical" for alert in news)
    change: Change
    if level is None:
        change = "recovered" if all(alert.ending == RECOVERED for alert in ended) else "ended"
    elif incident.level is None:
        change = "opened"
    elif urgent and "critical" not in incident.told.values():
        change = "escalated"
    elif not urgent and (silences := _silences(news, firing, unseen - incident.unseen)):
        change, news = "silent", silences
    elif level == "warning" and incident.level == "critical":
        change = "eased"
    elif news:
        change = "spread"
    elif incident.told.keys() - topics.keys():
        change = "updated"
    else:
        # Remember a topic that fell to a warning, so that its return to critical is news.
        told = {topic: topics[topic] for topic in incident.told}
        return Incident(level=level, told=told, unseen=unseen, untold=untold), None

    leading = {alert.key for alert in news}
    notice = Notice(
        created_at=now,
        firing=sorted(_ranked(firing), key=lambda alert: alert.key not in leading),
        ended=untold,
        config=config,
        change=change,
        urgent=urgent,
        level=level,
        previous_level=incident.level,
    )
    return Incident(level=level, told=topics, unseen=unseen) if level else None, notice


def recap(incident: Incident, config: str, firing: Sequence[Alert], now: float) -> Notice:
    """The notice for a receiver that was added after the incident began."""
    return Notice(
        created_at=now,
        firing=_ranked(firing),
        config=config,
        change="ongoing",
        urgent=any(alert.severity == "critical" for alert in firing),
        level=incident.level,
    )


def stateless(alerts: Sequence[Alert]) -> list[Alert]:
    """A rule's memory is no part of any message."""
    return [structs.replace(alert, state={}) for alert in alerts]


def _silences(
    news: Sequence[Alert], firing: Sequence[Alert], newly_unseen: frozenset[str]
) -> list[Alert]:
    fresh = {alert.measure for alert in news if alert.alertname == NO_DATA} | newly_unseen
    return [alert for alert in firing if alert.alertname == NO_DATA and alert.measure in fresh]


def _topic(alert: Alert) -> str:
    """What a person would call one problem: a measure in breach, or a measure gone silent."""
    subject = alert.measure or alert.alertname
    return f"{subject} silent" if alert.alertname == NO_DATA else subject


def _topics(firing: Sequence[Alert]) -> dict[str, Severity]:
    return {_topic(alert): alert.severity for alert in reversed(_ranked(firing))}


def _ranked(alerts: Sequence[Alert]) -> list[Alert]:
    """Critical before warning, and the whole config before its strata."""
    return sorted(
        stateless(alerts),
        key=lambda a: (a.severity != "critical", a.stratum not in ("_all", ""), a.key),
    )
