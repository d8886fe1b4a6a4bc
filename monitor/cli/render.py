"""Prints a command's result on standard output, and its progress on standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from rich.console import Console, RenderableType
from rich.text import Text

from monitor.cli.options import Format
from monitor.document import Block, Bullets, Cell, Document, Heading, Paragraph, Table, spans
from monitor.text import markdown, printable

_STYLES = {"good": "green", "bad": "bold red", "unsure": "yellow", "muted": "dim", None: ""}
# A pipe has no width, and a line that is not wrapped can be searched.
_UNWRAPPED = 10_000


def show(format: Format, document: Document, data: Any) -> None:
    """Print `data`, which is anything that msgspec encodes, as JSON, or else the document."""
    if format is Format.json:
        print_json(data)
    else:
        print_document(document, format)


def print_json(data: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(data)) + b"\n")
    sys.stdout.buffer.flush()


def print_document(document: Document, format: Format = Format.table) -> None:
    blocks = [block for block in document if not isinstance(block, Bullets) or block.items]
    if format is Format.markdown:
        print("\n\n".join(map(_markdown_block, blocks)))
        return
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED)
    for index, block in enumerate(blocks):
        follows_text = isinstance(blocks[index - 1], Heading | Paragraph)
        if index and not (follows_text and isinstance(block, Bullets)):
            console.print()
        console.print(_rich_block(block))


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show a bar, on a terminal only, until the block ends. Yields `advance(amount)`."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich import progress as bars

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        task = display.add_task(printable(label), total=total)
        yield lambda amount: display.advance(task, amount)


def _rich_text(cell: Cell, style: str = "") -> Text:
    parts = ((printable(text), _STYLES[tone]) for text, tone in spans(cell))
    return Text.assemble(*parts, style=style)


def _rich_block(block: Block) -> RenderableType:
    from rich import box
    from rich.table import Table as RichTable

    match block:
        case Heading(text, level):
            return _rich_text(text, "bold underline" if level == 1 else "bold")
        case Paragraph(text):
            return _rich_text(text)
        case Bullets(items):
            return Text("\n").join(Text("  - ") + _rich_text(item) for item in items)
        case Table(columns, rows):
            table = RichTable(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for name, numeric in zip(columns, block.numeric(), strict=True):
                # Folded, never cut short: half a figure reads as another figure.
                table.add_column(
                    _rich_text(name), justify="right" if numeric else "left", overflow="fold"
                )
            for row in rows:
                table.add_row(*map(_rich_text, row))
            return table


def _markdown_text(cell: Cell) -> str:
    return "".join(
        f"**{markdown(text)}**"
        if tone == "bad" and text and text == text.strip()
        else markdown(text)
        for text, tone in spans(cell)
    )


def _markdown_line(cell: Cell) -> str:
    """At the start of a line, more characters have a meaning: they open lists and code."""
    return re.sub(r"^(\d+(?=[.)](?:\s|$))|(?=[-+]))", r"\1\\", _markdown_text(cell).lstrip())


def _markdown_block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_markdown_text(text)}"
        case Paragraph(text):
            return _markdown_line(text)
        case Bullets(items):
            return "\n".join(f"- {_markdown_line(item)}" for item in items)
        case Table(columns, rows):
            lines = [
                map(_markdown_text, columns),
                ("--:" if numeric else "---" for numeric in block.numeric()),
                *(map(_markdown_text, row) for row in rows),
            ]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
