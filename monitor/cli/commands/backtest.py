"""`monitor backtest`"""

from typing import Annotated

import typer

from monitor.cli.file_options import FilesArgument, with_read_options
from monitor.cli.options import Format, FormatOption, SettingsOption
from monitor.files.options import ReadOptions

app = typer.Typer()


@app.command()
@with_read_options
def backtest(
    files: FilesArgument,
    read_options: ReadOptions,
    allow_unused: Annotated[
        bool, typer.Option("--allow-unused", help="Exit 0 though some rows could not be used.")
    ] = False,
    settings: SettingsOption = None,
    format: FormatOption = Format.table,
) -> None:
    """List the alerts that the events in files would have raised, and when.

    Try a gate by giving it in --settings. Exits 0 whatever fired, or 2 if a row could not be used.
    """
    from dataclasses import replace

    from monitor.analysis.backtest import backtest as run_backtest
    from monitor.analysis.source import from_files
    from monitor.cli.render import progress, show
    from monitor.document import Bullets
    from monitor.files.account import bad_rows, reading_notes
    from monitor.report.backtest import backtest_document
    from monitor.settings.load import load_settings

    policy = load_settings(settings).policy()
    with progress("Reading"):
        source = from_files(files, read_options, policy)
    assert source.files is not None
    # Retention ends the alerts of a config that has gone for good, as it would in the daemon.
    policy = replace(source.policy, retention=policy.retention)
    with progress("Replaying", 1) as advance:
        result = run_backtest(source.batch, policy, advance)
    notes, unusable = reading_notes(source.files), source.files.unusable
    show(
        format,
        [*backtest_document(result), Bullets(notes), *bad_rows("Rows not used", unusable)],
        {
            "alerts": result.alerts,
            "events": result.events,
            "since": result.since,
            "until": result.until,
            "unusable": unusable,
            "notes": notes,
        },
    )
    if unusable and not allow_unused:
        raise typer.Exit(2)
