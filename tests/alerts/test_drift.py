import numpy as np
import pytest

from tests.support.core import DAY, HOUR, MINUTE
from tests.support.desk import Desk, names, only

DRIFT = {"alertname": "StabilityDrift"}


def after_a_good_day(tickets_an_hour, **settings):
    desk = Desk(**settings)
    desk.backfill([4.2] * 24, tickets_an_hour, HOUR)
    return desk


def test_a_fresh_drop_warns_before_any_gate_and_once_for_all_windows():
    desk = after_a_good_day(3000)
    desk.backfill([4.2] * 29, 100)
    desk.run([3.2], 100)
    assert [(a.alertname, a.window, a.severity) for a in desk.firing()] == [
        ("StabilityDrift", "", "critical")
    ]
    assert desk.verdict().verdict == "no-go"
    desk.run([3.2] * 20, 300, 5 * MINUTE)
    assert len(desk.started(**DRIFT)) == 1


def test_it_pages_at_twenty_tickets_an_hour():
    desk = after_a_good_day(20)
    desk.run([2.9] * 4, 20, HOUR)
    assert desk.firing(**DRIFT, severity="critical")


def test_a_drop_that_only_the_slowest_window_sees_is_a_warning_until_a_fast_one_does():
    desk = Desk()
    desk.backfill([4.2] * 20 + [3.0] * 5, 20, DAY)
    assert [alert.severity for alert in desk.firing(**DRIFT)] == ["warning"]
    desk.send(quality=[2] * 40)
    desk.snapshot()
    assert [alert.severity for alert in desk.firing(**DRIFT)] == ["critical"]


def test_slower_windows_that_still_hold_the_fault_do_not_page_again():
    desk = after_a_good_day(500)
    desk.run([2.5] * 6 + [4.2] * 6, 300)
    (eased,) = desk.firing(**DRIFT)
    assert "should clear by" in eased.summary
    desk.run([4.2] * 30, 300)
    assert [alert.severity for alert in desk.started(**DRIFT)] == ["critical", "warning"]
    assert desk.ended(**DRIFT)[-1].ending == "recovered"


def test_a_slower_window_that_never_saw_the_drop_does_not_end_it_alone():
    desk = after_a_good_day(5000)
    desk.run([4.2] * 10 + [3.2], 300)
    desk.now += 6 * HOUR
    desk.run([4.9] * 4, 1)
    assert desk.firing(**DRIFT, severity="critical")
    desk.run([4.9] * 3, 1)
    assert [alert.ending for alert in desk.ended(**DRIFT)] == ["recovered"]


def test_it_ends_within_one_period_if_that_period_comes_to_pass():
    desk = Desk()
    desk.send(quality=[2] * 50)
    assert "Drift" in names(desk.snapshot().alerts)
    desk.send(quality=[5] * 500)
    assert not desk.snapshot().alerts


def test_a_few_bad_scores_after_a_perfect_day_raise_nothing():
    desk = Desk()
    desk.send(at=desk.now - HOUR, quality=[5] * 5000)
    desk.send(quality=[1] * 4)
    assert not desk.snapshot().alerts


def test_one_huge_latency_raises_nothing_and_a_real_rise_does():
    desk = Desk(gates={"latency": {"max_mean": 1000}})
    desk.send(at=desk.now - HOUR, latency=desk.rng.exponential(800, 20_000))
    desk.send(latency=[1e5, *desk.rng.exponential(800, 49)])
    assert not desk.snapshot().alerts
    desk.now += MINUTE
    desk.send(latency=desk.rng.normal(2500, 300, 100))
    assert names(desk.snapshot().alerts) == {"Drift"}


@pytest.mark.parametrize(("tickets", "fires"), [(5, False), (40, True)])
def test_a_routing_outage_needs_more_than_a_few_tickets(tickets, fires):
    desk = Desk()
    desk.send(at=desk.now - 10 * MINUTE, routing=desk.hits(0.87, 2000))
    desk.send(routing=np.zeros(tickets))
    desk.snapshot()
    assert bool(desk.firing(**DRIFT)) == fires


def test_arrival_order_does_not_change_the_warning():
    def summaries(order):
        desk = Desk()
        periods = [desk.scores(mean, 50) for mean in [4.2] * 20 + [3.4] * 6]
        for index in order:
            desk.send(at=desk.now - (25 - index) * MINUTE, quality=periods[index])
        desk.snapshot()
        return [alert.summary for alert in desk.firing(**DRIFT)]

    assert summaries(range(26)) == summaries(np.random.default_rng(1).permutation(26)) != []


@pytest.mark.parametrize(
    ("days_ago", "level", "basis"),
    [
        ([1, 0], "has averaged 3 since 2027-01-03", "(200 tickets in 2 periods of 1d)"),
        ([10, 1], "has averaged 3 since 2026-12-25", "(200 tickets in 2 of 10 periods of 1d)"),
        (
            [10],
            "averaged 3 from 2026-12-25",
            "(100 tickets in 1 period of 1d); it has no tickets after the period of 2026-12-25",
        ),
    ],
)
def test_the_span_that_it_names_agrees_with_the_periods_that_it_counts(days_ago, level, basis):
    desk = Desk(**only("30d"))
    for days in days_ago:
        desk.send(at=desk.now - days * DAY, quality=[2, 4] * 50)
    desk.snapshot()
    (alert,) = desk.firing(**DRIFT)
    assert alert.summary == f"a: quality {level}, 1 under its limit of 4 {basis}"
