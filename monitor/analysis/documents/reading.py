"""Tells the user how files were read, and which rows were not used."""

from collections.abc import Sequence

from monitor.analysis.documents.tables import and_more
from monitor.document import Block, Bullets, Heading, Line, Toned
from monitor.files.read import BadRow, FileEvents
from monitor.files.table import listed

_CAUSES_SHOWN = 10
_LINES_SHOWN = 8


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
    by_cause: dict[tuple[str, str, str], list[int]] = {}
    for row in rows:
        by_cause.setdefault((row.file, row.unit, row.message), []).append(row.line)
    ranked = sorted(by_cause.items(), key=lambda pair: -len(pair[1]))
    items: list[Line] = []
    for (file, unit, cause), lines in ranked[:_CAUSES_SHOWN]:
        more = f" and {len(lines) - _LINES_SHOWN:,} more" * (len(lines) > _LINES_SHOWN)
        shown = ", ".join(map(str, lines[:_LINES_SHOWN]))
        items.append(f"{file}, {unit}{'s' * (len(lines) > 1)} {shown}{more}: {cause}")
    if rest := sum(len(lines) for _, lines in ranked[_CAUSES_SHOWN:]):
        items.append(and_more(rest))
    return [Heading(Toned(f"{title}: {len(rows):,}", "bad"), 2), Bullets(items)]
