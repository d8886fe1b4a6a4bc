"""Wording that the analyses share."""

from collections.abc import Sequence

from monitor.alerts.text import counted
from monitor.analysis.bootstrap import Interval
from monitor.analysis.periods import Period
from monitor.document import ABSENT, Block, Cell, Paragraph, Table, Toned, number, state
from monitor.snapshot import Figures

MOST_ROWS = 20


def amount(tickets: float) -> str:
    """A count of tickets, which has a fraction where their runs disagree."""
    return f"{tickets:,.1f}".removesuffix(".0")


def stretch(interval: Interval | None, *, signed: bool = False) -> str:
    return " to ".join(number(end, signed=signed) for end in interval) if interval else ABSENT


def period_sentence(period: Period) -> str:
    if period.kind == "none":
        return f"There are no periods, as {period.reason}."
    return f"A period is one {period.noun.removesuffix(' period')} ({period.reason})."


def short_table(columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[Block]:
    blocks: list[Block] = [Table(columns, rows[:MOST_ROWS])]
    if len(rows) > MOST_ROWS:
        blocks.append(Paragraph(f"And {len(rows) - MOST_ROWS:,} more, which --format json lists."))
    return blocks


def unused_warning(rows: int) -> list[Block]:
    text = f"{counted(rows, 'row')} could not be used; `monitor check` lists them."
    return [Paragraph(Toned(text, "unsure"))] if rows else []


def gated_figure(figures: Figures, gate: str) -> Cell:
    """A gate's figure, in the tone of its state."""
    value = figures.quantiles[gate] if gate in figures.quantiles else getattr(figures, gate)
    return Toned(number(value), state(figures.gates[gate]).tone) if gate in figures.gates else value
