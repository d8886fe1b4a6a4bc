"""What readers are told, from this daemon's own figures."""

from collections.abc import AsyncIterator, Collection, Mapping

from monitor.events.records import Record
from monitor.server.documents import stats_document, verdict_on
from monitor.server.service import Service
from monitor.snapshot import AlertsDocument, Detail, Snapshot, StatsDocument, Verdict

_HISTORY = 500


class NoFigures(Exception):
    """Says why there is nothing to show now."""


class View:
    """Every method but `verdict` may raise NoFigures or StoreUnavailable."""

    def __init__(self, service: Service) -> None:
        self.service = service

    async def stats(self, filters: Mapping[str, str]) -> StatsDocument:
        snapshot, service = await self._current(), self.service
        return stats_document(snapshot, service.evaluator.policy, filters, service.notices)

    async def alerts(self, *, history: bool) -> AlertsDocument:
        firing = (await self._current()).alerts
        ended = await self.service.notifier.history(_HISTORY) if history else []
        return AlertsDocument([*firing, *ended])

    async def verdict(self, config: str, window: str) -> Verdict:
        snapshot = await self.service.current()
        return verdict_on(snapshot, self.service.evaluator.policy, config, window)

    async def periods(self, config: str, stratum: str, measure: str, window: str) -> Detail | None:
        await self._current()
        evaluator = self.service.evaluator
        if measure in evaluator.policy.measures and window in evaluator.policy.windows:
            return await evaluator.detail(config, stratum, measure, window)
        return None

    def records(self, configs: Collection[str]) -> AsyncIterator[list[tuple[int, Record]]]:
        """Pages of the log that hold all of these configs' records, and perhaps others."""
        return self.service.store.read(0)

    async def _current(self) -> Snapshot:
        snapshot = await self.service.current()
        if snapshot is None:
            raise NoFigures(self.service.why_not_ready)
        return snapshot
