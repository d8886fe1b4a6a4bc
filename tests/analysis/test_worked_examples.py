"""The product's worked examples, through the commands."""

from pytest import approx

from tests.analysis.rows import daily, day, routed, tickets

A = [4.1, 4.3, 4.2, 4.0, 4.4, 4.2, 4.1, 4.3, 4.2, 4.0, 4.3, 4.2, 4.4, 4.1, 4.2]
A += [4.3, 4.0, 4.2, 4.3, 4.1, 4.2, 4.4, 4.1, 4.3, 4.2, 4.0, 4.3, 4.2, 4.1, 4.4]
B = [4.8, 2.9, 4.7, 3.1, 4.8, 2.8, 4.9, 3.0, 4.7, 2.9, 4.8, 3.2, 4.6, 2.7, 4.9]
B += [3.0, 4.8, 2.8, 4.7, 3.1, 4.8, 2.9, 4.7, 3.0, 4.9, 2.8, 4.8, 3.1, 4.7, 2.9]
STEADY = [0.85, 0.87, 0.89, 0.86, 0.88, 0.87, 0.85, 0.89]
SWINGING = [0.96, 0.74, 0.95, 0.72, 0.94, 0.78, 0.96, 0.93]
FOLDS = [0.82, 0.79, 0.91, 0.85, 0.78, 0.88]


def headline(figures):
    return [figures[name] for name in ("mean", "sigma", "floor")]


def test_steady_daily_scores_are_go(ask, sheet):
    result = ask("check", sheet(daily("A", A)))
    assert (result.code, result.json["verdicts"]) == (0, {"A": "go"})
    assert headline(result.figures("A")) == approx([4.2033, 0.12452, 3.8298], abs=5e-5)
    assert result.figures("A")["window"] == "file"
    assert result.description("A")["tickets"]["humps"] is None


def test_swinging_daily_scores_are_no_go_with_two_humps(ask, say, sheet):
    file = sheet(daily("B", B))
    result = ask("check", file)
    assert (result.code, result.json["verdicts"]) == (1, {"B": "no-go"})
    assert headline(result.figures("B")) == approx([3.86, 0.93610, 1.0517], abs=5e-5)
    assert result.description("B")["worst"] == {"period": day(13), "tickets": 1, "mean": 2.7}
    text = say("check", file).text
    assert "15 of 30 scores under 3.5" in text
    assert "two humps, 50.0% near 2.900 and the rest near 4.800" in text


def test_compare_deploys_the_steady_config_and_ends_in_that_sentence(say, sheet):
    file = sheet(daily("A", A) + daily("B", B))
    for order in ("AB", "BA"):
        assert say("compare", *order, "--file", file).text.splitlines()[-1].startswith("Deploy A:")


def test_the_same_mean_with_another_spread_loses(ask, sheet):
    file = sheet(tickets("steady", [4.2] * 10) + tickets("wild", [4.9, 3.5] * 5))
    assert ask("check", file).json["verdicts"] == {"steady": "go", "wild": "no-go"}
    result = ask("compare", "wild", "steady", "--file", file).json
    mean, sigma, floor = result["differences"]
    assert (mean["difference"], mean["clear"]) == (0, False)
    assert (sigma["ahead"], sigma["clear"], floor["ahead"]) == ("steady", True, "steady")
    assert result["recommendation"]["deploy"] == "steady"


def test_steady_routing_passes_and_swinging_routing_breaches(ask, sheet):
    result = ask("check", sheet(routed("steady", STEADY) + routed("swinging", SWINGING)))
    assert result.json["verdicts"] == {"steady": "go", "swinging": "no-go"}
    assert result.figures("swinging", "routing")["gates"]["sigma"] == "breach"


def test_at_72_percent_of_500_tickets_140_are_misrouted(ask, say, sheet):
    file = sheet(routed("swinging", SWINGING))
    worst = ask("explain", "swinging", "--file", file).json["misroutes"]
    assert (worst["period"], worst["tickets"], worst["misrouted"]) == (day(3), 500, 140)
    assert [list(row.values()) for row in worst["strata"]] == [
        ["billing", 375, 105],
        ["security", 125, 35],
    ]
    assert [list(row.values()) for row in worst["confusions"]] == [
        ["billing", "sales", 105],
        ["secops", "tier-1", 35],
    ]
    assert "140 of 500 tickets were misrouted" in say("explain", "swinging", "--file", file).text


def test_folds_give_both_sigmas_and_a_corrupt_one_moves_sigma_but_not_mad(ask, sheet):
    def spread(values):
        file = sheet({"config": "m", "routing_correct": value} for value in values)
        return ask("check", file, "--unit", "ticket").description("m", "routing")["tickets"]

    clean, corrupt = spread(FOLDS), spread([*FOLDS, 0.40])
    names = "mean", "sample_sigma", "population_sigma", "cv", "mad"
    assert [clean[n] for n in names] == approx([0.8383, 0.05115, 0.04670, 0.061, 0.045], abs=5e-5)
    assert [corrupt["sample_sigma"], corrupt["mad"]] == approx([0.1721, 0.040], abs=5e-5)


def test_latency_quantiles_are_exact_and_marked_as_thin(ask, say, sheet):
    file = sheet({"config": "m", "latency_ms": ms} for ms in (120, 125, 130, 140, 900))
    result = ask("check", file)
    for stratum in ("_all", "_none"):
        quantiles = result.figures("m", "latency", stratum)["quantiles"]
        assert (quantiles["p50"], quantiles["p95"]) == approx((130, 748))
    assert result.code == 3
    assert "~748.0" in say("check", file).text


def test_a_rate_is_shown_of_scored_tickets_and_of_all(say, ask, sheet):
    outcomes = [("true", "ok")] * 70 + [("false", "ok")] * 20 + [("", "timeout")] * 10
    file = sheet({"config": "m", "routing_correct": c, "status": s} for c, s in outcomes)
    figures = ask("check", file).figures("m", "routing")
    assert (figures["mean"], figures["mean_with_failures"]) == approx((70 / 90, 0.7))
    assert "77.8% of those, or 70.0% of all" in say("check", file).text


def test_simpsons_reversal_is_flagged_and_b_is_ahead_on_a_common_mix(ask, say, sheet):
    cells = [
        ("A", "easy", 90, 100),
        ("B", "easy", 19, 20),
        ("A", "hard", 1, 10),
        ("B", "hard", 40, 100),
    ]
    file = sheet(
        {"config": config, "stratum": stratum, "routing_correct": n < right}
        for config, stratum, right, size in cells
        for n in range(size)
    )
    result = ask("compare", "A", "B", "--file", file).json
    (mix,) = result["mixes"]
    assert (mix["overall_a"]["mean"], mix["overall_b"]["mean"]) == approx((0.827, 0.492), abs=5e-4)
    assert mix["common_a"] == approx((0.9 * 120 + 0.1 * 110) / 230)
    assert mix["common_b"] == approx((0.95 * 120 + 0.4 * 110) / 230)
    assert mix["reversal"]
    assert (result["recommendation"]["ahead"], result["recommendation"]["deploy"]) == ("B", None)
    assert "Simpson's reversal" in say("compare", "A", "B", "--file", file).text
