"""Hand-made parts of a snapshot."""

from datetime import UTC, datetime

from msgspec.structs import replace

from monitor.snapshot import Alert, Detail, Feed, Figures, Snapshot, Verdict

NOW = datetime(2027, 1, 4, 9, 30, tzinfo=UTC)

FIGURES = Figures(
    config="a",
    stratum="_all",
    measure="quality",
    window="30d",
    unit="period",
    tickets=1500,
    mean=4.2,
    ticket_sigma=1.01,
    periods=3,
    period_sigma=0.31,
    sigma=0.3,
    floor=3.3,
    ceiling=None,
    quantiles={"p5": 2, "p25": 3.5, "p50": 4, "p75": 4.5, "p95": 4.9, "p99": 5},
    handled=2000,
    scored_share=0.75,
    failure_ratio=0.01,
    mean_with_failures=4.17,
    gates={"mean": "pass", "sigma": "breach", "floor": "undecided"},
    limits={"mean": 4.0, "sigma": 0.25, "floor": 3.5},
    lacks={},
    advisory=(),
)
DETAIL = Detail(
    period_seconds=86_400,
    first_period=datetime(2027, 1, 1, tzinfo=UTC),
    period_tickets=[600, 0, 500, 400],
    period_means=[4.5, None, 3.9, 4.1],
    period_counted=[True, False, True, True],
    bucket_edges=[1, 2.5, 5],
    bucket_counts=[100, 200, 1200, 0],
)
ALERT = Alert(
    alertname="StabilitySigma",
    config="a",
    stratum="_all",
    measure="quality",
    window="30d",
    gate="sigma",
    severity="warning",
    started_at=NOW,
    summary="sigma 0.30 is over 0.25",
)


def snapshot_of(config="a", **changes):
    """One config with something in every part."""
    feed = Feed(config=config, measure="quality", last_arrival=NOW, silent=False, lag_seconds=90)
    whole = Snapshot(
        evaluated_at=NOW,
        series=[replace(FIGURES, config=config)],
        details={(config, "quality", "30d"): DETAIL},
        verdicts={
            config: {
                window: Verdict(config=config, verdict=verdict, reasons=[], window=window)
                for window, verdict in [("30m", "undecided"), ("24h", "go"), ("30d", "no-go")]
            }
        },
        feeds=[feed],
        alerts=[replace(ALERT, config=config)],
    )
    return replace(whole, **changes)
