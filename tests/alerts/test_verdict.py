"""Strata, overrides and the verdict."""

from datetime import UTC, datetime

import numpy as np

from monitor.alerts.verdict import unknown_verdict
from tests.support.core import DAY, HOUR, NOON
from tests.support.desk import Desk, names

IMPORTANT = {"overrides": [{"stratum": "security"}]}


def with_security(means, period=DAY, **settings):
    desk = Desk(now=NOON, **settings)
    desk.backfill([4.3] * 20, 2000, period, stratum="billing")
    desk.backfill(np.resize(means, 20), 100, period, stratum="security")
    return desk


def test_a_go_says_what_it_rests_on():
    desk = Desk(now=NOON)
    desk.backfill([4.2] * 10, 500, DAY)
    verdict = desk.verdict()
    assert (verdict.verdict, verdict.window, verdict.tickets) == ("go", "30d", 5000)
    assert verdict.since == datetime(2026, 12, 25, tzinfo=UTC)
    assert verdict.until == datetime(2027, 1, 4, tzinfo=UTC)
    assert verdict.reasons == ["quality passes mean, sigma, floor over 5,000 tickets in 30d"]


def test_good_hours_do_not_stand_in_for_days():
    desk = Desk(now=NOON)
    desk.backfill([4.2] * 8, 1000, HOUR)
    assert desk.verdict("24h").verdict == "go"
    assert desk.verdict("30d").verdict == "undecided"
    assert "quality sigma needs 5 periods" in desk.verdict("30d").reasons[0]


def test_a_breach_in_any_window_is_no_go_in_all():
    desk = Desk(now=NOON)
    desk.backfill([4.2] * 29, 2000, DAY)
    desk.backfill([4.9, 3.5] * 10, 100)
    assert set(desk.figures().gates.values()) == {"pass"}
    assert {verdict.verdict for verdict in desk.last.verdicts["a"].values()} == {"no-go"}


def test_a_hard_stratum_is_advice_beside_a_go():
    desk = with_security([3.8])
    figures = desk.figures(stratum="security")
    assert (figures.gates["mean"], figures.advisory) == ("breach", ("mean",))
    assert not desk.firing()
    assert desk.verdict().verdict == "go"
    assert desk.verdict().reasons[-1] == "advisory: in security, quality mean misses its limit of 4"


def test_a_swinging_stratum_warns_and_blocks():
    desk = with_security([4.9, 3.5], HOUR)
    assert {(a.stratum, a.severity) for a in desk.firing()} == {("security", "warning")}
    assert names(desk.firing()) == {"Sigma", "Floor"}
    assert desk.verdict().verdict == "no-go"


def test_an_override_that_names_a_stratum_makes_its_mean_page():
    desk = with_security([3.6], HOUR, **IMPORTANT)
    assert names(desk.firing(stratum="security", severity="critical")) >= {"Mean", "Drift"}


def test_an_important_stratum_must_pass_but_only_if_it_has_tickets():
    desk = Desk(now=NOON, **IMPORTANT)
    desk.backfill([4.2] * 10, 500, DAY, stratum="billing")
    assert desk.verdict().verdict == "go"
    desk.run([4.2], 3, stratum="security")
    assert desk.verdict().reasons[0] == "in security, quality mean needs 30 tickets, and has 3"


def test_a_stratum_with_every_ticket_repeats_no_alert_but_keeps_its_own_limits():
    overrides = [{"stratum": "security", "gates": {"routing": {"min_mean": 0.95}}}]
    desk = Desk(now=NOON, overrides=overrides)
    desk.send(stratum="security", quality=desk.scores(3, 500), routing=desk.hits(0.85, 500))
    desk.snapshot()
    assert {(alert.stratum, alert.measure) for alert in desk.firing()} == {
        ("_all", "quality"),
        ("security", "routing"),
    }


def test_one_miss_in_a_new_stratum_pages_nobody():
    desk = Desk(now=NOON, **IMPORTANT)
    desk.send(stratum="security", routing=[1, 0])
    assert set(desk.figures("routing", stratum="security").gates.values()) == {"undecided"}
    assert not desk.firing()


def test_every_gated_measure_with_data_must_pass():
    desk = Desk(now=NOON)
    desk.backfill([4.2] * 10, 500, DAY)
    desk.send(latency=[900])
    assert desk.snapshot().verdicts["a"]["30d"].verdict == "go"
    desk.send(routing=[1, 1])
    assert desk.snapshot().verdicts["a"]["30d"].verdict == "undecided"


def test_nothing_unevaluated_is_a_go():
    assert unknown_verdict("nobody", "30d").verdict == "undecided"
    unscored, ungated = Desk(now=NOON), Desk(now=NOON, gates={"quality": False})
    for day in range(10):
        unscored.send(at=NOON - day * DAY, routing=unscored.hits(0.9, 1000))
    unscored.snapshot()
    ungated.backfill([4.2] * 10, 500, DAY)
    assert unscored.verdict().reasons == ["quality has no tickets in 30d"]
    assert ungated.verdict().verdict == "undecided"
