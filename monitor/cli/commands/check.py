"""`monitor check`"""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from monitor.cli.file_options import FilesArgument, with_read_options
from monitor.cli.options import EXIT_CODES, Format, FormatOption, SettingsOption
from monitor.cli.source_options import PeriodOption, UnitOption, load_dataset
from monitor.files.options import ReadOptions

app = typer.Typer()


class Gates(StrEnum):
    all = "all"
    mean = "mean"


@app.command()
@with_read_options
def check(
    files: FilesArgument,
    read_options: ReadOptions,
    period: PeriodOption = None,
    unit: UnitOption = None,
    gates: Annotated[
        Gates, typer.Option("--gates", help="mean judges the means alone, and needs no periods.")
    ] = Gates.all,
    allow_unused: Annotated[
        bool, typer.Option("--allow-unused", help="Allow a go though some rows could not be used.")
    ] = False,
    format: FormatOption = Format.table,
    settings: SettingsOption = None,
) -> None:
    """Judge each config in some files by the daemon's gates.

    Exits 0 for go, 1 for no-go and 3 for undecided, by the worst config; 2 for bad input.
    """
    from monitor.analysis.check import check as run_check
    from monitor.analysis.documents.check import check_document
    from monitor.cli.render import progress, show

    with progress("Checking"):
        dataset = load_dataset(
            files,
            read_options,
            None,
            settings,
            period=period,
            unit=unit,
            means_alone=gates is Gates.mean,
        )
        result = run_check(dataset, datetime.now(UTC), allow_unused=allow_unused)
    show(format, check_document(result), result)
    raise typer.Exit(EXIT_CODES[result.decision])
