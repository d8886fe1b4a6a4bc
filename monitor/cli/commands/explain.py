"""`monitor explain`"""

from typing import Annotated

import typer

from monitor.cli.file_options import with_read_options
from monitor.cli.options import Format, FormatOption, SettingsOption, UrlOption
from monitor.cli.source_options import FileOption, PeriodOption, UnitOption, load_dataset
from monitor.files.options import ReadOptions

app = typer.Typer()


@app.command()
@with_read_options
def explain(
    config: Annotated[str, typer.Argument(help="The config to explain.")],
    read_options: ReadOptions,
    files: FileOption = None,
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The measure to explain. [default: one that breaches, or quality]"
        ),
    ] = None,
    period: PeriodOption = None,
    unit: UnitOption = None,
    format: FormatOption = Format.table,
    url: UrlOption = None,
    settings: SettingsOption = None,
) -> None:
    """Rank what goes with a config's variance, and show its weeks and worst day."""
    from monitor.analysis.documents.explain import explain_document
    from monitor.analysis.explain import explain as run_explain
    from monitor.cli.render import progress, show

    with progress("Explaining"):
        dataset = load_dataset(
            files, read_options, url, settings, [config], period=period, unit=unit
        )
        result = run_explain(dataset, config, measure)
    show(format, explain_document(result), result)
