"""Commits records, and while that fails: refuses them, tells on-call, and keeps trying."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import structlog
from msgspec.structs import replace

from monitor.clock import Clock
from monitor.events.records import Record
from monitor.metrics.health import Health
from monitor.server.refusal import Refused
from monitor.snapshot import Alert
from monitor.store.database import Database, StoreUnavailable
from monitor.store.log import Log
from monitor.store.scrub import check_page
from monitor.tickets.intake import Applied

log = structlog.get_logger()

ALERT_NAME = "StabilityStoreFailing"
_PROBE_SECONDS = 1.0
_MEASURE_SECONDS = 10.0
_SCRUB_PAUSE = 0.1


class StoreWatch:
    def __init__(self, store: Log, database: Database, clock: Clock, health: Health) -> None:
        self.alert: Alert | None = None
        """Firing while the store is failing."""
        self.working_since: float | None = clock.now()
        self._store = store
        self._database = database
        self._directory = database.directory
        self._damaged_records = 0
        self._clock = clock
        self._health = health
        self._transitions: list[Alert] = []

    def restore(self, firing: Sequence[Alert]) -> list[Alert]:
        """Take up this one's own alert, and return the others."""
        for alert in firing:
            if alert.alertname == ALERT_NAME:
                self.alert, self.working_since = alert, None
        return [alert for alert in firing if alert.alertname != ALERT_NAME]

    @property
    def notices(self) -> list[str]:
        notices = [self.alert.summary] if self.alert else []
        if self._damaged_records:
            notices.append(
                f"{self._damaged_records} of the log's records are damaged. The figures are right,"
                " but cannot be rebuilt: restore a backup, or see `monitor backup --salvage`."
            )
        return notices

    async def scrub(self) -> None:
        """Check each stored record once, slowly enough to leave the disk to producers."""
        after: int | None = 0
        with suppress(StoreUnavailable):
            while after is not None:
                damaged, after = await self._database.run(partial(check_page, after=after))
                if damaged:
                    log.error("records_damaged", positions=damaged)
                    self._damaged_records += len(damaged)
                await asyncio.sleep(_SCRUB_PAUSE)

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
