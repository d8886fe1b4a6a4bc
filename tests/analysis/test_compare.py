import pytest
from pytest import approx

from monitor.analysis.compare import compare
from monitor.errors import UserError
from tests.analysis import simulate
from tests.analysis.rows import tickets


def recommendation(ask, file):
    return ask("compare", "a", "b", "--file", file).json["recommendation"]


def test_equal_configs_have_a_winner_in_at_most_5_percent_of_runs():
    found = [simulate.winner(seed, **d) for d in simulate.EQUAL.values() for seed in range(12)]
    assert sum(map(bool, found)) <= 0.05 * len(found)


def test_twenty_runs_a_ticket_do_not_make_equal_configs_differ():
    design = simulate.EQUAL["20 runs, one day"]
    assert sum(bool(simulate.winner(seed, **design)) for seed in range(60)) <= 3


def test_a_better_config_wins():
    assert {simulate.winner(seed, shared=True, gain=0.25) for seed in range(8)} == {"b"}


def test_every_measure_is_compared_with_an_interval():
    differences = compare(simulate.rivals(0), "a", "b").differences
    assert [d.name for d in differences] == [
        *(f"{m} {figure}" for m in ("quality", "routing") for figure in ("mean", "sigma", "floor")),
        *(f"{m} mean" for m in ("failure", "latency", "cost")),
    ]
    assert all(d.interval[0] < d.difference < d.interval[1] for d in differences)


def test_swapping_the_configs_mirrors_every_interval():
    dataset = simulate.rivals(1, swing=0.2)
    ab, ba = (compare(dataset, *order).differences for order in ("ab", "ba"))
    for forth, back in zip(ab, ba, strict=True):
        assert forth.interval == approx((-back.interval[1], -back.interval[0]))


def test_copies_of_a_run_do_not_narrow_the_interval(ask, sheet):
    def interval(runs):
        rows = [
            row | {"run_id": run}
            for row in tickets("a", [4.2], size=40) + tickets("b", [4.4], size=40)
            for run in range(runs)
        ]
        return ask("compare", "a", "b", "--file", sheet(rows)).json["differences"][0]["interval"]

    assert interval(20) == approx(interval(1))


def test_a_config_gains_nothing_by_skipping_the_hard_tickets(ask, say, sheet):
    rows = tickets("a", [4.5])
    file = sheet(rows + [row | {"config": "b"} for row in rows[:60]])
    result = ask("compare", "a", "b", "--file", file).json
    assert result["pairing"] == {"tickets_a": 100, "tickets_b": 60, "shared": 60}
    assert result["differences"][0]["difference"] == 0
    assert "60.0% of A's 100 and 100.0% of B's 60" in say("compare", "a", "b", "--file", file).text


def test_a_stratum_that_one_config_lacks_is_shown_but_left_out(ask, say, sheet):
    hard = tickets("a", [4.4] * 6 + [1.0], stratum="hard")[600:]
    easy = [row for c in "ab" for row in tickets(c, [4.4] * 6, stratum="easy")]
    file = sheet({k: v for k, v in row.items() if k != "ticket_id"} for row in easy + hard)
    assert ask("compare", "a", "b", "--file", file).json["differences"][0]["difference"] == 0
    assert "Left out of the common mix: 100" in say("compare", "a", "b", "--file", file).text


def test_a_higher_mean_does_not_outweigh_a_breach(ask, sheet):
    file = sheet(tickets("a", [4.1] * 20) + tickets("b", [5, 5, 5, 3.4] * 5))
    assert recommendation(ask, file)["deploy"] == "a"


def test_a_winner_that_is_no_go_or_undecided_is_not_deployed(ask, sheet):
    for days, mean, opening in ((6, 3.5, "Deploy neither"), (1, 4.8, "Not yet: b")):
        found = recommendation(ask, sheet(tickets("a", [3.0] * days) + tickets("b", [mean] * days)))
        assert (found["winner"], found["deploy"]) == ("b", None)
        assert found["sentence"].startswith(opening)


def test_cost_parts_configs_that_quality_cannot(ask, sheet):
    same = [row for c in "ab" for row in tickets(c, [4.4] * 6)]
    assert recommendation(ask, sheet(same))["sentence"].startswith("Either can be deployed")
    priced = [row | {"cost": 0.02 if row["config"] == "a" else 0.01} for row in same]
    assert recommendation(ask, sheet(priced))["deploy"] == "b"


def test_three_tickets_name_no_winner(ask, sheet):
    file = sheet({"config": c, "routing_correct": c == "b"} for c in "aaabbb")
    assert recommendation(ask, file)["winner"] is None


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        ("ax", "no config is named 'x' in .*; it has a, b"),
        ("aa", "two different"),
        ("ab", "common"),
    ],
)
def test_configs_that_cannot_be_compared_are_refused(say, sheet, configs, message):
    file = sheet([{"config": "a", "quality": 4}, {"config": "b", "cost": 1}])
    with pytest.raises(UserError, match=message):
        say("compare", *configs, "--file", file)
