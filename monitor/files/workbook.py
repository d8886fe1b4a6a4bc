"""Excel workbooks."""

from dataclasses import replace

import fastexcel
import polars as pl

from monitor.errors import UserError
from monitor.files import grid
from monitor.files.headings import Headings
from monitor.files.table import Table, listed, quoted
from monitor.text import printable


def read_workbook(data: bytes, sheet: str | None, headings: Headings) -> Table:
    try:
        book = fastexcel.read_excel(data)
        name = _choose_sheet(book, sheet, headings)
        rows = _rows(book, name)
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        cause = printable(str(error).partition("\n")[0])
        raise UserError(f"is not readable as a workbook: {cause}") from None
    if not rows:
        raise UserError(f"the sheet {quoted(name)} is empty")
    top = max(range(len(rows[: grid.HEADER_SEARCH])), key=lambda n: grid.rank(rows[n], headings))
    body = enumerate(rows[top + 1 :], top + 2)
    table = grid.from_rows(grid.header_cells(rows[top]), body, "row")
    notes = [f"read the sheet {quoted(name)}"] if len(book.sheet_names) > 1 else []
    notes += [f"the header is on row {top + 1}"] if top else []
    return grid.without_totals(replace(table, notes=tuple(notes)))


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None, headings: Headings) -> str:
    names = book.sheet_names
    if wanted is not None:
        for name in names:
            if name.casefold() == wanted.casefold():
                return name
        raise UserError(f"--sheet: no sheet is named {quoted(wanted)}, only {listed(names)}")
    if len(names) == 1:
        return names[0]
    ranks = {
        name: max(
            (grid.rank(row, headings) for row in _rows(book, name, grid.HEADER_SEARCH)),
            default=(False, 0, 0),
        )
        for name in names
    }
    with_events = [name for name, (has_outcome, *_) in ranks.items() if has_outcome]
    if len(with_events) > 1:
        raise UserError(f"the sheets {listed(with_events)} all hold data; choose with --sheet")
    return max(ranks, key=ranks.__getitem__)


def _rows(book: fastexcel.ExcelReader, name: str, most: int | None = None) -> list[grid.Row]:
    """Every cell as text, since one column may hold a title, ids, numbers and remarks."""

    def load(kind: fastexcel.DType) -> list[pl.Series]:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=most, dtypes=kind)
        return pl.DataFrame(sheet).get_columns()

    columns = []
    for texts, numbers in zip(load("string"), load("float"), strict=True):
        # As text a number is rounded to nine decimals, which is too few for a cost.
        rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
        columns.append(numbers.cast(pl.String).zip_with(rounded, texts).to_list())
    return list(zip(*columns, strict=True))
