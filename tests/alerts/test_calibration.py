"""The short form of `python -m tests.bench.calibrate`."""

import numpy as np
import pytest

from monitor.alerts.episodes import OFF, PAGING, WARNING
from tests.bench import calibrate_cases as cases
from tests.bench.calibrate_rig import FLOOR, POLICY, SIGMA, simulate
from tests.support.desk import Desk, only
from tests.support.scores import CONFIG_B

RULE_NAMES = ("StabilityMean", "StabilitySigma", "StabilityFloor", "StabilityDrift")


@pytest.mark.parametrize(
    ("window", "tickets", "means"),
    [
        ("30m", 50, [4.2] * 8 + [3.0] * 5 + [4.2] * 9 + CONFIG_B[:8] + [4.2] * 32),
        ("30m", 400, [4.2] * 6 + [3.7] * 12 + [4.2] * 30),
        ("30d", 12, [4.2] * 6 + [2.5] * 6 + [4.3] * 30),
    ],
)
def test_the_simulation_raises_exactly_the_engines_alerts(window, tickets, means):
    desk = Desk(**only(window))
    window = POLICY.windows[window]
    sums, levels, go = [], [], []
    for mean in means:
        scores = desk.scores(mean, tickets)
        sums.append([tickets, scores.sum(), scores @ scores])
        desk.send(quality=scores)
        firing = {alert.alertname: alert.severity for alert in desk.snapshot().alerts}
        level = {None: OFF, "warning": WARNING, "critical": PAGING}
        levels.append([level[firing.get(name)] for name in RULE_NAMES])
        go.append(desk.verdict(window.name).verdict == "go")
        desk.now += window.period

    arrivals = np.array(sums).T[:, None, :, None]
    trace = simulate("quality", window, np.zeros((3, 1, 0)), arrivals, day_long=False)

    assert np.any(levels)
    assert np.array(trace.levels)[:, :, 0].tolist() == levels
    assert np.array(trace.go)[:, 0].tolist() == go


@pytest.mark.parametrize(
    ("measure", "tickets", "case"),
    [
        ("quality", 1, {"shape": "J-shaped"}),
        ("quality", 10, {"shape": "tight"}),
        ("quality", 5000, {}),
        ("routing", 20, {"span": (0.99, 0.99)}),
        ("failure", 1, {}),
    ],
)
def test_a_healthy_month_raises_nothing(measure, tickets, case):
    trace, _ = cases.healthy(measure, "30m", tickets, 1 / 12, **case)
    assert not trace.starts().any()


def test_the_naive_rules_fire_on_a_month_that_ours_leave_alone():
    trace, _ = cases.healthy("quality", "30m", 20, 1 / 12, naive=True)
    assert np.mean(trace.ticket_rule) > 0.99
    assert trace.naive_alerts()[0] > 100
    assert not trace.starts().any()


def test_faults_are_caught_within_their_targets():
    swing = cases.fault(CONFIG_B[1:6], 50, 2000)
    assert np.median(swing.first()) == 1
    assert max(np.median(swing.first([SIGMA])), np.median(swing.first([FLOOR]))) <= 4
    assert np.median(cases.fault([3.0] * 3, 50, 200).first()) == 1
    assert np.median(cases.fault([3.7] * 10, 50, 200).first()) <= 8
    assert np.mean(cases.fault([3.9, 4.5] * 15, 500, 200).first() <= 30) >= 0.95
    assert np.mean(cases.fault([0.72, 0.96] * 5, 500, 200, measure="routing").first() <= 10) >= 0.95


def test_a_swing_within_its_limit_is_a_go():
    _, trace = cases.go_share([4.0, 4.4], 5000, 50)
    assert not trace.starts().any()
    assert np.all(trace.go[29:])


@pytest.mark.parametrize("tickets", [10, 50])
@pytest.mark.parametrize("means", [[3.9, 4.5], [3.9]])
def test_a_bad_config_is_rarely_a_go(means, tickets):
    assert cases.go_share(means, tickets, 200)[0] < 0.01


def test_a_page_ends_within_six_periods_of_its_fault():
    assert cases.periods_to_ease([3.0] * 10, 500, 100).max() <= 6


def test_a_sigma_that_hovers_at_its_limit_does_not_flap():
    assert 1 <= np.median(cases.wandering(20, gaussian=True).starts([SIGMA])) <= 6
