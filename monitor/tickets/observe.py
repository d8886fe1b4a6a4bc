"""The unit is the ticket: its runs and graders within one period average to one observation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats, Ints, first_marked, last_marked, starts_group
from monitor.events.batch import MICROS
from monitor.policy import FAILURE, LATENCY, ROUTING
from monitor.tickets.rows import Rows


@dataclass(frozen=True)
class Observations:
    period: Ints
    """Periods since the epoch."""
    series: Ints
    """The series' number."""
    values: Mapping[str, Floats]
    """By measure, NaN where unscored. A measure that no row has is left out."""
    failure: Floats
    """The share of the ticket's runs that failed."""
    of_row: Ints
    """For each row, its observation."""


def row_values(rows: Rows, starts: Bools, measures: Iterable[str]) -> dict[str, Floats]:
    """What each row says of each measure but `failure`. `starts` marks each ticket's first row."""
    values = {name: rows.fields[name] for name in measures if name in rows.fields}
    if LATENCY in values and "status" in rows.fields:
        values[LATENCY] = np.where(rows.failed, np.nan, values[LATENCY])
    if ROUTING in measures and {"routed_to", "expected_queue"} <= rows.fields.keys():
        routed, expected = rows.fields["routed_to"], rows.fields["expected_queue"]
        if not starts.all():
            # Whoever knows the right queue shares the handling's `routed_to`.
            handlings = starts | starts_group(rows.time, rows.field("run_id"))
            shared = routed[first_marked(routed != 0, handlings)][np.cumsum(handlings) - 1]
            routed = np.where(routed != 0, routed, shared)
            # A help desk that stamps its own time is speaking of the last route before it.
            routed = routed[last_marked(routed != 0, starts)]
        judged = np.where((routed != 0) & (expected != 0), routed == expected, np.nan)
        given = values.get(ROUTING)
        values[ROUTING] = judged if given is None else np.where(np.isnan(given), judged, given)
    return values


def observe(rows: Rows, starts: Bools, values: Mapping[str, Floats], period: int) -> Observations:
    """Average `row_values` over periods of this many seconds.

    Each ticket's rows are together and in order of time, as the intake gives them.
    """
    periods = rows.time // (period * MICROS)
    starts = starts | starts_group(periods)
    failed = rows.failed
    if starts.all():
        series = np.abs(rows.series).astype(np.int64)
        return Observations(periods, series, values, failed.astype(float), np.arange(len(rows)))
    heads = np.flatnonzero(starts)
    of_row = np.cumsum(starts) - 1
    return Observations(
        periods[heads],
        np.abs(rows.series[first_marked(rows.series > 0, starts)]).astype(np.int64),
        {name: _average(column, of_row) for name, column in values.items()},
        _failed_share(failed, rows, of_row) if failed.any() else np.zeros(len(heads)),
        of_row,
    )


def value_of(observations: Observations, measure: str) -> Floats | None:
    return observations.failure if measure == FAILURE else observations.values.get(measure)


def _average(values: Floats, group: Ints) -> Floats:
    scored = ~np.isnan(values)
    count = np.bincount(group, scored)
    total = np.bincount(group, np.where(scored, values, 0))
    return total / np.where(count > 0, count, np.nan)


def _failed_share(failed: Bools, rows: Rows, group: Ints) -> Floats:
    run = rows.field("run_id")
    order = np.lexsort([run, group])
    runs = np.flatnonzero(starts_group(group, run[order]))
    return _average(np.logical_or.reduceat(failed[order], runs).astype(float), group[runs])
