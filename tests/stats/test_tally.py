import numpy as np
import pytest

from tests.support.core import DAY, HOUR, MINUTE, NOON, Core, event, scores


@pytest.fixture
def core():
    return Core()


def test_values_that_expire_leave_no_variance_behind(core):
    core.push(*scores([1.3, 4.7, 2.9], NOON - 20 * MINUTE, "old"), *scores([4.2] * 3))
    assert core.figures(window="30m").tickets == 6
    core.now += 15 * MINUTE
    assert (core.figures(window="30m").ticket_sigma, core.figures(window="30m").mean) == (0, 4.2)


@pytest.mark.parametrize("others", [[], [800], [790.1, 805.3, 811.7]])
def test_a_corrected_outlier_leaves_no_trace(core, others):
    core.push(*scores([1e9, *others], field="latency_ms"))
    core.snapshot()
    core.push(*scores([800], field="latency_ms"))
    clean = Core()
    clean.push(*scores([800, *others], field="latency_ms"))
    for name in ("mean", "ticket_sigma", "quantiles"):
        expected = getattr(clean.figures("latency"), name)
        assert getattr(core.figures("latency"), name) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("size", [1, 2, 4])
def test_every_batching_divides_by_n_minus_one(core, size):
    events = scores([2, 4, 4, 5])
    for first in range(0, 4, size):
        core.push(*events[first : first + size])
        core.snapshot()
    assert core.figures().mean == 3.75
    assert core.figures().ticket_sigma == pytest.approx(1.2583, abs=1e-4)


def test_quantiles_never_cross(core):
    for ticket in scores([5, 1, 1, 1]):
        core.push(ticket)
        levels = list(core.figures().quantiles.values())
        assert levels == sorted(levels)


@pytest.mark.parametrize("seed", range(3))
def test_quantiles_do_not_depend_on_order(core, seed):
    core.push(*scores(np.random.default_rng(seed).permutation([5] * 900 + [2] * 100).tolist()))
    assert (core.figures().quantiles["p5"], core.figures().quantiles["p50"]) == (2, 5)


def test_quantiles_of_scores_with_two_decimals_are_numpys(core):
    values = np.random.default_rng(0).integers(100, 501, 777) / 100
    core.push(*scores(values.tolist()))
    expected = np.percentile(values, [5, 25, 50, 75, 95, 99])
    assert list(core.figures().quantiles.values()) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("scale", [1e-9, 1, -1e12])
def test_quantiles_of_an_unbounded_measure_are_within_one_percent(scale):
    core = Core(measures={"gain": {}})
    values = np.random.default_rng(0).lognormal(0, 3, 500) * scale
    core.push(*scores(values.tolist(), field="gain"))
    expected = np.percentile(values, [5, 25, 50, 75, 95, 99])
    assert list(core.figures("gain").quantiles.values()) == pytest.approx(expected, rel=0.01, abs=0)


def test_an_empty_period_is_not_a_zero(core):
    core.push(*scores([4.0] * 10, NOON - 3 * HOUR, "early"), *scores([4.4] * 10, NOON - HOUR))
    figures = core.figures(window="24h")
    assert (figures.periods, figures.mean) == (2, pytest.approx(4.2))


def test_failed_gradings_are_shown_beside_the_mean(core):
    core.push(*scores([5] * 6), *scores(["timeout"] * 4, prefix="failed", field="status"))
    figures = core.figures()
    assert (figures.tickets, figures.mean, figures.handled) == (6, 5, 10)
    assert figures.scored_share == pytest.approx(0.6)
    assert figures.failure_ratio == pytest.approx(0.4)
    assert figures.mean_with_failures == pytest.approx(3.4)


def test_false_counts_as_a_misroute_and_absent_does_not(core):
    core.push(*scores([True, False, False], field="routing_correct"), event("x", quality=4))
    assert (core.figures("routing").tickets, core.figures("routing").mean) == (
        3,
        pytest.approx(1 / 3),
    )


def test_late_events_count_in_their_own_periods(core):
    core.push(*scores([2], NOON - 20 * MINUTE, "a"), *scores([4], NOON - 3 * HOUR, "b"))
    assert (core.figures(window="30m").mean, core.figures(window="24h").mean) == (2, 3)
    assert core.engine.detail("a", "_all", "quality", "30m", NOON).period_tickets[-21] == 1


def test_a_stamp_slightly_ahead_counts_at_once_and_drags_no_window(core):
    core.push(*scores([2], NOON - 29 * MINUTE, "a"), *scores([4], NOON + 9 * MINUTE, "b"))
    assert (core.figures(window="30m").tickets, core.figures(window="30m").mean) == (2, 3)
    core.now += 38 * MINUTE
    assert (core.figures(window="30m").tickets, core.figures(window="30m").mean) == (1, 4)


def test_one_instant_in_two_zones_is_one_period(core):
    times = ["2027-01-04T10:00:00+09:00", "2027-01-04T01:00:00Z", "2027-01-04T01:00:00"]
    core.push(*(event(time, timestamp=time, quality=4) for time in times))
    assert (
        core.figures()
        and max(core.engine.detail("a", "_all", "quality", "24h", NOON).period_tickets) == 3
    )


@pytest.mark.parametrize("jump", [6 * HOUR, -5 * MINUTE])
def test_an_event_counts_after_the_clock_jumps(core, jump):
    core.push(event(1, quality=4))
    core.snapshot()
    core.now += jump
    core.push(event(2, quality=2))
    assert (core.figures().tickets, core.figures().mean) == (2, 3)
    assert core.figures(window="30m").tickets == (1 if jump > 0 else 2)


def test_a_reset_hides_earlier_tickets_and_an_earlier_reset_shows_them_again(core):
    core.push(*scores([1], NOON - 2 * DAY, "a"), *scores([2], NOON - HOUR, "b"), *scores([5]))
    core.command("reset", since=NOON - MINUTE)
    assert (core.figures().tickets, core.figures().quantiles["p5"]) == (1, 5)
    core.command("reset", since=NOON - 3 * DAY)
    assert (core.figures().tickets, core.figures().mean) == (3, pytest.approx(8 / 3))
