"""Alertmanager's API, version 2."""

from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
import msgspec

from monitor.durations import MINUTE
from monitor.notify import wording
from monitor.notify.incidents import Notice
from monitor.notify.links import Links
from monitor.notify.receivers.base import Receiver
from monitor.notify.transport import DeliveryError, Transport
from monitor.snapshot import Alert

LIFETIME = 15 * MINUTE
"""How long Alertmanager holds an alert unrefreshed. Long, so that a restart is no recovery."""
_BATCH = 256


class _Held(msgspec.Struct):
    labels: dict[str, str]


class Alertmanager(Receiver):
    kind = "alertmanager"
    direct = False

    async def send(self, notice: Notice, transport: Transport, now: float) -> None:
        # A replica that was long away must not page for what its peers saw end. Whatever still
        # fires reaches it in the refresh that follows its backlog.
        firing = notice.firing if now - notice.created_at < LIFETIME else ()
        base = httpx.URL(self.url)
        url = str(base.copy_with(path=base.path.rstrip("/") + "/api/v2/alerts"))
        if notice.stale:
            # Kept up, so that an outage is no recovery; but what was resolved stays so.
            held = await self._held(url, transport, now)
            firing = [a for a in firing if not a.config or frozenset(_labels(a).items()) in held]
        # Endings come first, since one may share its labels with a new episode.
        alerts = [self._entry(alert, now) for alert in (*notice.ended, *firing)]
        refusal = None
        for start in range(0, len(alerts), _BATCH):
            try:
                await transport.post(url, alerts[start : start + _BATCH], self.timeout, now)
            except DeliveryError as error:
                if not error.final:
                    raise
                refusal = error  # One refused alert must not hold back the later batches.
        if refusal:
            raise refusal

    async def _held(
        self, url: str, transport: Transport, now: float
    ) -> set[frozenset[tuple[str, str]]]:
        try:
            held = msgspec.json.decode(
                await transport.get(url, self.timeout, now), type=list[_Held]
            )
        except msgspec.DecodeError:
            raise DeliveryError("its list of alerts cannot be read") from None
        return {frozenset(alert.labels.items()) for alert in held}

    def _entry(self, alert: Alert, now: float) -> dict[str, Any]:
        ends_at = alert.ended_at or datetime.fromtimestamp(now, UTC) + timedelta(seconds=LIFETIME)
        # After the clock is set back, a start may lie past the end, which Alertmanager refuses.
        starts_at = min(alert.started_at, ends_at)
        return describe(alert, self.links) | {"startsAt": starts_at, "endsAt": ends_at}


def _labels(alert: Alert) -> dict[str, str]:
    return {name: value for name, value in alert.labels.items() if value}


def describe(alert: Alert, links: Links) -> dict[str, Any]:
    """The fields that an alert has both in Alertmanager's API and in its webhook payload."""
    annotations = {
        "summary": wording.summary(alert),
        "description": alert.description,
        "ending": alert.ending,
        "runbook_url": links.runbook(alert),
        "dashboard_url": links.dashboard(alert),
    }
    return {
        "labels": _labels(alert),
        "annotations": {name: value for name, value in annotations.items() if value},
        "generatorURL": links.page(alert),
    }
