"""Dates and times as people and spreadsheets write them. A time with no zone is UTC."""

import re
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, partial
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.durations import DAY, HOUR, MINUTE
from monitor.errors import UserError
from monitor.events import values
from monitor.events.batch import Coded
from monitor.events.fields import Invalid
from monitor.files import cells
from monitor.files.options import DateOrder
from monitor.files.table import Cells, Report, Table, as_list, is_blank, quoted

_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})(?!\d)\.?")
_CLOCK = re.compile(
    r"(?:(?<=\d)T|\bat |(?<![\d:]))(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?"
    r"(?: ?([ap])\.?m\b\.?)? ?(?:Z|UTC|GMT)?(?: ?([-+])(\d{1,2})(?::?([0-5]\d))?)?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+([.,]\d+)?(e\+?\d+)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{6})?")
_EPOCH = date(1970, 1, 1)
_SERIAL_EPOCH = 25_569
"""A spreadsheet counts days, and this is its number for 1 January 1970."""
_SERIALS = (_SERIAL_EPOCH, 80_000)
_EPOCHS = (1e8, 1e19)
_NOT_A_DATE = "is not a date such as 2027-01-04, 2027-01-04T09:30:00Z or 4 Jan 2027 09:30"


def with_clock(days: Cells, clocks: Cells) -> list[Any] | None:
    """Join a `date` and a `time` column, unless the latter holds something else."""
    # A workbook gives a time of day a date in 1899, and a date the time of midnight.
    times = [_CLOCK.search(str(cell)) for cell in as_list(clocks)]
    if not any(times):
        return None
    return [
        day if is_blank(day) or not time else f"{str(day).removesuffix(' 00:00:00')} {time[0]}"
        for day, time in zip(as_list(days), times, strict=True)
    ]


def read_times(
    column: Cells, table: Table, order: DateOrder | None, missing: Collection[str], report: Report
) -> tuple[Floats, list[str]]:
    """Epoch numbers, with NaN for no date, and notes on how they were read."""
    if (plain := _plain(column)) is not None:
        return plain, []
    spelled = cells.distinct(column)
    notes: dict[str, None] = {}
    if order is None and (order := _find_order(spelled, table)):
        notes[f"dates were read with the {'day' if order == 'dmy' else 'month'} first"] = None
    read_day = cache(partial(_day, order=order))

    def rule(cell: Any) -> float | None:
        text = unicodedata.normalize("NFKC", str(cell)).strip()
        if text.lower() in cells.NO_VALUE or text.lower() in missing:
            return None
        if _NUMBER.fullmatch(text):
            return _from_number(text, notes)
        with suppress(Invalid):
            return values.epoch(text)
        return _from_words(text, read_day)

    return cells.to_floats(spelled, rule, report), list(notes)


def _plain(column: Cells) -> Floats | None:
    if isinstance(column, list):
        return None
    from monitor.files.frames import plain_numbers, plain_times

    if (times := plain_times(column)) is not None:
        return times
    numbers = plain_numbers(column)
    if numbers is None:
        return None
    compact = (numbers >= 19e12) & (numbers < 21e12)
    return None if np.any((numbers < _EPOCHS[0]) | (numbers > _EPOCHS[1]) | compact) else numbers


def _from_number(text: str, notes: dict[str, None]) -> float:
    number = float(text.replace(",", "."))
    if compact := _COMPACT.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
            return moment.replace(tzinfo=UTC).timestamp()
    elif _SERIALS[0] <= number <= _SERIALS[1]:
        notes["numbers under the date were read as a spreadsheet's serial days"] = None
        return round((number - _SERIAL_EPOCH) * DAY)
    elif _EPOCHS[0] <= number <= _EPOCHS[1]:
        return number
    raise ValueError(_NOT_A_DATE)


def _from_words(text: str, read_day: Callable[[str], date | None]) -> float:
    seconds = 0.0
    if clock := _CLOCK.search(text):
        hour, minute, second, half, sign, zone_hours, zone_minutes = clock.groups("")
        if int(hour) > (12 if half else 23):
            raise ValueError(_NOT_A_DATE)
        hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
        offset = int(zone_hours or 0) * HOUR + int(zone_minutes or 0) * MINUTE
        seconds = hours * HOUR + int(minute) * MINUTE + float(second.replace(",", ".") or 0)
        seconds += offset if sign == "-" else -offset
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    day = read_day(text.strip(" ,"))
    if day is None:
        raise ValueError(_NOT_A_DATE)
    return (day - _EPOCH).days * DAY + seconds


def _day(text: str, order: DateOrder | None) -> date | None:
    if numeric := _NUMERIC.fullmatch(text):
        return _numeric_day(numeric[1], numeric[3], numeric[4], order or "dmy")
    if _NUMERIC.search(text) or not re.search("[A-Za-z]{3}", text):
        return None
    from dateutil.parser import parse

    # It fills in from the default whatever is missing, so two defaults reveal a partial date.
    defaults = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
    try:
        one, other = (parse(text, default=day, yearfirst=order == "ymd") for day in defaults)
    except (ValueError, OverflowError):
        return None
    return one.date() if one == other and one.time() == datetime.min.time() else None


def _numeric_day(first: str, second: str, third: str, order: DateOrder) -> date | None:
    parts = dict(zip("ymd" if len(first) == 4 else order, (first, second, third), strict=True))
    if len(parts["y"]) not in (2, 4):
        return None
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return date(year, int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None


def _find_order(column: Coded[Any], table: Table) -> DateOrder | None:
    """The one order that fits the dates written in numbers. Raises UserError if it is unclear."""
    examples: dict[tuple[str, str, str], str] = {}
    dotted = True
    for cell in column.values:
        found = _NUMERIC.match(cell.strip()) if isinstance(cell, str) else None
        if found and len(found[1]) < 4:
            examples.setdefault((found[1], found[3], found[4]), cell)
            dotted &= found[2] == "."

    def example(parts: tuple[str, str, str]) -> str:
        return f"{table.place(cells.first_row(column, examples[parts]))}: {quoted(examples[parts])}"

    # Of a file's dates the year varies least, so here the first number may be the year.
    short = [parts for parts in examples if len(parts[2]) <= 2]
    if len({parts[0] for parts in short}) < len({parts[2] for parts in short}):
        raise UserError(
            f"{example(short[0])} may start or end with its year; "
            "say which with --date-order ymd, dmy or mdy"
        )
    readings = {p: (_numeric_day(*p, "dmy"), _numeric_day(*p, "mdy")) for p in examples}
    day_first = [parts for parts, (dmy, mdy) in readings.items() if dmy and not mdy]
    month_first = [parts for parts, (dmy, mdy) in readings.items() if mdy and not dmy]
    either = [parts for parts, (dmy, mdy) in readings.items() if dmy and mdy and dmy != mdy]
    fix = "say which with --date-order dmy or --date-order mdy"
    if day_first and month_first:
        raise UserError(
            f"{example(day_first[0])} starts with the day, but {example(month_first[0])} "
            f"with the month; {fix}"
        )
    if month_first:
        return "mdy"
    # No country writes the month first between dots.
    if day_first or (either and dotted):
        return "dmy"
    if either:
        raise UserError(f"{example(either[0])} may start with the day or the month; {fix}")
    return None
