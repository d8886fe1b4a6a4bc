"""Tables that several commands show. `status` needs this, so it loads no NumPy."""

from collections.abc import Sequence

from monitor.document import Block, Cell, Line, Paragraph, Table, Toned, number, state
from monitor.snapshot import Figures

IN_JSON = Toned(", which --format json lists", "muted")
"""Left out of the HTML report, whose command has no such flag."""

_MOST_ROWS = 20


def and_more(count: int) -> Line:
    return f"and {count:,} more", IN_JSON


def short_table(columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[Block]:
    blocks: list[Block] = [Table(columns, rows[:_MOST_ROWS])]
    if len(rows) > _MOST_ROWS:
        blocks.append(Paragraph(and_more(len(rows) - _MOST_ROWS)))
    return blocks


def gated_figure(figures: Figures, gate: str) -> Cell:
    """A gate's figure, in the tone of its state."""
    value = _figure(figures, gate)
    return Toned(number(value), state(figures.gates[gate]).tone) if gate in figures.gates else value


def gate_table(series: Sequence[Figures]) -> list[Block]:
    rows: list[list[Cell]] = [
        [
            row.measure,
            gate,
            _figure(row, gate),
            row.limits[gate],
            (state(standing), f": {row.lacks[gate]}" if gate in row.lacks else ""),
        ]
        for row in series
        for gate, standing in row.gates.items()
    ]
    return [Table(["measure", "gate", "figure", "limit", "state"], rows)] if rows else []


def _figure(figures: Figures, gate: str) -> float | None:
    return figures.quantiles[gate] if gate in figures.quantiles else getattr(figures, gate)
