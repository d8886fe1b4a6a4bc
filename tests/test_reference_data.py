"""Public data with published figures, sent with `monitor send` to the real daemon."""

import csv
import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from statistics import mean, stdev

import numpy as np
import pytest
from typer.testing import CliRunner

from monitor.cli.app import app
from tests.support.daemon import Daemon
from tests.support.needs import reference_data

SETTINGS = "[measures.reading]\n[measures.mark]\nmin = 1\nmax = 10\n"
QUANTILES = {"p5": 5, "p25": 25, "p50": 50, "p75": 75, "p95": 95, "p99": 99}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    reference_data()
    with Daemon(tmp_path_factory.mktemp("reference"), SETTINGS) as running:
        yield running


def send(daemon, path, *flags):
    where = ["--url", daemon.url, "--settings", str(daemon.settings_file)]
    result = CliRunner().invoke(app, ["send", str(path), *where, *flags], catch_exceptions=False)
    assert result.exit_code == 0, result.stdout


def figures(daemon, measure):
    series = daemon.stats(measure=measure, window="30d")["series"]
    return {(row["config"], row["stratum"]): row for row in series}


def rows_of(name):
    with reference_data(name).open(newline="") as file:
        return list(csv.DictReader(file))


def published(name, figure):
    by_config = json.loads(reference_data(name).read_text())["published"][figure]
    return {(c, s): value for c, strata in by_config.items() for s, value in strata.items()}


def test_hint3_gives_its_15_published_accuracies(daemon):
    send(daemon, reference_data("routing/hint3.csv"))
    expected = published("routing/hint3.expected.json", "accuracy_at_threshold_0.1")
    found = figures(daemon, "routing")
    assert len(expected) == 15
    assert {series: found[series]["mean"] for series in expected} == pytest.approx(expected, 1e-9)


def test_llmperf_gives_its_19_published_latency_summaries(daemon):
    send(daemon, reference_data("latency/llmperf.csv"))
    expected = published("latency/llmperf.expected.json", "end_to_end_latency_seconds")
    found = figures(daemon, "latency")
    assert len(expected) == 19
    for series, seconds in expected.items():
        row = found[series]
        assert row["tickets"] == seconds["n"]
        assert row["mean"] == pytest.approx(1000 * seconds["mean"], 1e-9)
        assert row["ticket_sigma"] == pytest.approx(1000 * seconds["sd"], 1e-9)
        for name in ("p50", "p95"):
            assert row["quantiles"][name] == pytest.approx(1000 * seconds[name], 0.01)


def ticket_means(rows, unscored=None):
    scores = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row["quality"] != unscored:
            for stratum in ("_all", row["stratum"]):
                scores[row["config"], stratum][row["ticket_id"]].append(float(row["quality"]))
    return {series: list(map(np.mean, tickets.values())) for series, tickets in scores.items()}


def assert_matches_numpy(found, expected, quantile_error):
    assert len(expected) > 10
    for series, values in expected.items():
        row = found[series]
        assert row["tickets"] == len(values)
        assert row["mean"] == pytest.approx(np.mean(values), 1e-9)
        assert row["ticket_sigma"] == pytest.approx(np.std(values, ddof=1), abs=1e-9)
        quantiles = {name: np.percentile(values, rank) for name, rank in QUANTILES.items()}
        assert row["quantiles"] == pytest.approx(quantiles, abs=quantile_error)


def test_three_gradings_of_each_answer_match_numpy_over_ticket_means(daemon):
    send(daemon, reference_data("quality/prometheus_vicuna.csv"))
    expected = ticket_means(rows_of("quality/prometheus_vicuna.csv"))
    assert_matches_numpy(figures(daemon, "quality"), expected, 4 / 800)


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_judge_scores_out_of_ten_with_failed_judgments_match_numpy(daemon, tmp_path):
    # Whole days keep a ticket's repeats in one period at whatever hour this runs.
    rows = rows_of("quality/mtbench_llama3.csv")
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%F}"
    moved = [row | {"timestamp": yesterday + row["timestamp"][10:]} for row in rows]
    path = write_rows(tmp_path / "mtbench.csv", moved)
    send(daemon, path, "--map", "mark=quality", "--missing", "-1")
    assert_matches_numpy(figures(daemon, "mark"), ticket_means(rows, "-1"), 9 / 800)


def test_the_help_desk_sheet_as_its_author_saved_it_gives_the_manager_s_figures(daemon):
    sheet = reference_data("exports/helpdesk_appraisal_sheet.csv")
    send(daemon, sheet, "--map", "quality=Q1", "--missing", "0")
    row = daemon.figures("helpdesk_appraisal_sheet")
    found = {"n": row["tickets"], "mean": row["mean"], "sd": row["ticket_sigma"]}
    found |= {name: row["quantiles"][name] for name in ("p50", "p95")}
    expected = json.loads(reference_data("quality/helpdesk_manager.expected.json").read_text())
    assert found == pytest.approx(expected["all"]["quality"], 1e-9)


def test_nist_s_certified_values_hold_as_far_as_64_bit_input_allows(daemon, tmp_path):
    certified = json.loads(reference_data("nist/certified.json").read_text())
    readings = {}
    for name, about in certified.items():
        lines = reference_data(f"nist/{about['file']}").read_text().splitlines()
        readings[name] = " ".join(lines[about["first_data_line"] - 1 :]).split()
    rows = [{"config": name, "reading": text} for name in readings for text in readings[name]]
    send(daemon, write_rows(tmp_path / "nist.csv", rows))
    found = figures(daemon, "reading")
    assert len(certified) == 9
    for name, about in certified.items():
        row, as_read = found[name, "_all"], [Decimal(float(text)) for text in readings[name]]
        assert row["tickets"] == about["n"]
        for figure, key, exactly in (("mean", "mean", mean), ("ticket_sigma", "sd", stdev)):
            # What exact arithmetic on the same floats misses by, no program can avoid.
            unavoidable = abs(float(exactly(as_read)) - about[key])
            assert abs(row[figure] - about[key]) <= 1.1 * unavoidable + 1e-13 * abs(about[key])


def test_gpt_4_s_drift_from_march_to_june_breaches_the_routing_mean(daemon, tmp_path):
    def send_version(version, days_ago):
        day = f"{datetime.now(UTC) - timedelta(days=days_ago):%F}"
        rows = [row for row in rows_of("drift/llmdrift_prime.csv") if row["config"] == version]
        path = write_rows(tmp_path / f"{version}.csv", [row | {"timestamp": day} for row in rows])
        send(daemon, path, "--config-name", "gpt-4")
        row = daemon.figures("gpt-4", "routing")
        firing = {(a["config"], a["stratum"], a["measure"], a["gate"]) for a in daemon.alerts()}
        return row["mean"], row["gates"]["mean"], ("gpt-4", "_all", "routing", "mean") in firing

    assert send_version("gpt-4-0314", 3) == (pytest.approx(0.84), "pass", False)
    assert send_version("gpt-4-0613", 2) == (pytest.approx((0.84 + 0.511) / 2), "breach", True)
