"""One config in depth."""

from collections.abc import Mapping

from grafana_foundation_sdk.builders import bargauge, common, stat, table, timeseries
from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, Dashboard
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.source import panels
from grafana.source.board import board, measure_and_window, variable
from grafana.source.promql import (
    CONFIG,
    MEASURE,
    WHOLE,
    WINDOW,
    figure,
    latest,
    period_means,
    select,
)
from monitor.metrics import catalog
from monitor.policy import FAILURE, LATENCY, ROUTING

_SERIES = (CONFIG, WHOLE, MEASURE, WINDOW)
_LIMITS = (CONFIG, WHOLE, MEASURE)
_EDGE = 'gate=~"floor|ceiling"'


def dashboard() -> Dashboard:
    alerts = (
        AnnotationQuery()
        .name("Alerts")
        .datasource(panels.DATASOURCE)
        .icon_color("red")
        .expr(figure(catalog.ALERT_FIRING, CONFIG, by="alertname, stratum, measure, window"))
        .step("60s")
        .title_format("{{alertname}}")
        .tag_keys("stratum,measure,window")
    )
    return board(
        "stability-config",
        "Config",
        "One config's spread, limits, strata and trend.",
        [variable("config", select(catalog.VERDICT)), *measure_and_window(CONFIG)],
        {
            "": [*_headline(), _bands(), _strata(), _weeks()],
            "Against the limits": _gates(),
            "Single tickets": [_distribution(), _percentiles("Percentiles of $measure", MEASURE)],
            "Routing, failures, latency and cost": _other_measures(),
        },
    ).annotation(alerts)


def _either_edge(*matchers: str, by: str = "") -> str:
    return " or ".join(figure(edge, *matchers, by=by) for edge in (catalog.FLOOR, catalog.CEILING))


def _headline() -> list[stat.Panel]:
    verdict = panels.now(figure(catalog.VERDICT, CONFIG, by="config"), "{{config}}")
    gates = panels.now(figure(catalog.GATE_STATE, *_SERIES, by="gate"), "{{gate}}")
    figures = {
        "tickets": figure(catalog.TICKETS, *_SERIES),
        "share scored": figure(catalog.SCORED, *_SERIES),
        "mean": figure(catalog.MEAN, *_SERIES),
        "failures as worst": figure(catalog.MEAN_WITH_FAILURES, *_SERIES),
        "sigma": figure(catalog.SIGMA, *_SERIES),
    }
    return [
        panels.states("Verdict", "From every measure and window.", panels.VERDICTS, verdict).span(
            4
        ),
        panels.states(
            "Gates of $measure over $window",
            "A breach is a miss that sampling noise does not explain.",
            panels.GATES,
            gates,
        ).span(8),
        panels.numbers(
            "$measure over $window",
            "The mean is over scored tickets; the next figure counts failed ones as the worst.",
            *(panels.now(query, name) for name, query in figures.items()),
        ).override_by_name("share scored", panels.style(unit="percentunit")),
    ]


def _by_period(title: str, about: str, series: Mapping[str, str]) -> timeseries.Panel:
    return (
        panels.chart(title, about, series)
        .time_from("$window")
        .line_interpolation(options.LineInterpolation.STEP_AFTER)
        .show_points(options.VisibilityMode.NEVER)
        .override_by_name(
            "period mean", panels.style(color=panels.fixed("orange").build(), custom__lineWidth=2)
        )
    )


def _bands() -> timeseries.Panel:
    mean, sigma = latest(catalog.MEAN, *_SERIES), latest(catalog.SIGMA, *_SERIES)
    widths = (3, 2, 1)
    bands = {f"{sign}{n} sigma": f"{mean} {sign} {n} * {sigma}" for n in widths for sign in "+-"}
    panel = _by_period(
        "Period means of $measure",
        "Each period of the window as it stands now, late grades included, inside the bands of"
        " 1, 2 and 3 sigma around the mean.",
        bands
        | {
            "mean": mean,
            "{{gate}} limit": latest(catalog.GATE_LIMIT, *_LIMITS, _EDGE, by="gate"),
            "period mean": period_means(MEASURE),
        },
    )
    blue = panels.fixed("blue").build()
    hidden = {"legend": True, "tooltip": False, "viz": False}
    panel.override_by_regexp(
        "/ sigma$/", panels.style(color=blue, custom__lineWidth=0, custom__hideFrom=hidden)
    )
    for n in widths:
        band = panels.style(custom__fillBelowTo=f"-{n} sigma", custom__fillOpacity=12)
        panel.override_by_name(f"+{n} sigma", band)
    return panel.override_by_name("mean", panels.style(color=blue)).span(24).height(10)


def _strata() -> table.Panel:
    scope = (CONFIG, MEASURE, WINDOW)
    columns = {
        "tickets": figure(catalog.TICKETS, *scope, by="stratum"),
        "mean": figure(catalog.MEAN, *scope, by="stratum"),
        "sigma": figure(catalog.SIGMA, *scope, by="stratum"),
        "3 sigma edge": _either_edge(*scope, by="stratum"),
        "worst gate": figure(catalog.GATE_STATE, *scope, 'binding="true"', by="stratum"),
    }
    coloured = panels.style(mappings=panels.GATES, custom__cellOptions={"type": "color-text"})
    return panels.grid(
        "Strata",
        "Of $measure over $window. The edge is the floor, or the ceiling where lower is better."
        " Advisory gates are left out.",
        columns,
        sort_by="worst gate",
    ).override_by_name("worst gate", coloured)


def _week(days_ago: range) -> tuple[str, str]:
    """Each measure's mean over those days' tickets, and their number."""
    days = f'periods_ago=~"{"|".join(map(str, days_ago))}"'
    counts, means = (select(m, CONFIG, days) for m in (catalog.PERIOD_TICKETS, catalog.PERIOD_MEAN))
    total, tickets = (
        f"sum by (measure) (max by (measure, periods_ago) ({query}))"
        for query in (f"{means} * {counts}", counts)
    )
    return f"{total} / {tickets}", tickets


def _weeks() -> table.Panel:
    (this, tickets), (last, tickets_before) = _week(range(7)), _week(range(7, 14))
    return panels.grid(
        "This week against last",
        "Means over the last seven days, today included, and over the seven before. It needs a"
        " window whose period is one day.",
        {
            "this week": this,
            "last week": last,
            "change": f"{this} - {last}",
            "tickets": tickets,
            "tickets last week": tickets_before,
        },
        sort_by="measure",
    )


def _gates() -> list[timeseries.Panel]:
    return [
        panels.chart(
            "Sigma of $measure",
            "The gate judges sigma: the spread of period means with sampling noise taken out.",
            {
                "sigma": figure(catalog.SIGMA, *_SERIES),
                "with the noise": figure(catalog.PERIOD_SIGMA, *_SERIES),
                "limit": figure(catalog.GATE_LIMIT, *_LIMITS, 'gate="sigma"'),
            },
        ).min(0),
        panels.chart(
            "Mean and floor of $measure",
            "The edge is the floor, mean - 3 sigma, or where lower is better mean + 3 sigma.",
            {
                "mean": figure(catalog.MEAN, *_SERIES),
                "3 sigma edge": _either_edge(*_SERIES),
                "{{gate}} limit": figure(
                    catalog.GATE_LIMIT, *_LIMITS, 'gate=~"mean|floor|ceiling"', by="gate"
                ),
            },
        ),
    ]


def _distribution() -> bargauge.Panel:
    buckets = figure(f"{catalog.DISTRIBUTION.name}_bucket", CONFIG, MEASURE, WINDOW, by="le")
    return (
        panels.filled(
            bargauge.Panel(),
            "Distribution of $measure",
            "Tickets in the window, by the upper edge of their bucket. Routing and failure have"
            " none.",
            panels.now(buckets, "{{le}}").format(PromQueryFormat.HEATMAP),
        )
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .orientation(options.VizOrientation.VERTICAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
        .color_scheme(panels.fixed("blue"))
        .min(0)
    )


def _percentiles(title: str, measure: str, **more: str) -> timeseries.Panel:
    values = figure(catalog.PERCENTILE, CONFIG, WHOLE, measure, WINDOW, by="percentile")
    return panels.chart(
        title, "Of single tickets over $window.", {"p{{percentile}}": values} | more
    )


def _other_measures() -> list[timeseries.Panel]:
    charts = []
    for name, title, unit in (
        (ROUTING, "Routing accuracy", "percentunit"),
        (FAILURE, "Failures", "percentunit"),
        ("cost", "Cost of a ticket", "none"),
    ):
        measure = f'measure="{name}"'
        limit = latest(catalog.GATE_LIMIT, CONFIG, WHOLE, measure, 'gate="mean"')
        series = {"period mean": period_means(measure), "limit": limit}
        about = "Each period of the window, and the limit on the window's mean if there is one."
        charts.append(_by_period(title, about, series).unit(unit))
    latency = f'measure="{LATENCY}"'
    limit = figure(catalog.GATE_LIMIT, CONFIG, WHOLE, latency, 'gate="p95"')
    return [*charts, _percentiles("Latency", latency, **{"p95 limit": limit}).unit("ms")]
