"""What was read, in forms that a test can spell out."""

import io
from datetime import UTC, datetime, timedelta

import xlsxwriter

from monitor.events.batch import UNDATED
from monitor.events.columns import as_list


def column(events, name):
    batch = events.batch
    if name == "ticket_id":
        return batch.ticket_id
    if name == "timestamp":
        epoch = datetime(1970, 1, 1, tzinfo=UTC)
        return [
            None if time == UNDATED else f"{epoch + timedelta(microseconds=time):%F %T}"
            for time in batch.event_time.tolist()
        ]
    return as_list(batch.numbers[name] if name in batch.numbers else batch.text(name))


def contents(events):
    names = ("ticket_id", "timestamp", *events.batch.texts, *events.batch.numbers)
    return {name: column(events, name) for name in names}


def causes(events):
    return {row.line: row.message for row in events.unusable}


def workbook(sheets, **options):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"default_date_format": "d/m/yy h:mm", **options}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return saved.getvalue()
