"""Every query, against a real Prometheus. Each check is retried until a scrape has caught up."""

import math
import re
import time
from datetime import datetime

import numpy as np
import pytest
from pytest import approx

from monitor.demo.traffic import STEADY, SWINGING
from monitor.durations import DAY, parse_duration
from monitor.metrics.catalog import GATE_CODES, VERDICT_CODES
from monitor.snapshot import ALERT_LABELS
from tests.grafana.boards import BOARDS, fill, panel, panels_of
from tests.support.daemon import eventually
from tests.support.prometheus import lint

VIEW = {"config": SWINGING, "measure": "quality", "window": "30d"}
FLEET, CONFIG = "stability-fleet", "stability-config"


def settles(check):
    eventually(lambda: check() or True, timeout=30)


def ask(stack, shown, target, **view):
    """A target's series, as pairs of labels and {time: value}."""
    view, to = VIEW | view, time.time()
    query = fill(target["expr"], to, **view)
    if target.get("instant"):
        return [(labels, {to: value}) for labels, value in stack.prometheus.query(query)]
    length = parse_duration(view["window"]) if "timeFrom" in shown else 120
    # Grafana rounds both ends down to a step.
    step = length / 120
    end = to // step * step
    return stack.prometheus.query_range(query, end - length, end, step)


def newest(stack, uid, title, **view):
    """The last value of each of a panel's series, by its legend."""
    shown = panel(uid, title)
    return {
        legend(target["legendFormat"], labels): values[max(values)]
        for target in shown["targets"]
        for labels, values in ask(stack, shown, target, **view)
    }


def legend(template, labels):
    return re.sub(r"\{\{(\w+)\}\}", lambda found: labels[found[1]], template)


def table(stack, uid, title, *key, **view):
    """A joined panel's rows by these labels, each with the columns as the panel names them."""
    shown, rows = panel(uid, title), {}
    names = shown["transformations"][1]["options"]["renameByName"].values()
    for name, target in zip(names, shown["targets"], strict=True):
        for labels, values in ask(stack, shown, target, **view):
            row = rows.setdefault(tuple(labels.get(label, "") for label in key), {})
            assert name not in row, f"{labels} stands twice"
            (row[name],) = values.values()
    return rows


@pytest.mark.parametrize("uid", BOARDS)
def test_every_query_of_every_panel_returns_numbers(stack, uid):
    board = BOARDS[uid]
    targets = [(shown, target) for shown in panels_of(board) for target in shown["targets"]]
    targets += [(each, each) for each in board["annotations"].get("list", [])]
    for shown, target in targets:

        def check(shown=shown, target=target):
            series = ask(stack, shown, target)
            assert series, target["expr"]
            assert all(math.isfinite(values[max(values)]) for _, values in series), target["expr"]
            if uid != "stability-health":
                assert not any("instance" in labels for labels, _ in series), target["expr"]

        settles(check)


@pytest.mark.parametrize("uid", BOARDS)
def test_every_variable_offers_the_value_that_is_used(stack, uid):
    wanted = VIEW | {"job": "stability-monitor", "instance": "b"}
    for variable in BOARDS[uid]["templating"]["list"][1:]:
        query = fill(variable["query"], 0, **VIEW)
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        offered = stack.prometheus.api(f"label/{label}/values", **{"match[]": selector})
        assert wanted[variable["name"]] in offered


@pytest.mark.parametrize("awkward", [False, True])
def test_a_configs_panels_equal_the_stats(stack, awkward):
    config = stack.awkward if awkward else SWINGING
    row = stack.daemon.figures(config)
    assert row["sigma"] > row["limits"]["sigma"]
    expected = {
        "Sigma of $measure": {
            "sigma": row["sigma"],
            "with the noise": row["period_sigma"],
            "limit": 0.25,
        },
        "Mean and floor of $measure": {
            "mean": row["mean"],
            "3 sigma edge": row["floor"],
            "mean limit": 4.0,
            "floor limit": 3.5,
        },
        "$measure over $window": {
            "tickets": row["tickets"],
            "share scored": row["scored_share"],
            "mean": row["mean"],
            "failures as worst": row["mean_with_failures"],
            "sigma": row["sigma"],
        },
        "Gates of $measure over $window": {g: GATE_CODES[s] for g, s in row["gates"].items()},
        "Percentiles of $measure": row["quantiles"],
        "Verdict": {config: VERDICT_CODES["no-go"]},
    }

    def check():
        assert {t: newest(stack, CONFIG, t, config=config) for t in expected} == expected
        bands = newest(stack, CONFIG, "Period means of $measure", config=config)
        assert bands["-3 sigma"] == approx(row["floor"])
        assert bands["+1 sigma"] == approx(row["mean"] + row["sigma"])
        buckets = newest(stack, CONFIG, "Distribution of $measure", config=config)
        assert buckets["+Inf"] == row["tickets"]

    settles(check)


@pytest.mark.parametrize("window", ["30d", "24h", "30m"])
def test_a_new_prometheus_shows_each_period_at_its_own_time(stack, window):
    shown = panel(CONFIG, "Period means of $measure")

    def check():
        detail = stack.daemon.get("/v1/periods", **VIEW | {"window": window}).json()
        first = datetime.fromisoformat(detail["first_period"]).timestamp()
        ((_, drawn),) = ask(stack, shown, shown["targets"][-1], window=window)
        periods = {at: int((at - first) // detail["period_seconds"]) for at in drawn}
        closed = {period for period, count in enumerate(detail["period_tickets"][:-1]) if count}
        assert len(closed) > 20 and closed <= set(periods.values())
        assert drawn == {at: detail["period_means"][period] for at, period in periods.items()}

    settles(check)


def test_the_newest_period_is_not_drawn_past_its_end(stack):
    query = panel(CONFIG, "Period means of $measure")["targets"][-1]["expr"]

    def check():
        now = time.time()
        filled = fill(query, now, **VIEW)
        ((_, drawn),) = stack.prometheus.query_range(filled, now - 2 * DAY, now + 3 * DAY, DAY)
        assert max(drawn) < now + DAY / 2

    settles(check)


def test_the_weeks_weigh_days_by_tickets_and_count_replicas_once(stack):
    def check():
        detail = stack.daemon.get("/v1/periods", **VIEW).json()
        assert detail["period_seconds"] == DAY
        means, tickets = np.array(detail["period_means"], float), np.array(detail["period_tickets"])
        this, last = slice(-7, None), slice(-14, -7)
        now, before = (np.nansum((means * tickets)[w]) / tickets[w].sum() for w in (this, last))
        assert table(stack, CONFIG, "This week against last", "measure")["quality",] == approx(
            {
                "this week": now,
                "last week": before,
                "change": now - before,
                "tickets": tickets[this].sum(),
                "tickets last week": tickets[last].sum(),
            }
        )

    settles(check)


def test_the_strata_table_equals_the_stats(stack):
    expected = {
        (row["stratum"],): {
            **{name: row[name] for name in ("tickets", "mean", "sigma")},
            "3 sigma edge": row["floor"],
            "worst gate": GATE_CODES["breach"],
        }
        for row in stack.daemon.stats(**VIEW)["series"]
    }
    assert len(expected) == 5
    eventually(lambda: table(stack, CONFIG, "Strata", "stratum") == expected, timeout=30)


def test_the_fleet_shows_each_verdict_and_alert_once(stack):
    def check():
        verdicts = stack.daemon.stats(config="")["verdicts"]
        shown = newest(stack, FLEET, "Verdicts")
        assert shown == {config: VERDICT_CODES[verdict] for config, verdict in verdicts.items()}
        assert (shown[STEADY], shown[SWINGING]) == (VERDICT_CODES["go"], VERDICT_CODES["no-go"])
        assert table(stack, FLEET, "Firing alerts", *ALERT_LABELS) == {
            tuple(alert[label] for label in ALERT_LABELS): {
                "since": approx(1000 * datetime.fromisoformat(alert["started_at"]).timestamp())
            }
            for alert in stack.daemon.alerts()
        }

    settles(check)


@pytest.mark.parametrize(
    ("measure", "edge"),
    [
        ("quality", [(0, 4.0), (0.5 / 3, 4.0), (0.25, 4.25), (0.25, 4.5)]),
        ("routing", [(0, 0.8), (0.1 / 3, 0.8), (0.05, 0.85)]),
        ("latency", []),
    ],
)
def test_the_deploy_zone_follows_the_gauges_of_the_limits(stack, measure, edge):
    row = stack.daemon.figures(SWINGING, measure)

    def check():
        title = "Mean against sigma of $measure over $window"
        points = table(stack, FLEET, title, "config", "corner", measure=measure)
        assert points[SWINGING, ""] == {"sigma": row["sigma"], "mean": row["mean"]}
        zone = [points[key] for key in sorted(points) if key[0] == "deploy zone"]
        assert len(zone) == (4 if edge else 0)
        for corner, expected in zip(zone, edge, strict=False):
            assert (corner["sigma"], corner["mean"]) == approx(expected)

    settles(check)


def test_the_breach_rules_raise_the_daemons_own_alerts_once(stack):
    def keys(alerts):
        return sorted(tuple(alert.get(label, "") for label in ALERT_LABELS) for alert in alerts)

    def check():
        raised = [labels for labels, _ in stack.prometheus.query('ALERTS{alertstate="firing"}')]
        heartbeat = {"alertname": "StabilityMonitorHeartbeat", "severity": "none"}
        assert len(raised) > 1
        assert keys(raised) == keys([*stack.daemon.alerts(), heartbeat])

    settles(check)


def test_promtool_finds_nothing_wrong_with_a_real_scrape(stack):
    lint(stack.daemon.get("/metrics").raise_for_status().content)
