"""Picks out of a snapshot what the JSON interface answers."""

from collections.abc import Mapping
from typing import Any

from monitor.alerts.verdict import unknown_verdict
from monitor.policy import Policy
from monitor.snapshot import Snapshot, StatsDocument, Verdict

FILTERS = ("config", "stratum", "measure", "window")


def stats_document(
    snapshot: Snapshot, policy: Policy, filters: Mapping[str, str], notices: list[str]
) -> StatsDocument:
    series: Any = snapshot.series
    for name in FILTERS:
        if wanted := filters.get(name):
            series = [figures for figures in series if getattr(figures, name) == wanted]
    config = filters.get("config")
    findings = {
        name: by_window[policy.verdict_window]
        for name, by_window in snapshot.verdicts.items()
        if not config or name == config
    }
    return StatsDocument(
        evaluated_at=snapshot.evaluated_at,
        series=list(series),
        verdicts={name: verdict.verdict for name, verdict in findings.items()},
        findings=findings,
        feeds=[feed for feed in snapshot.feeds if not config or feed.config == config],
        notices=notices,
    )


def verdict_on(snapshot: Snapshot | None, policy: Policy, config: str, window: str) -> Verdict:
    """Always a verdict, because a release gate takes any other reply for an error or a pass."""
    window = window or policy.verdict_window
    if not config:
        problem = "no config was named"
    elif window not in policy.windows:
        problem = f"there is no such window; there are {', '.join(policy.windows)}"
    elif snapshot is None:
        problem = "the monitor has no current figures"
    elif config in snapshot.verdicts:
        return snapshot.verdicts[config][window]
    else:
        return unknown_verdict(config, window)
    return Verdict(config=config, verdict="undecided", reasons=[problem], window=window)
