from monitor.alerts.book import moment
from monitor.analysis.incidents import incidents
from monitor.durations import HOUR
from monitor.snapshot import Alert


def alert(config, severity, start, end):
    return Alert(
        alertname="StabilityMean",
        config=config,
        stratum="_all",
        measure="quality",
        window="24h",
        gate="mean",
        severity=severity,
        started_at=moment(start * HOUR),
        ended_at=end and moment(end * HOUR),
        summary=f"from {start}",
    )


def test_alerts_that_overlap_or_touch_are_one_incident_and_an_hour_is_paged_once():
    alerts = [
        alert("a", "warning", 1, 2),
        alert("a", "critical", 2, 6),
        alert("a", "critical", 3, 4),
        alert("a", "warning", 5, 9),
        alert("a", "critical", 8, 10),
        alert("a", "warning", 11, 12),
        alert("b", "critical", 3, None),
    ]
    found = incidents(alerts[::-1], moment(20 * HOUR))
    assert [
        (i.config, i.summary, i.ended_at, i.severity, i.pages, i.hours_paged) for i in found
    ] == [
        ("a", "from 1", moment(10 * HOUR), "critical", 2, 6),
        ("a", "from 11", moment(12 * HOUR), "warning", 0, 0),
        ("b", "from 3", None, "critical", 1, 17),
    ]
