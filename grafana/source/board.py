"""What every dashboard has: its variables, links and layout."""

from collections.abc import Mapping, Sequence
from itertools import count

from grafana_foundation_sdk.builders.dashboard import (
    Dashboard,
    DashboardLink,
    DatasourceVariable,
    QueryVariable,
    Row,
)
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import dashboard as model

from grafana.source.panels import DATASOURCE
from grafana.source.promql import select
from monitor.metrics import catalog
from monitor.settings.judging import VerdictSettings

TAG = "stability-monitor"


def variable(label: str, selector: str, default: str = "") -> QueryVariable:
    """One of a label's values."""
    query = f"label_values({selector}, {label})"
    chosen = (
        QueryVariable(label)
        .label(label.title())
        .datasource(DATASOURCE)
        .query(query)
        .definition(query)
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )
    return chosen.current(model.VariableOption(text=default, value=default)) if default else chosen


def measure_and_window(*matchers: str) -> list[QueryVariable]:
    """They open on what a verdict rests on by default."""
    selector, verdict = select(catalog.TICKETS, *matchers), VerdictSettings()
    return [
        variable("measure", selector, verdict.measures[0]),
        variable("window", selector, verdict.window),
    ]


def board(
    uid: str,
    title: str,
    about: str,
    variables: Sequence[QueryVariable],
    rows: Mapping[str, Sequence[Builder[model.Panel]]],
) -> Dashboard:
    """A row with an empty title has no heading."""
    others = DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
    built = (
        Dashboard(f"Stability / {title}")
        .uid(uid)
        .description(about)
        .tags([TAG])
        .readonly()
        .timezone("utc")
        .time("now-6h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .with_variable(DatasourceVariable("datasource").label("Data source").type("prometheus"))
    )
    daemons = {"job": catalog.BUILD.name, "instance": f'{catalog.BUILD.name}{{job=~"$job"}}'}
    for label, selector in daemons.items():
        every = variable(label, selector, "$__all").multi(True).include_all(True).all_value(".+")
        built.with_variable(every)
    for own in variables:
        built.with_variable(own)
    ids = count(1)
    for heading, panels in rows.items():
        if heading:
            built.with_row(Row(heading).id(next(ids)))
        for panel in panels:
            panel.build().id_val = next(ids)
            built.with_panel(panel)
    return built
