"""What can be checked without Grafana: its SDK's models, and the rules of its dashboard-linter."""

import json
import re

import pytest
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from grafana.source import DIRECTORY, generate
from tests.grafana.boards import BOARDS, panels_of, queries_of

UNITS = {"none", "percentunit", "ms", "s", "bytes", "cps", "reqps", "ops"}


@pytest.fixture(params=BOARDS)
def board(request):
    return BOARDS[request.param]


def test_the_committed_json_is_current():
    committed = {path.name: path.read_text() for path in DIRECTORY.iterdir()}
    assert committed == generate(), "run `python -m grafana.source`"


def test_a_dashboard_loads_back_through_the_models_unchanged(board):
    register_default_plugins()
    assert json.loads(JSONEncoder().encode(Dashboard.from_json(board))) == board


def test_a_dashboard_is_fit_for_provisioning(board):
    assert board["editable"] is False
    assert "id" not in board
    ids = [panel["id"] for panel in board["panels"]]
    assert len(set(ids)) == len(ids)


def test_the_standard_variables_are_as_the_linter_wants(board):
    variables = {variable["name"]: variable for variable in board["templating"]["list"]}
    source = variables["datasource"]
    assert (source["type"], source["label"]) == ("datasource", "Data source")
    for name in ("job", "instance"):
        wanted = {"label": name.title(), "multi": True, "allValue": ".+", "refresh": 2}
        assert wanted.items() <= variables[name].items()


def test_every_panel_is_described_and_uses_the_chosen_data_source(board):
    for panel in panels_of(board):
        assert panel["title"] and panel["description"] and panel["targets"]
        assert panel["fieldConfig"]["defaults"]["unit"] in UNITS
        for part in [panel, *panel["targets"]]:
            assert part["datasource"]["uid"] == "${datasource}"


def test_every_selector_is_scoped_and_every_counter_is_a_rate(board):
    for query in queries_of(board):
        selectors = re.findall(r"(rate\()?((?:stability|process)_\w+)(\{[^}]*\})?(\[.*?\])?", query)
        assert selectors
        for rate, name, matchers, interval in selectors:
            assert 'job=~"$job", instance=~"$instance"' in matchers, query
            assert bool(rate) == name.endswith(("_total", "_seconds_bucket")), query
            assert interval == ("[$__rate_interval]" if rate else ""), query


def test_no_data_is_never_green_and_no_panel_holds_a_limit(board):
    for panel in panels_of(board):
        (only_step,) = panel["fieldConfig"]["defaults"]["thresholds"]["steps"]
        assert only_step["color"] != "green"
        for mapping in panel["fieldConfig"]["defaults"].get("mappings", []):
            green = {s["text"] for s in mapping["options"].values() if s["color"] == "green"}
            assert green <= {"go", "pass", "yes"}


def test_panels_fill_the_grid_without_overlapping(board):
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in board["panels"])
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]


def test_each_band_is_filled_to_a_series_of_its_panel():
    filled = [
        (override["matcher"]["options"], setting["value"], panel)
        for panel in panels_of(BOARDS["stability-config"])
        for override in panel["fieldConfig"]["overrides"]
        for setting in override["properties"]
        if setting["id"] == "custom.fillBelowTo"
    ]
    assert len(filled) == 3
    for upper, lower, panel in filled:
        assert {upper, lower} <= {target["legendFormat"] for target in panel["targets"]}


def test_the_scatter_finds_its_axes_under_the_names_that_partitioning_gives():
    (shown,) = [p for p in panels_of(BOARDS["stability-fleet"]) if p["type"] == "xychart"]
    (series,) = shown["options"]["series"]
    names = ["corner", "sigma mean-v2", "mean sigma-v2"]
    for axis, wanted in zip("xy", names[1:], strict=True):
        matcher = series[axis]["matcher"]
        assert matcher["id"] == "byRegexp"
        assert [n for n in names if re.search(matcher["options"].strip("/"), n)] == [wanted]


def test_a_table_shows_labels_as_text():
    tables = [p for board in BOARDS.values() for p in panels_of(board) if p["type"] == "table"]
    assert tables
    for table in tables:
        override = table["fieldConfig"]["overrides"][0]
        assert override["matcher"] == {"id": "byType", "options": "string"}
        assert {"id": "unit", "value": "string"} in override["properties"]
