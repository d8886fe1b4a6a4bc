"""Which config is unstable, since when, and in which stratum."""

from grafana_foundation_sdk.builders import statetimeline, table, xychart
from grafana_foundation_sdk.builders.dashboard import Dashboard, FieldColor
from grafana_foundation_sdk.models.common import VisibilityMode
from grafana_foundation_sdk.models.dashboard import FieldColorModeId
from grafana_foundation_sdk.models.xychart import SeriesMapping, XYShowMode

from grafana.source import panels
from grafana.source.board import board, measure_and_window
from grafana.source.promql import MEASURE, WHOLE, WINDOW, figure, greater, labelled, select
from monitor.metrics import catalog

_SERIES = (WHOLE, MEASURE, WINDOW)


def dashboard() -> Dashboard:
    verdicts = panels.states(
        "Verdicts",
        "Each config's verdict, worst first. A config's own dashboard shows why.",
        panels.VERDICTS,
        panels.now(f"sort_desc({figure(catalog.VERDICT, by='config')})", "{{config}}"),
    ).data_links([panels.link_to_config("__field.labels.config")])
    return board(
        "stability-fleet",
        "Fleet",
        "Which config is unstable, since when, and in which stratum.",
        measure_and_window(),
        {"": [verdicts.span(24).height(5), _alerts(), _timeline(), _mean_against_sigma()]},
    )


def _alerts() -> table.Panel:
    since = figure(catalog.ALERT_START, by=", ".join(catalog.ALERT_START.labels))
    to_config = panels.link_to_config("__value.raw")
    # On the window's cell, since Grafana would take the empty window of an alert that has none.
    to_view = panels.link_to_config(
        "__data.fields.config", measure="__data.fields.measure", window="__value.raw"
    ).title("Open this measure and window")
    return (
        panels.grid(
            "Firing alerts",
            "Newest first. The stratum _all is the whole config. A window opens that alert's view.",
            {"since": f"1000 * {since}"},
            sort_by="since",
        )
        .override_by_name("since", panels.style(unit="dateTimeFromNow"))
        .override_by_name("config", panels.style(links=[to_config.build()]))
        .override_by_name("window", panels.style(links=[to_view.build()]))
        .no_value("None reported")
        .span(24)
    )


def _timeline() -> statetimeline.Panel:
    worst = figure(catalog.GATE_STATE, *_SERIES, by="config, gate")
    return (
        panels.filled(
            statetimeline.Panel(),
            "Gates of $measure over $window",
            "The state of each whole config's gates. A gap is a time with no scrape.",
            panels.over_time(worst, "{{config}}: {{gate}}"),
        )
        .mappings(panels.GATES)
        .color_scheme(panels.fixed(panels.NEUTRAL))
        .merge_values(True)
        .show_value(VisibilityMode.AUTO)
        .legend(panels.legend())
        .per_page(18)
        .height(13)
    )


def _zone_corners() -> tuple[list[tuple[str, str]], str]:
    """The edge of the deploy zone as (sigma, mean) corners, and the condition for drawing it."""
    mean = figure(catalog.GATE_LIMIT, WHOLE, MEASURE, 'gate="mean"')
    floor = figure(catalog.GATE_LIMIT, WHOLE, MEASURE, 'gate="floor"')
    sigma = "min(" + select(catalog.GATE_LIMIT, WHOLE, MEASURE, 'gate="sigma"') + ")"
    # Past this sigma, the floor asks more of the mean than the mean's own gate does.
    knee = f"(clamp_min(({mean} - {floor}) / 3, 0) < {sigma} or {sigma})"
    corners = [(x, greater(f"{floor} + 3 * {x}", mean)) for x in (f"0 * {sigma}", knee, sigma)]
    top = f"{greater(figure(catalog.MEAN, *_SERIES), corners[-1][1])} + {sigma}"
    higher_is_better = figure(catalog.FLOOR, *_SERIES)
    return [*corners, (sigma, top)], f"({mean} + {sigma} + {higher_is_better})"


def _mean_against_sigma() -> xychart.Panel:
    sigma = figure(catalog.SIGMA, *_SERIES, by="config")
    mean = f"{figure(catalog.MEAN, *_SERIES, by='config')} and {sigma}"
    corners, drawn = _zone_corners()
    columns = {}
    for axis, (name, configs) in enumerate({"sigma": sigma, "mean": mean}.items()):
        edge = " or ".join(labelled(c[axis], "corner", str(n)) for n, c in enumerate(corners))
        zone = labelled(f"({edge}) and on () {drawn}", "config", "deploy zone")
        columns[name] = f"({configs}) or {zone}"
    series = (
        xychart.XYSeriesConfig()
        .x(xychart.XychartXYSeriesConfigX().matcher(_starting("sigma")))
        .y(xychart.XychartXYSeriesConfigY().matcher(_starting("mean")))
    )
    panel = (
        panels.joined(
            xychart.Panel(),
            "Mean against sigma of $measure over $window",
            "Configs above and to the left of the line meet the mean, sigma and floor limits."
            " Where overrides make limits differ, the line follows the strictest.",
            columns,
        )
        .with_transformation(panels.transformation("sortBy", sort=[{"field": "corner"}]))
        # One series for each config: a config is a lone point, and the zone's corners are a line.
        .with_transformation(panels.transformation("partitionByValues", fields=["config"]))
        .show(XYShowMode.POINTS_AND_LINES)
        .mapping(SeriesMapping.AUTO)
        .series([series])
        .point_size(xychart.XychartFieldConfigPointSize().fixed(9))
        .color_scheme(FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        .legend(panels.legend())
        .height(13)
    )
    # Under 11.1, Grafana takes the options for those of the older panel and rewrites them.
    panel.build().plugin_version = "12.0.0"
    return panel


def _starting(name: str) -> xychart.MatcherConfig:
    """Partitioning adds the config to each column's name, so the name alone matches nothing."""
    return xychart.MatcherConfig().id("byRegexp").options(f"/^{name}/")
