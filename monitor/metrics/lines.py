"""The sample lines of each part of a snapshot, in Prometheus's text format.

prometheus-client takes about 10 us to render a sample, and a large snapshot has hundreds of
thousands. So these lines are written here, where the caller can keep those that did not change.
Each function returns one run of lines for each metric of its group, in the group's order.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from math import isfinite

from prometheus_client.utils import floatToGoString

from monitor.durations import DAY
from monitor.metrics import catalog
from monitor.metrics.catalog import Metric
from monitor.policy import ALL, FAILURE, ROUTING
from monitor.snapshot import Detail, Figures

# The percentiles and buckets of values that are 0 or 1 only repeat their mean.
_SHARES = (ROUTING, FAILURE)
_STRATUM_QUANTILES = ("p5", "p50", "p95")


def label_text(names: Sequence[str], *values: str) -> str:
    r"""Pair the first names with the values. An empty value means no label, as in Prometheus.

    >>> print(label_text(["config", "stratum", "gate"], 'a"b', ""))
    config="a\"b"
    """
    return ",".join(
        [f'{name}="{_escape(value)}"' for name, value in zip(names, values, strict=False) if value]
    )


def _escape(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")


def _line(name: str, labels: str, value: float | None) -> bytes:
    """Nothing, for a figure that cannot be computed."""
    if value is None or not isfinite(value):
        return b""
    return f"{name}{{{labels}}} {float(value)!r}\n".encode()


def samples(metric: Metric, rows: Iterable[tuple[Sequence[str], float | None]]) -> bytes:
    """One metric's lines, from label values and a number for each."""
    return b"".join(
        _line(metric.name, label_text(metric.labels, *values), number) for values, number in rows
    )


def figure_lines(figures: Figures) -> tuple[bytes, ...]:
    """For `catalog.FIGURES`, and last `GATE_LIMIT`."""
    series = label_text(catalog.FIGURES.labels, figures.config, figures.stratum, figures.measure)
    labels = f'{series},window="{_escape(figures.window)}"'
    return (
        _line(catalog.TICKETS.name, labels, figures.tickets),
        _line(catalog.MEAN.name, labels, figures.mean),
        _line(catalog.TICKET_SIGMA.name, labels, figures.ticket_sigma),
        _line(catalog.PERIODS.name, labels, figures.periods),
        _line(catalog.PERIOD_SIGMA.name, labels, figures.period_sigma),
        _line(catalog.SIGMA.name, labels, figures.sigma),
        _line(catalog.FLOOR.name, labels, figures.floor),
        _line(catalog.CEILING.name, labels, figures.ceiling),
        _line(catalog.SCORED.name, labels, figures.scored_share),
        _line(catalog.MEAN_WITH_FAILURES.name, labels, figures.mean_with_failures),
        b"".join(_percentile_lines(figures, labels)),
        b"".join(_gate_lines(figures, labels)),
        b"".join(_limit_lines(figures, series)),
    )


def _percentile_lines(figures: Figures, labels: str) -> Iterator[bytes]:
    if figures.measure in _SHARES:
        return
    for name, value in figures.quantiles.items():
        if figures.stratum == ALL or name in _STRATUM_QUANTILES:
            yield _line(catalog.PERCENTILE.name, f'{labels},percentile="{name[1:]}"', value)


def _gate_lines(figures: Figures, labels: str) -> Iterator[bytes]:
    for gate, state in figures.gates.items():
        binding = "false" if gate in figures.advisory else "true"
        gate_labels = f'{labels},gate="{gate}",binding="{binding}"'
        yield _line(catalog.GATE_STATE.name, gate_labels, catalog.GATE_CODES[state])


def _limit_lines(figures: Figures, labels: str) -> Iterator[bytes]:
    for gate, limit in figures.limits.items():
        yield _line(catalog.GATE_LIMIT.name, f'{labels},gate="{gate}"', limit)


def detail_lines(key: tuple[str, str, str], detail: Detail) -> tuple[bytes, bytes, bytes]:
    """For `PERIOD_MEAN`, `PERIOD_TICKETS` and `DISTRIBUTION`."""
    labels = label_text(catalog.DISTRIBUTION.labels, *key)
    # Only days need weights, to be summed into weeks.
    tickets = detail.period_tickets if detail.period_seconds == DAY else []
    _, measure, _ = key
    return (
        _period_lines(catalog.PERIOD_MEAN, labels, detail.period_means),
        _period_lines(catalog.PERIOD_TICKETS, labels, [count or None for count in tickets]),
        b"" if measure in _SHARES else _bucket_lines(labels, detail),
    )


def period_start_lines(measure: str, window: str, detail: Detail) -> bytes:
    """For `PERIOD_START`, by which a query puts `periods_ago` back on a time axis."""
    first = detail.first_period.timestamp()
    starts = [first + index * detail.period_seconds for index in range(len(detail.period_means))]
    labels = label_text(catalog.PERIOD_START.labels, measure, window)
    return _period_lines(catalog.PERIOD_START, labels, starts)


def _period_lines(metric: Metric, labels: str, oldest_first: Sequence[float | None]) -> bytes:
    recent = reversed(oldest_first[-catalog.RECENT_PERIODS :])
    return b"".join(
        _line(metric.name, f'{labels},periods_ago="{ago}"', value)
        for ago, value in enumerate(recent)
    )


def _bucket_lines(labels: str, detail: Detail) -> bytes:
    if not any(detail.bucket_counts):
        return b""
    name = f"{catalog.DISTRIBUTION.name}_bucket"
    edges = [*map(floatToGoString, detail.bucket_edges), "+Inf"]
    return b"".join(
        _line(name, f'{labels},le="{edge}"', count)
        for edge, count in zip(edges, accumulate(detail.bucket_counts), strict=True)
    )
