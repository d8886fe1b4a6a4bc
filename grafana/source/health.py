"""The monitor itself."""

from grafana_foundation_sdk.builders import stat, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard

from grafana.source import panels
from grafana.source.board import board
from grafana.source.promql import figure, quantile, rate
from monitor.metrics import catalog
from monitor.metrics.catalog import Metric

_YES_OR_NO = panels.named({0: ("no", "red"), 1: ("yes", "green")})


def dashboard() -> Dashboard:
    rows = {
        "Ingest": _ingest(),
        "Lag and speed": _speed(),
        "Room": _room(),
        "Delivery": _delivery(),
    }
    return board(
        "stability-health",
        "Monitor health",
        "Whether the monitor takes, stores, judges and delivers.",
        [],
        {"": _flags()}
        | {heading: [c.span(8).min(0) for c in row] for heading, row in rows.items()},
    )


def _each(metric: Metric | str) -> str:
    return figure(metric, by="instance")


def _flags() -> list[stat.Panel]:
    flags = [
        ("Ready", catalog.READY),
        ("Can store", catalog.WRITABLE),
        ("Last reload worked", catalog.RELOADED),
    ]
    return [
        panels.states(title, m.help, _YES_OR_NO, panels.now(_each(m), "{{instance}}")).span(8)
        for title, m in flags
    ]


def _ingest() -> list[timeseries.Panel]:
    return [
        panels.chart(
            "Events",
            "Events a second by outcome, and those whose stratum was folded into _other.",
            {"{{outcome}}": rate(catalog.EVENTS, by="outcome"), "folded": _folded()},
        ).unit("cps"),
        panels.chart(
            "Rejected events",
            "Events a second by reason. The reply tells the producer which, and why.",
            {"{{reason}}": rate(catalog.REJECTIONS, by="reason")},
        ).unit("cps"),
        panels.chart(
            "Refused requests",
            "Requests a second of which nothing was kept, by reason.",
            {"{{reason}}": rate(catalog.REFUSALS, by="reason")},
        ).unit("reqps"),
    ]


def _folded() -> str:
    """Every replica folds every event, whichever took it."""
    return f"max({rate(catalog.FOLDED, by='instance')})"


def _speed() -> list[timeseries.Panel]:
    return [
        panels.chart(
            "Grading lag",
            "The usual time from a ticket's handling to each measure's arrival, at its longest.",
            {"{{measure}}": figure(catalog.FEED_LAG, by="measure")},
        ).unit("s"),
        panels.chart(
            "Commit time",
            "A producer waits for the commit that holds its events.",
            {"p50": quantile(0.5, catalog.COMMITS), "p99": quantile(0.99, catalog.COMMITS)},
        ).unit("s"),
        panels.chart(
            "Evaluation",
            "How long an evaluation takes, and the age of the figures, scrape interval included.",
            {
                "p99": quantile(0.99, catalog.EVALUATIONS),
                "age on {{instance}}": f"time() - ({_each(catalog.LAST_EVALUATION)} > 0)",
            },
        ).unit("s"),
    ]


def _room() -> list[timeseries.Panel]:
    def used(metric: Metric, cap: Metric) -> str:
        return f"{_each(metric)} / {_each(cap)}"

    # Other jobs export this too, and the variables' All matches them.
    resident = _each("process_resident_memory_bytes")
    return [
        panels.chart(
            "Series against the cap",
            "At the cap, further strata count as _other and further configs are rejected.",
            {
                "series on {{instance}}": used(catalog.SERIES, catalog.SERIES_LIMIT),
                "configs on {{instance}}": used(catalog.CONFIGS, catalog.CONFIGS_LIMIT),
            },
        ).unit("percentunit"),
        panels.chart(
            "Disk",
            "The store stops growing once its oldest events pass retention.",
            {
                "store on {{instance}}": _each(catalog.STORE_SIZE),
                "free on {{instance}}": _each(catalog.DISK_FREE),
            },
        ).unit("bytes"),
        panels.chart(
            "Memory",
            "The process, and the request bodies that it holds.",
            {
                "{{instance}}": f"{resident} and {_each(catalog.BUILD)}",
                "requests on {{instance}}": _each(catalog.IN_FLIGHT),
            },
        ).unit("bytes"),
    ]


def _delivery() -> list[timeseries.Panel]:
    attempts = {"sent": catalog.SENT, "failed": catalog.SEND_FAILURES, "dropped": catalog.DROPPED}
    return [
        panels.chart(
            "Notifications",
            "Attempts a second. A failed one is tried again; a dropped message is not.",
            {f"{{{{receiver}}}} {name}": rate(m, by="receiver") for name, m in attempts.items()},
        ).unit("ops"),
        panels.chart(
            "Waiting",
            catalog.PENDING.help,
            {"{{receiver}}": figure(catalog.PENDING, by="receiver")},
        ),
        panels.chart(
            "Longest wait",
            "How long the oldest undelivered message has waited.",
            {"{{receiver}}": figure(catalog.OLDEST_PENDING, by="receiver")},
        ).unit("s"),
    ]
