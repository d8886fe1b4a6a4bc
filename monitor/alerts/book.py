"""The alerts that are firing, and their starts and ends since the last snapshot."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from msgspec.structs import replace

from monitor.snapshot import Alert

DRIFT = "StabilityDrift"
NO_DATA = "StabilityNoData"
GATE_ALERTS = {
    "mean": "StabilityMean",
    "sigma": "StabilitySigma",
    "floor": "StabilityFloor",
    "ceiling": "StabilityCeiling",
    "p95": "StabilityP95",
}

RECOVERED = "recovered"
EASED = "the page gave way to a warning"
ESCALATED = "the warning gave way to a page"
RAN_OUT = f"its window ran out of data, and {NO_DATA} takes over"
DATA_AGAIN = "data is arriving again"
RESET = "the config was reset"
RETIRED = "the config was retired"
EXPIRED = "its series is no longer kept"
UNGATED = "its gate is no longer in the settings"

Subject = tuple[str, str, str]
"""Config, stratum and measure."""
Rule = tuple[str, str]
"""Alert name and window. A subject has at most one alert for each, whatever its severity."""


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def subject_of(alert: Alert) -> Subject:
    return alert.config, alert.stratum, alert.measure


class Book:
    def __init__(self) -> None:
        self._alerts: dict[Subject, dict[Rule, Alert]] = {}
        self._firing: list[Alert] | None = []
        self._started: list[Alert] = []
        self._ended: list[Alert] = []
        self.touched: set[str] = set()
        """Configs whose alerts changed in any way. For the reader to clear."""

    def restore(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            self._keep(alert)

    def of(self, subject: Subject) -> Mapping[Rule, Alert]:
        return self._alerts.get(subject, {})

    def firing(self) -> list[Alert]:
        """In order of their labels; the same list until one changes."""
        if self._firing is None:
            self._firing = [
                alert
                for _, alerts in sorted(self._alerts.items())
                for _, alert in sorted(alerts.items())
            ]
        return self._firing

    def put(self, alert: Alert) -> None:
        """Start an alert, or bring one up to date. A new severity is a new alert."""
        held = self.of(subject_of(alert)).get((alert.alertname, alert.window))
        if held is not None and held.severity == alert.severity:
            alert = replace(alert, started_at=held.started_at)
            if alert != held:
                self._keep(alert)
            return
        if held is not None:
            ending = EASED if held.severity == "critical" else ESCALATED
            self.end(held, ending, alert.started_at.timestamp())
        self._keep(alert)
        self._started.append(alert)

    def end(self, alert: Alert, ending: str, now: float) -> None:
        alerts = self._alerts[subject_of(alert)]
        del alerts[alert.alertname, alert.window]
        if not alerts:
            del self._alerts[subject_of(alert)]
        self._changed(alert)
        self._ended.append(
            replace(
                alert,
                # The clock may have stepped back since the start.
                ended_at=max(moment(now), alert.started_at),
                ending=ending,
                # History should show how bad it was, and not the figure at which it cleared.
                summary=str(alert.state.get("worst_summary", alert.summary)),
            )
        )

    def drain(self) -> list[Alert]:
        """Starts come first, so that an incident never seems over between two of its alerts."""
        transitions = self._started + self._ended
        self._started, self._ended = [], []
        return transitions

    def _keep(self, alert: Alert) -> None:
        self._alerts.setdefault(subject_of(alert), {})[alert.alertname, alert.window] = alert
        self._changed(alert)

    def _changed(self, alert: Alert) -> None:
        self._firing = None
        self.touched.add(alert.config)
