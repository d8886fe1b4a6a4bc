"""What a backtest has to say."""

from collections import Counter

from monitor.analysis.backtest import Backtest
from monitor.document import Cell, Document, Heading, Paragraph, Table, moment, state
from monitor.durations import format_duration
from monitor.snapshot import Alert


def backtest_document(result: Backtest) -> Document:
    replayed = (
        f"Replayed {result.events:,} events, from {moment(result.since)} to {moment(result.until)}."
    )
    if not result.alerts:
        return [Paragraph(f"{replayed} No alert would have fired.")]
    counts = Counter((alert.config, alert.severity) for alert in result.alerts)
    by_config: list[list[Cell]] = [
        [config, counts[config, "critical"], counts[config, "warning"]]
        for config in sorted({config for config, _ in counts})
    ]
    return [
        Paragraph(f"{replayed} Alerts that would have fired: {len(result.alerts):,}."),
        Table(["config", "critical", "warning"], by_config),
        Heading("Alerts, oldest first", 2),
        Table(
            ["started", "lasted", "severity", "alert", "what it said", "how it ended"],
            [_row(alert, result) for alert in reversed(result.alerts)],
        ),
    ]


def _row(alert: Alert, result: Backtest) -> list[Cell]:
    lasted = format_duration(((alert.ended_at or result.until) - alert.started_at).total_seconds())
    ending = alert.ending if alert.ended_at else "still firing"
    started, severity = moment(alert.started_at), state(alert.severity)
    return [started, lasted, severity, alert.alertname, alert.summary, ending]
