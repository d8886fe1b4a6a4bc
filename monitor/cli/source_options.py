"""The flags that say which events to analyse and how to cut them, and the loading behind them."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.errors import UserError
from monitor.files.options import ReadOptions

if TYPE_CHECKING:
    from monitor.analysis.dataset import Dataset


class UnitChoice(StrEnum):
    auto = "auto"
    period = "period"
    ticket = "ticket"


FileOption = Annotated[
    list[Path] | None,
    typer.Option("--file", metavar="FILE", help="Read this file, not a daemon. May be repeated."),
]
PeriodOption = Annotated[
    str | None,
    typer.Option(
        "--period",
        metavar="LENGTH|run",
        help="A length such as 1h, or run for reruns of a suite."
        " [default: 1d, or shorter for data that spans under five days]",
    ),
]
UnitOption = Annotated[
    UnitChoice | None,
    typer.Option(
        "--unit",
        help="Judge the spread of period means, or of single scores. [default: from settings]",
    ),
]


def load_dataset(
    files: Sequence[Path] | None,
    read_options: ReadOptions,
    url: str | None,
    settings: Path | None,
    configs: Sequence[str] = (),
    *,
    period: str | None = None,
    unit: UnitChoice | None = None,
    means_alone: bool = False,
) -> "Dataset":
    """These configs, or all, from the files or else from the daemon. Raises UserError."""
    from monitor.analysis.dataset import Dataset
    from monitor.analysis.source import from_daemon, from_files
    from monitor.settings.load import load_settings

    policy = load_settings(settings).policy()
    if files:
        source = from_files(files, read_options, policy, configs)
    elif read_options != ReadOptions():
        raise UserError("the flags that say how to read a file need --file")
    else:
        from monitor.cli.connect import connect

        with connect(url, settings) as remote:
            source = from_daemon(remote, policy, configs)
    return Dataset(
        source, period=period, unit=unit.value if unit else None, means_alone=means_alone
    )
