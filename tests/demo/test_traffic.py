from collections import defaultdict
from statistics import mean, stdev

import pytest

from monitor.demo.traffic import CONFIGS, DEGRADING, STEADY, SWINGING, Traffic
from monitor.durations import DAY

NOON = 20_820 * DAY + DAY // 2


@pytest.fixture(scope="module")
def history():
    return Traffic(NOON).history()


def scores(events, config, key):
    groups = defaultdict(list)
    for event in events:
        if event["config"] == config and "quality" in event:
            groups[key(event)].append(event["quality"])
    return groups


def test_the_configs_share_a_mean_and_only_one_swings(history):
    for config in CONFIGS:
        days = scores(history, config, lambda event: event["timestamp"] // DAY).values()
        assert len(days) == 30
        assert min(map(len, days)) >= 500
        means = [mean(day) for day in days]
        assert mean(means) == pytest.approx(4.2, abs=0.04)
        assert stdev(means) > 0.35 if config == SWINGING else stdev(means) < 0.1


def test_temperature_is_the_cause_of_the_swing(history):
    by_temperature = scores(history, SWINGING, lambda event: event["temperature"])
    assert mean(by_temperature[0.2]) - mean(by_temperature[1.0]) > 0.9


def test_one_config_goes_bad_after_the_start():
    traffic = Traffic(NOON)
    events = traffic.live(traffic.fault_at, traffic.fault_at + 120)
    assert mean(scores(events, DEGRADING, bool)[True]) < 3
    assert mean(scores(events, STEADY, bool)[True]) > 4


def test_a_feed_that_starts_again_repeats_its_tickets(history):
    later = {(event["config"], event["ticket_id"]): event for event in Traffic(NOON + 9).history()}
    old = [event for event in history if event["timestamp"] < NOON - 3600]
    assert all(later[event["config"], event["ticket_id"]] == event for event in old)
