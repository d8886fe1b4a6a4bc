"""Judging only what changed gives what judging everything would."""

import dataclasses
import math

import msgspec
import numpy as np
import pytest

from monitor.alerts.judge import Judge
from monitor.engine.engine import Engine
from monitor.policy import Window
from tests.support.core import DAY, HOUR, MINUTE, NOON, event
from tests.support.desk import Desk


def two_configs():
    desk = Desk(now=NOON)
    desk.backfill([4.2] * 10, config="a", stratum="x")
    desk.backfill([4.9, 3.5] * 5, config="b")
    return desk


def test_an_idle_evaluation_reuses_everything():
    desk = two_configs()
    before = desk.last
    desk.wait(1)
    for part in ("series", "details", "verdicts", "feeds", "alerts"):
        assert getattr(desk.last, part) is getattr(before, part)


def test_a_change_leaves_other_configs_objects_as_they_were():
    desk = two_configs()
    before = desk.last
    frozen = msgspec.to_builtins([before.series, before.verdicts, before.alerts, before.feeds])
    desk.run([4.2], config="a", stratum="x")
    for old, new in zip(before.series, desk.last.series, strict=True):
        assert (old is new) == (old.config == "b")
    assert desk.last.verdicts["b"]["30d"] is before.verdicts["b"]["30d"]
    assert desk.last.details["b", "quality", "30m"] is before.details["b", "quality", "30m"]
    assert frozen == msgspec.to_builtins(
        [before.series, before.verdicts, before.alerts, before.feeds]
    )


@pytest.mark.parametrize("seed", range(3))
def test_cached_figures_equal_those_of_a_new_judge(seed):
    desk = Desk(seed, limits={"strata": 3}, measures={"routing": {"settle": "10m"}})
    rng = desk.rng
    for step in range(60):
        config = f"c{rng.integers(3)}"
        if step % 10 == 9:
            desk.command(["retire", "reset"][rng.integers(2)], config, desk.now - HOUR)
        elif step % 7 == 6:
            desk.push(event(step, config=config, status="error", timestamp=desk.now))
        else:
            measure = {"quality": desk.scores(rng.uniform(3, 4.8), rng.choice([1, 40]))}
            if rng.random() < 0.3:
                measure = {"routing": desk.hits(0.8, 30)}
            desk.send(config, f"s{rng.integers(6)}", desk.now - rng.uniform(0, HOUR), **measure)
        desk.wait(int(rng.choice([1, 1, MINUTE, HOUR, 9 * DAY])))
        judge = Judge(desk.policy)
        judge.feeds = desk.engine.judge.feeds
        anew = judge.evaluate(desk.engine.tally, desk.now, -math.inf)
        assert (anew.series, anew.details) == (desk.last.series, desk.last.details)
        assert anew.verdicts.keys() == desk.last.verdicts.keys()


def test_only_measures_with_data_are_listed_and_failure_needs_a_status():
    desk = two_configs()
    assert {figures.measure for figures in desk.last.series} == {"quality"}
    assert desk.figures().failure_ratio is None
    desk.push(event("s", status="ok"))
    assert desk.figures().failure_ratio == 0
    assert desk.figures("failure", config="b") is None


def test_detail_covers_any_listed_series():
    desk = two_configs()
    detail = desk.engine.detail("a", "x", "quality", "30m", desk.now)
    assert detail == desk.last.details["a", "quality", "30m"]
    assert detail.period_tickets == [0] * 19 + [50] * 10 + [0]
    assert detail.period_means[0] is None
    assert sum(detail.period_counted) == 10
    assert sum(detail.bucket_counts) == 500
    for missing in (("a", "y", "quality", "30m"), ("a", "x", "cost", "30m"), ("a", "x", "q", "1m")):
        assert desk.engine.detail(*missing, desk.now) is None


@pytest.mark.parametrize("periods", [1, 400])
def test_a_file_is_one_window_of_any_length_and_is_never_silent(periods):
    desk = Desk(now=NOON)
    windows = {"file": Window("file", DAY, periods, "critical")}
    policy = dataclasses.replace(
        desk.policy, windows=windows, verdict_window="file", retention=math.inf
    )
    desk.engine = Engine(policy)
    desk.send(at=NOON - DAY * np.repeat(np.arange(periods), 50), quality=[2, 3] * 25 * periods)
    assert desk.snapshot().verdicts["a"]["file"].verdict == "no-go"
    desk.wait(3 * DAY)
    assert not desk.started(alertname="StabilityNoData", window="")
