"""Tells the user how files were read, and which rows were not used."""

from collections.abc import Sequence

from monitor.document import Block, Bullets, Heading, Paragraph
from monitor.files.read import BadRow, FileEvents
from monitor.files.table import listed

_ROWS_SHOWN = 20


def reading_notes(events: FileEvents) -> list[str]:
    notes = list(events.notes)
    if events.ignored_columns:
        notes.append(f"Columns that were not read: {listed(events.ignored_columns)}")
    if events.unscored:
        notes.append(f"Rows with no measure, queue or status: {events.unscored:,}")
    return notes


def bad_rows(title: str, rows: Sequence[BadRow]) -> list[Block]:
    if not rows:
        return []
    blocks: list[Block] = [
        Heading(f"{title}: {len(rows):,}", 2),
        Bullets(list(map(str, rows[:_ROWS_SHOWN]))),
    ]
    if len(rows) > _ROWS_SHOWN:
        blocks.append(Paragraph(f"--format json lists the other {len(rows) - _ROWS_SHOWN:,}."))
    return blocks
