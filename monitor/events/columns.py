"""Applies the rules for values to whole columns.

A column of plainly good values is converted in one step. Any other goes value by value
through `values`, which alone decides what is wrong and says so.
"""

import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from operator import itemgetter
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from monitor.arrays import Floats, Ints
from monitor.events import values
from monitor.events.batch import MICROS, UNDATED, Coded
from monitor.events.fields import Invalid
from monitor.policy import Caps

RawColumn = Sequence[Any] | Coded[Any] | Floats
"""One field of many events: JSON values with None for absent, or floats with NaN for absent."""

Report = Callable[[int, Invalid], None]
T = TypeVar("T")

_ZONED_TIMES = list[Annotated[datetime, msgspec.Meta(tz=True)]]
_NUMBERS = list[float | None]
_SHARES = list[float | bool | None]
_WORTH_NUMPY = 50
_MICROSECOND_WIDTH = len("2027-01-04T09:30:00.123456")
_UNIT_LIMITS = values.EPOCH_SECONDS_END * np.array([1, 1e3, 1e6])
_MICROS_PER_UNIT = np.array([MICROS, 1e3, 1, 1e-3])
# Between these, a float holds a time to the microsecond.
_FIRST_TIME, _LAST_TIME = (datetime(y, 1, 1, tzinfo=UTC).timestamp() * MICROS for y in (1900, 2200))


def as_list(column: RawColumn) -> Sequence[Any]:
    if isinstance(column, np.ndarray):
        return [None if value != value else value for value in column.tolist()]
    return column.to_list() if isinstance(column, Coded) else column


def _each(column: Sequence[Any], rule: Callable[[Any], T], report: Report) -> list[T | None]:
    clean: list[T | None] = []
    for row, value in enumerate(column):
        try:
            clean.append(None if value is None else rule(value))
        except Invalid as problem:
            report(row, problem)
            clean.append(None)
    return clean


def _numbered(keys: Sequence[Any]) -> Coded[Any]:
    code: defaultdict[Any, int] = defaultdict(count().__next__)
    # For a long column this is twice as fast as `np.fromiter` over a `map`.
    found = itemgetter(*keys)(code) if len(keys) > 1 else [code[key] for key in keys]
    return Coded(list(code), np.frombuffer(struct.pack(f"{len(keys)}q", *found), np.int64))


def _distinct(column: RawColumn) -> Coded[Any]:
    if isinstance(column, Coded):
        return column
    column = as_list(column)
    with suppress(TypeError):
        coded = _numbered(column)
        if set(map(type, coded.values)) <= {str, type(None)}:
            return coded
    # As dictionary keys 1, 1.0 and true are one value, and objects are not allowed.
    spelled = list(map(repr, column))
    return Coded(list(dict(zip(spelled, column, strict=True)).values()), _numbered(spelled).codes)


def texts(column: RawColumn, rule: Callable[[Any], str | None], report: Report) -> Coded[str]:
    raw = _distinct(column)
    problems: dict[int, Invalid] = {}
    known: dict[str, int] = {}
    codes = [
        -1 if text is None else known.setdefault(text, len(known))
        for text in _each(raw.values, rule, problems.__setitem__)
    ]
    if problems:
        for row in np.flatnonzero(np.isin(raw.codes, list(problems))).tolist():
            report(row, problems[raw.codes[row]])
    return Coded(list(known), raw.spread(codes, -1, np.int64))


def ids(column: RawColumn, caps: Caps, report: Report) -> list[str]:
    """Ticket ids, empty where absent or wrong."""
    column = as_list(column)
    if column and type(column[0]) is int and set(map(type, column)) == {int}:
        column = list(map(str, column))
    with suppress(TypeError, UnicodeEncodeError):
        trimmed = list(map(str.strip, column))
        "".join(trimmed).encode()
        if max(map(len, trimmed), default=0) <= caps.name_length:
            return trimmed
    return [text or "" for text in _each(column, lambda v: values.name(v, caps), report)]


def _plain_numbers(column: RawColumn, *, boolean: bool) -> Floats | None:
    if isinstance(column, np.ndarray):
        converted, absent = column, int(np.isnan(column).sum())
    else:
        try:
            plain = msgspec.convert(as_list(column), _SHARES if boolean else _NUMBERS)
        except (msgspec.ValidationError, OverflowError, UnicodeEncodeError):
            return None
        try:
            converted, absent = np.frombuffer(struct.pack(f"{len(plain)}d", *plain)), 0
        except struct.error:
            converted, absent = np.array(plain, dtype=float), plain.count(None)
    finite = np.count_nonzero(np.abs(converted) <= values.LARGEST)
    return converted if finite + absent == len(converted) else None


def numbers(column: RawColumn, report: Report, *, boolean: bool) -> Floats:
    converted = _plain_numbers(column, boolean=boolean)
    if converted is None:
        clean = _each(as_list(column), lambda v: values.number(v, boolean=boolean), report)
        return np.array(clean, dtype=float)
    return converted


def _zoned_seconds(stamps: Sequence[Any]) -> Floats | None:
    """None unless all are RFC 3339 with a zone."""
    try:
        moments = msgspec.convert(stamps, _ZONED_TIMES)
    except (msgspec.ValidationError, UnicodeEncodeError):
        return None
    # One producer's stamps mostly share a layout in UTC, which NumPy reads five times as fast.
    seconds = _uniform_seconds(stamps) if len(stamps) >= _WORTH_NUMPY else None
    if seconds is None:
        return np.fromiter(map(datetime.timestamp, moments), float, len(moments))
    return seconds


def _uniform_seconds(stamps: Sequence[str]) -> Floats | None:
    """None unless these valid stamps are all in UTC, of one width, and exact in microseconds."""
    zone = b"Z" if stamps[0].endswith("Z") else b"+00:00"
    width = len(stamps[0]) - len(zone)
    with suppress(ValueError):
        layout = [("time", "S", width), ("zone", "S", len(zone))]
        parts = np.frombuffer("".join(stamps).encode(), layout)
        uniform = len(parts) == len(stamps) and parts["zone"].tobytes() == zone * len(stamps)
        if uniform and width <= _MICROSECOND_WIDTH:
            seconds: Floats = parts["time"].astype("datetime64[us]").view(np.int64) / MICROS
            return seconds
    return None


def _epochs(column: RawColumn, report: Report) -> Floats:
    if not isinstance(column, np.ndarray):
        column = as_list(column)
        dated = column if all(column) else [value for value in column if value is not None]
        seconds = _zoned_seconds(dated)
        if seconds is not None and seconds.max(initial=0) < values.EPOCH_SECONDS_END:
            if len(seconds) == len(column):
                return seconds
            spread = np.full(len(column), np.nan)
            spread[[value is not None for value in column]] = seconds
            return spread
    converted = _plain_numbers(column, boolean=False)
    if converted is None:
        return np.array(_each(as_list(column), values.epoch, report), dtype=float)
    return converted


def times(column: RawColumn, report: Report) -> Ints:
    """Epoch microseconds, or UNDATED."""
    epochs = _epochs(column, report)
    unit = np.searchsorted(_UNIT_LIMITS, epochs, side="right")
    micros = np.rint(epochs * _MICROS_PER_UNIT[unit])
    known = (micros >= _FIRST_TIME) & (micros < _LAST_TIME)
    for row in np.flatnonzero(~known & ~np.isnan(micros)).tolist():
        report(row, Invalid("invalid_value", values.NOT_A_TIME))
    return np.where(known, micros, UNDATED).astype(np.int64)
