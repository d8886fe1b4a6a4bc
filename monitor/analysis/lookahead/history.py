"""What each series' windows will hold at every moment of a replay."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.analysis.lookahead.ticks import Ticks, merged
from monitor.arrays import Floats, Ints, starts_group
from monitor.events.batch import MICROS
from monitor.policy import Measure, Window
from monitor.stats.periods import Periods
from monitor.tickets.observe import observe, row_values, value_of
from monitor.tickets.roster import Roster
from monitor.tickets.rows import Rows


class _Changes(NamedTuple):
    """Observations as they enter their period and, when a ticket gains a row, leave it."""

    slot: Ints
    period: Ints
    tick: Ints
    sign: Ints
    values: Floats
    """[measure, change]"""


@dataclass(frozen=True)
class WindowHistory:
    """One series, measure and window: a period's totals after each tick that changed them."""

    window: Window
    settle: int
    tick: Ints
    period: Ints
    totals: Floats
    """[count, mean, m2, fractional; entry], then an entry of zeros for an empty period."""
    changes: Ints
    """The ticks at which a period of the window gains tickets, closes or leaves."""

    def open_period(self, times: Ints) -> Ints:
        return (times - self.settle) // (self.window.period * MICROS)

    def at(self, times: Ints) -> Periods:
        """A row for each time, in order. `starts` count from each row's own open period."""
        ages = np.arange(1 - self.window.periods, 2)
        opens, row = np.unique(self.open_period(times), return_inverse=True)
        bounds = self.period.searchsorted(opens[:, None] + ages)[row]
        bounds = np.minimum(bounds, self.tick.searchsorted(times, side="right")[:, None])
        entry = np.where(bounds[:, 1:] > bounds[:, :-1], bounds[:, 1:] - 1, -1)
        count, mean, m2, fractional = self.totals.take(entry, axis=1)
        starts = (ages[:-1] * self.window.period).astype(float)
        return Periods(starts, count, mean, m2, fractional, count, np.zeros_like(count))


def window_histories(
    rows: Rows, roster: Roster, measures: Sequence[Measure], window: Window, ticks: Ticks
) -> Iterator[tuple[tuple[int, str], WindowHistory]]:
    """By slot and measure, for measures that share a `settle`. `rows` is as the intake gives it."""
    settle = round(measures[0].settle * MICROS)
    counted_at = ticks.counted_at(rows.time, measures[0].settle)
    changes = _changes(rows, counted_at, roster, measures, window.period)
    order = np.argsort(changes.tick)
    whole = roster.all_slot[changes.slot]
    for slots, among in ((whole, order), (changes.slot, order[(whole != changes.slot)[order]])):
        narrow = slots[among].astype(np.min_scalar_type(len(roster.series)))
        among = among[narrow.argsort(kind="stable")]
        for own in np.split(among, np.flatnonzero(starts_group(slots[among]))[1:]):
            for measure, values in zip(measures, changes.values, strict=True):
                if len(scored := own[~np.isnan(values[own])]):
                    parts = (changes.tick, changes.period, changes.sign, values)
                    tick, period, sign, value = (part[scored] for part in parts)
                    history = _accumulate(tick, period, sign, value, window, settle, ticks)
                    yield (int(slots[own[0]]), measure.name), history


def _changes(
    rows: Rows, counted_at: Ints, roster: Roster, measures: Sequence[Measure], length: int
) -> _Changes:
    """Observe each ticket with the rows of its first tick, then of its first two, and so on."""
    tickets = starts_group(rows.ticket)
    values: Mapping[str, Floats] = row_values(rows, tickets, [m.name for m in measures])
    starts = tickets | starts_group(rows.time // (length * MICROS))
    stage = np.cumsum(starts | starts_group(counted_at), dtype=np.int64)
    observation = np.cumsum(starts) - 1
    stage -= stage[starts][observation]
    last_stage = stage[np.roll(starts, -1)][observation]
    parts = []
    active = np.arange(len(rows))
    for number in range(int(last_stage.max()) + 1):
        active = active[last_stage[active] >= number]
        known = active[stage[active] <= number]
        so_far = {name: column[known] for name, column in values.items()}
        seen = observe(rows.take(known), starts[known], so_far, length)
        columns = [value_of(seen, measure.name) for measure in measures]
        scores = np.array([np.full(len(seen.period), np.nan) if c is None else c for c in columns])
        slot, ends = roster.slot[seen.series], known[np.roll(starts[known], -1)]
        parts.append(_Changes(slot, seen.period, counted_at[ends], np.ones_like(slot), scores))
        grows = np.flatnonzero(last_stage[ends] > number)
        leaves = counted_at[ends[grows] + 1]
        parts.append(
            _Changes(
                slot[grows], seen.period[grows], leaves, -np.ones_like(grows), scores[:, grows]
            )
        )
    return _Changes(*(np.concatenate(columns, axis=-1) for columns in zip(*parts, strict=True)))


def _accumulate(
    tick: Ints, period: Ints, sign: Ints, values: Floats, window: Window, settle: int, ticks: Ticks
) -> WindowHistory:
    if (period[1:] < period[:-1]).any():
        order = np.lexsort([tick, period])
        tick, period, sign, values = tick[order], period[order], sign[order], values[order]
    heads = np.flatnonzero(starts_group(tick, period))
    opens = starts_group(period)
    # Sums of squares are taken about a value of their own period, and run in extended precision.
    centre = values[opens][np.cumsum(opens) - 1]
    offset = values - centre
    terms = sign * np.array([np.ones(len(sign)), offset, offset**2, values != np.rint(values)])
    steps = np.add.reduceat(terms, heads, axis=1)
    running = np.cumsum(steps, axis=1, dtype=np.longdouble)
    opens = opens[heads]
    running -= (running - steps)[:, opens][:, np.cumsum(opens) - 1]
    count, total, squares, fractional = running.astype(float)
    shift = total / np.maximum(count, 1)
    moments = [count, centre[heads] + shift, np.maximum(squares - total * shift, 0), fractional]
    totals = np.pad(np.array(moments) * (count > 0), ((0, 0), (0, 1)))
    tick, period = tick[heads], period[heads]
    ends = (period[opens][:, None] + [1, window.periods]).ravel() * window.period * MICROS + settle
    changes = merged(tick, ticks.on_or_after(ends.astype(np.int64)))
    return WindowHistory(window, settle, tick, period, totals, changes[changes <= ticks.last])
