"""The kinds of panel that the dashboards share. Only a state that was read is ever green."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Any, TypeVar

from grafana_foundation_sdk.builders import (
    bargauge,
    common,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
    xychart,
)
from grafana_foundation_sdk.builders.dashboard import DashboardLink, FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from monitor.metrics.catalog import GATE_CODES, VERDICT_CODES

DATASOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")
NEUTRAL = "#6e7687"

Panel = TypeVar(
    "Panel",
    bargauge.Panel,
    stat.Panel,
    statetimeline.Panel,
    table.Panel,
    timeseries.Panel,
    xychart.Panel,
)
_COLOURS = {"go": "green", "pass": "green", "undecided": "yellow", "no-go": "red", "breach": "red"}


def named(states: Mapping[int, tuple[str, str]]) -> list[model.ValueMapping]:
    """Shows each code as a word and a colour."""
    results = {
        str(code): model.ValueMappingResult(text=text, color=colour, index=index)
        for index, (code, (text, colour)) in enumerate(states.items())
    }
    return [model.ValueMap(options=results)]


VERDICTS = named({code: (name, _COLOURS[name]) for name, code in VERDICT_CODES.items()})
GATES = named(
    {code: (s.replace("_", " "), _COLOURS.get(s, NEUTRAL)) for s, code in GATE_CODES.items()}
)


def over_time(query: str, legend: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).expr(query).legend_format(legend).range()


def now(query: str, legend: str = "__auto") -> prometheus.Dataquery:
    return over_time(query, legend).instant()


def column(query: str) -> prometheus.Dataquery:
    return now(query).format(PromQueryFormat.TABLE)


def style(**properties: object) -> list[model.DynamicConfigValue]:
    """An override's properties, with `__` for the dot in their names."""
    return [model.DynamicConfigValue(k.replace("__", "."), v) for k, v in properties.items()]


def fixed(colour: str) -> FieldColor:
    return FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(colour)


def transformation(name: str, **settings: Any) -> model.DataTransformerConfig:
    return model.DataTransformerConfig(id_val=name, options=settings)


def link_to_config(config: str, **view: str) -> DashboardLink:
    """A link to the config that a data link's variable names. What `view` omits is carried over."""
    chosen = {"config": config} | view
    carried = [name for name in ("datasource", "measure", "window") if name not in chosen]
    query = [f"var-{name}=${{{source}:percentencode}}" for name, source in chosen.items()]
    query += [f"${{{name}:queryparam}}" for name in carried]
    return DashboardLink("Open this config").url(f"/d/stability-config?{'&'.join(query)}")


def filled(panel: Panel, title: str, about: str, *queries: prometheus.Dataquery) -> Panel:
    # Without thresholds of its own, a panel gets Grafana's, whose base is green.
    neutral = ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE)
    panel.thresholds(neutral.steps([model.Threshold(color=NEUTRAL)]))
    panel.title(title).description(about).datasource(DATASOURCE).unit("none").no_value("No data")
    for letter, query in zip(ascii_uppercase, queries, strict=False):
        panel.with_target(query.ref_id(letter))
    return panel.span(12).height(8)


def numbers(title: str, about: str, *queries: prometheus.Dataquery) -> stat.Panel:
    return (
        filled(stat.Panel(), title, about, *queries)
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .text_mode(options.BigValueTextMode.VALUE_AND_NAME)
        .graph_mode(options.BigValueGraphMode.NONE)
        .color_mode(options.BigValueColorMode.NONE)
        .height(4)
    )


def states(
    title: str, about: str, mappings: list[model.ValueMapping], query: prometheus.Dataquery
) -> stat.Panel:
    panel = numbers(title, about, query).mappings(mappings)
    return panel.color_mode(options.BigValueColorMode.BACKGROUND)


def legend() -> common.VizLegendOptions:
    return common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)


def chart(title: str, about: str, series: Mapping[str, str]) -> timeseries.Panel:
    """Lines by legend. One whose legend ends in "limit" is drawn red and dashed."""
    queries = [over_time(query, name) for name, query in series.items()]
    limit = style(color=fixed("red").build(), custom__lineStyle={"fill": "dash", "dash": [10, 10]})
    return (
        filled(timeseries.Panel(), title, about, *queries)
        .color_scheme(FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .legend(legend())
        .tooltip(common.VizTooltipOptions().mode(options.TooltipDisplayMode.MULTI))
        .override_by_regexp("/limit$/", limit)
    )


def joined(panel: Panel, title: str, about: str, columns: Mapping[str, str]) -> Panel:
    """Gives a panel one table: the queries' labels, and a named column for each query."""
    names = dict(zip((f"Value #{letter}" for letter in ascii_uppercase), columns, strict=False))
    if len(columns) == 1:
        names = {"Value": next(iter(columns))}
    return (
        filled(panel, title, about, *map(column, columns.values()))
        .with_transformation(transformation("merge"))
        .with_transformation(
            transformation("organize", excludeByName={"Time": True}, renameByName=names)
        )
    )


def grid(title: str, about: str, columns: Mapping[str, str], sort_by: str) -> table.Panel:
    order = common.TableSortByFieldState().display_name(sort_by).desc(True)
    # Under the panel's own settings, the name 007 would read 7, and an empty label "No data".
    as_text = style(unit="string", noValue="")
    panel = joined(table.Panel(), title, about, columns).sort_by([order])
    return panel.override_by_field_type("string", as_text)
