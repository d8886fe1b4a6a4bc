import numpy as np
import pytest

from monitor.gates.summary import summarise
from monitor.stats.moments import Moments
from tests.support.core import DAY, HOUR, NOON
from tests.support.desk import Desk
from tests.support.scores import CONFIG_A, CONFIG_B


def summary_of(*periods, min_tickets=10):
    columns = [(len(p), np.mean(p), np.var(p) * len(p)) if len(p) else (0, 0, 0) for p in periods]
    moments = Moments(*np.array(columns, dtype=float).T[:, None])
    return summarise(moments, min_tickets, np.array([False]))


def daily(values, field="quality", **settings):
    desk = Desk(now=NOON, **settings)
    desk.send(at=NOON - DAY * np.arange(len(values))[::-1], **{field: values})
    desk.snapshot()
    return desk


def test_figures_match_their_definitions():
    rng = np.random.default_rng(0)
    periods = [rng.normal(3 + n % 3, 1, n) for n in (12, 300, 9, 0, 40, 25, 80)]
    kept = [p for p in periods if len(p) >= 10]
    n, own = np.array([len(p) for p in kept]), np.array([p.var(ddof=1) for p in kept])
    within = ((n - 1) * own).sum() / (n - 1).sum()
    noise = max((within / n).mean(), (own / n).mean())
    spread = np.var([p.mean() for p in kept], ddof=1)

    summary = summary_of(*periods)

    assert summary.periods == 5
    assert summary.mean == pytest.approx(np.concatenate(periods).mean())
    assert summary.ticket_variance == pytest.approx(np.concatenate(periods).var(ddof=1))
    assert summary.period_variance == pytest.approx(spread)
    assert summary.sigma == pytest.approx((spread - noise) ** 0.5)
    assert summary.noise_scale == pytest.approx(((within / n) ** 2).sum() / (within / n).sum())


def test_the_open_period_joins_at_half_the_average_count():
    assert summary_of([4] * 40, [4] * 60, [4] * 24).periods == 2
    assert summary_of([4] * 40, [4] * 60, [4] * 25).periods == 3


def test_periods_of_one_ticket_are_all_noise():
    assert summary_of([1], [5], [2], [5], [3], min_tickets=1).sigma == pytest.approx(0, abs=1e-7)


def test_an_empty_period_does_not_count_as_zero():
    desk = Desk(now=NOON)
    desk.send(at=NOON - 3 * HOUR, quality=[4.0] * 10)
    desk.send(at=NOON - HOUR, quality=[4.4] * 10)
    figures = desk.figures(window="24h")
    assert (figures.periods, figures.mean) == (2, pytest.approx(4.2))


def test_what_cannot_be_computed_is_none():
    figures = daily([4]).figures()
    assert figures.mean == 4
    assert figures.ticket_sigma is figures.period_sigma is figures.sigma is figures.floor is None


@pytest.mark.parametrize(
    ("values", "expected", "verdict", "gates"),
    [
        (CONFIG_A, (4.2033, 0.12452, 3.8298), "go", set()),
        (CONFIG_B, (3.86, 0.93610, 1.0517), "no-go", {"mean", "sigma", "floor"}),
        ([4.9, 3.5] * 15, (4.2, 0.71197, 2.0641), "no-go", {"sigma", "floor"}),
    ],
)
def test_daily_figures_are_judged_by_the_plain_rule(values, expected, verdict, gates):
    desk = daily(values)
    figures = desk.figures()
    assert figures.unit == "ticket"
    assert (figures.mean, figures.sigma, figures.floor) == pytest.approx(expected, abs=5e-5)
    assert desk.verdict().verdict == verdict
    assert sorted(alert.gate for alert in desk.firing()) == sorted(gates)


def test_daily_routing_passes_when_steady_and_breaches_when_it_swings():
    steady = daily([0.85, 0.87, 0.89] * 10, "routing").figures("routing")
    swinging = daily([0.72, 0.96] * 15, "routing").figures("routing")
    assert set(steady.gates.values()) == {"pass"}
    assert swinging.gates == {"mean": "pass", "sigma": "breach", "floor": "breach"}


def test_one_whole_number_ticket_a_day_is_thin_traffic():
    desk = daily([5, 3, 5, 4] * 7)
    assert desk.figures().unit == "period"
    assert desk.verdict().verdict == "undecided"
    assert not desk.firing()


def test_the_unit_follows_the_data_in_every_window():
    desk = daily([4.1, 4.3, 4.2])
    assert desk.figures(window="30m").unit == "ticket"
    desk.send(at=NOON - DAY * np.array([1, 2]), quality=[4, 5])
    assert desk.figures(window="30m").unit == "period"


def test_a_unit_that_is_set_overrides_the_data():
    assert daily(CONFIG_A, gates={"quality": {"unit": "period"}}).figures().sigma is None
    forced = daily([5, 3, 5, 4, 5], gates={"quality": {"unit": "ticket"}})
    assert forced.figures().gates["sigma"] == "breach"
