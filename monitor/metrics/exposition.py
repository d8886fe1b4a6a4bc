"""The body of `GET /metrics`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, TypeVar

from prometheus_client import generate_latest

from monitor.metrics import catalog, lines
from monitor.metrics.catalog import Metric
from monitor.metrics.health import Health
from monitor.snapshot import Detail, Figures, Snapshot

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Part = TypeVar("Part")
_Family = tuple[Metric, Iterable[bytes]]
_DETAIL_METRICS = (catalog.PERIOD_MEAN, catalog.PERIOD_TICKETS, catalog.DISTRIBUTION)


class Exposition:
    """Renders scrapes, one at a time, on any thread."""

    def __init__(self, health: Health) -> None:
        self._health = health
        self._figures = _Rendered[Figures]([*catalog.FIGURES, catalog.GATE_LIMIT])
        self._details = _Rendered[Detail](_DETAIL_METRICS)

    def render(self, snapshot: Snapshot | None, verdict_window: str) -> bytes:
        """Health, and all that the snapshot holds. With none yet, health alone."""
        chunks = [generate_latest(self._health.registry)]
        for metric, runs in self._families(snapshot, verdict_window) if snapshot else ():
            header = f"# HELP {metric.name} {metric.help}\n# TYPE {metric.name} {metric.kind}\n"
            chunks.append(header.encode())
            chunks.extend(runs)
        return b"".join(chunks)

    def _families(self, snapshot: Snapshot, verdict_window: str) -> Iterator[_Family]:
        rows = ((id(row), row, lines.figure_lines) for row in snapshot.series)
        for metric, runs in self._figures.families(rows):
            # A series has the same limits in every window.
            yield metric, dict.fromkeys(runs) if metric is catalog.GATE_LIMIT else runs
        # A detail does not name its config, so one object may stand for several.
        yield from self._details.families(
            (key, detail, partial(lines.detail_lines, key))
            for key, detail in snapshot.details.items()
        )
        any_config = {key[1:]: detail for key, detail in snapshot.details.items()}
        yield (
            catalog.PERIOD_START,
            [lines.period_start_lines(*key, detail) for key, detail in any_config.items()],
        )
        for metric, values in _small_families(snapshot, verdict_window).items():
            yield metric, [lines.samples(metric, values)]


class _Rendered(Generic[Part]):
    """The lines of the parts that the last scrape held, reused while a part is the same object."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self._metrics = metrics
        # Holding each part keeps its id from being given to another.
        self._kept: dict[object, tuple[Part, Sequence[bytes]]] = {}

    def families(
        self, parts: Iterable[tuple[object, Part, Callable[[Part], Sequence[bytes]]]]
    ) -> Iterator[_Family]:
        before, kept = self._kept, {}
        for key, part, render in parts:
            entry = before.get(key)
            kept[key] = entry if entry and entry[0] is part else (part, render(part))
        self._kept = kept
        rows = [runs for _, runs in kept.values()]
        for column, metric in enumerate(self._metrics):
            yield metric, [runs[column] for runs in rows]


def _small_families(
    snapshot: Snapshot, verdict_window: str
) -> dict[Metric, Sequence[tuple[Sequence[str], float | None]]]:
    verdicts = [
        (config, window, catalog.VERDICT_CODES[finding.verdict])
        for config, by_window in snapshot.verdicts.items()
        for window, finding in by_window.items()
    ]
    feeds = {(feed.config, feed.measure): feed for feed in snapshot.feeds}.items()
    return {
        catalog.VERDICT: [((c,), code) for c, w, code in verdicts if w == verdict_window],
        catalog.WINDOW_VERDICT: [((c, w), code) for c, w, code in verdicts],
        catalog.ALERT_FIRING: [(alert.key, 1) for alert in snapshot.alerts],
        catalog.ALERT_START: [(a.key, a.started_at.timestamp()) for a in snapshot.alerts],
        catalog.FEED_SILENT: [(key, feed.silent) for key, feed in feeds],
        catalog.FEED_ARRIVAL: [(key, feed.last_arrival.timestamp()) for key, feed in feeds],
        catalog.FEED_LAG: [(key, feed.lag_seconds) for key, feed in feeds],
    }
