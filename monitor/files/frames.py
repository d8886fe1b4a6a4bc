"""Polars: Parquet, large CSV, and whole columns of plainly good cells in one step.

Each shortcut here answers None where a cell needs a closer look, so that the rules for cells
and their messages are written once, elsewhere.
"""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from monitor.arrays import Floats
from monitor.errors import UserError
from monitor.events.batch import MICROS, Coded
from monitor.files.table import Cells, Table
from monitor.text import printable

_ISO_FORMATS = (
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%dT%H:%M:%S%.fZ",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%:z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f%:z",
)


def read_regular_csv(
    data: bytes, separator: str, header: Sequence[str], above: int
) -> Table | None:
    """None unless each line is one well-formed row, for Polars does not say where a row was."""
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return None
    if b'"' in data and f'{separator} "'.encode() in data:
        return None
    try:
        frame = pl.read_csv(
            data,
            separator=separator,
            has_header=False,
            skip_lines=above,
            schema=dict.fromkeys(map(str, range(len(header))), pl.String),
            missing_columns="insert",
        )
    except pl.exceptions.PolarsError:
        return None
    if above + len(frame) != data.count(b"\n") + (not data.endswith(b"\n")):
        return None
    lines = np.arange(len(frame)) + above + 1
    if len(filler := _filler_rows(frame, header)):
        kept = np.delete(np.arange(len(frame)), filler)
        frame, lines = frame[kept], lines[kept]
    return Table(list(zip(header, frame.get_columns(), strict=True)), lines)


def _filler_rows(frame: pl.DataFrame, header: Sequence[str]) -> Any:
    cells = [pl.col(name).fill_null("").str.strip_chars(" \t\xa0\ufeff") for name in frame.columns]
    suspects = frame.with_row_index().filter(cells[0].is_in(["", header[0]]))
    empty = pl.all_horizontal(cell == "" for cell in cells)
    again = pl.all_horizontal(cell == name for cell, name in zip(cells, header, strict=True))
    return suspects.filter(empty | again)["index"].to_numpy()


def read_parquet(data: bytes) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UserError(f"is not readable as Parquet: {printable(str(error))}") from None
    columns = [column for series in frame.get_columns() for column in _columns(series.name, series)]
    return Table(columns, np.arange(len(frame)) + 1, "row", has_nulls=True)


def _columns(heading: str, series: pl.Series) -> list[tuple[str, Cells]]:
    """Columns whose cells are JSON values, or times."""
    if series.dtype == pl.Struct and heading.lower() != "tags":
        inner = series.struct.unnest().get_columns()
        return [column for part in inner for column in _columns(f"{heading}.{part.name}", part)]
    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Null):
        return [(heading, series.to_list())]
    if series.dtype in (pl.Categorical, pl.Enum, pl.Float32, pl.Decimal, pl.Date, pl.Time):
        # Through text a 32-bit 4.1 stays 4.1, and does not become 4.099999904.
        text = series.cast(pl.String)
        return [(heading, text.cast(pl.Float64) if series.dtype.is_numeric() else text)]
    return [(heading, series)]


def distinct(series: pl.Series) -> Coded[Any]:
    values = series.drop_nulls().unique(maintain_order=True)
    if series.dtype == pl.String:
        codes = series.cast(pl.Enum(values)).to_physical()
    else:
        codes = series.replace_strict(values, pl.int_range(len(values), eager=True), default=None)
    return Coded(values.to_list(), codes.cast(pl.Int64).fill_null(-1).to_numpy())


def plain_numbers(series: pl.Series) -> Floats | None:
    if not (series.dtype.is_numeric() or series.dtype == pl.String):
        return None
    numbers = series.cast(pl.Float64, strict=False)
    if numbers.null_count() > series.null_count() or not numbers.is_finite().all():
        return None
    return numbers.to_numpy(writable=True)


def plain_times(series: pl.Series) -> Floats | None:
    """Epoch seconds, from times or from ISO 8601 text that is all of one form."""
    if series.dtype == pl.String:
        sample = series.drop_nulls().head(100)
        fitting = (form for form in _ISO_FORMATS if _parse(sample, form) is not None)
        form = next(fitting, None)
        if form is None or (parsed := _parse(series, form)) is None:
            return None
        series = parsed
    if series.dtype != pl.Datetime:
        return None
    seconds: Floats = series.dt.epoch("us").cast(pl.Float64).to_numpy() / MICROS
    return seconds


def _parse(texts: pl.Series, form: str) -> pl.Series | None:
    times = texts.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    # %Y also takes the 26 of 26-01-04, which may not be the year.
    whole = times.null_count() == texts.null_count() and (times.dt.epoch("us") >= 0).all()
    return times if whole else None
