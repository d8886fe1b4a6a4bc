"""Commits records, and while that fails: refuses them, tells on-call, and keeps trying."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import structlog
from msgspec.structs import replace

from monitor.clock import Clock
from monitor.events.records import Record
from monitor.metrics.health import Health
from monitor.server.refusal import Refused
from monitor.snapshot import Alert
from monitor.store.database import StoreUnavailable
from monitor.store.log import Log
from monitor.tickets.intake import Applied

log = structlog.get_logger()

ALERT_NAME = "StabilityStoreFailing"
_PROBE_SECONDS = 1.0
_MEASURE_SECONDS = 10.0


class StoreWatch:
    def __init__(self, store: Log, directory: Path, clock: Clock, health: Health) -> None:
        self.alert: Alert | None = None
        """Firing while the store is failing."""
        self.working_since: float | None = clock.now()
        self._store = store
        self._directory = directory
        self._clock = clock
        self._health = health
        self._transitions: list[Alert] = []

    def restore(self, firing: Sequence[Alert]) -> list[Alert]:
        """Take up this one's own alert, and return the others."""
        for alert in firing:
            if alert.alertname == ALERT_NAME:
                self.alert, self.working_since = alert, None
        return [alert for alert in firing if alert.alertname != ALERT_NAME]

    def take_transitions(self) -> list[Alert]:
        transitions, self._transitions = self._transitions, []
        return transitions

    def require_working(self) -> None:
        if self.alert:
            raise Refused("cannot_store", f"{self.alert.summary} Send the request again.")

    async def commit(self, record: Record) -> Applied:
        """Raises Refused."""
        self.require_working()
        try:
            with self._health.commit_seconds.time():
                return await self._store.commit(record)
        except StoreUnavailable as error:
            self.fail(error)
            self.require_working()
            raise

    def fail(self, error: StoreUnavailable) -> None:
        self._health.commit_failures.inc()
        if self.alert:
            return
        log.error("store_failing", cause=str(error))
        self._health.store_writable.set(0)
        self.working_since = None
        self.alert = Alert(
            alertname=ALERT_NAME,
            config="",
            stratum="",
            measure="",
            window="",
            gate="",
            severity="critical",
            started_at=datetime.fromtimestamp(self._clock.now(), UTC),
            summary=f"The monitor cannot store events: {error}.",
            description="Producers are answered 503, and no gate sees new tickets.",
        )
        self._transitions.append(self.alert)

    async def run(self) -> None:
        measured_at = -_MEASURE_SECONDS
        while True:
            if self.alert:
                with suppress(StoreUnavailable):
                    await self._store.probe()
                    self._recover(self.alert)
            if self._clock.monotonic() >= measured_at + _MEASURE_SECONDS:
                measured_at = self._clock.monotonic()
                self._measure()
            await self._clock.sleep(_PROBE_SECONDS)

    def _recover(self, alert: Alert) -> None:
        log.info("store_recovered")
        self._health.store_writable.set(1)
        self.alert, self.working_since = None, self._clock.now()
        ended_at = datetime.fromtimestamp(self.working_since, UTC)
        self._transitions.append(replace(alert, ended_at=ended_at, ending="recovered"))

    def _measure(self) -> None:
        # A checkpoint may remove a file between the listing and the look at it.
        with suppress(OSError):
            self._health.disk_free_bytes.set(shutil.disk_usage(self._directory).free)
            files = [path for path in self._directory.rglob("*") if path.is_file()]
            self._health.store_bytes.set(sum(path.stat().st_size for path in files))
