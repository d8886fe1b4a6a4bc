"""Options and exit codes that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

EXIT_CODES = {"go": 0, "no-go": 1, "undecided": 3}


class Format(StrEnum):
    table = "table"
    json = "json"
    markdown = "markdown"


SettingsOption = Annotated[
    Path | None,
    typer.Option(
        "--settings",
        metavar="FILE",
        envvar="MONITOR_SETTINGS",
        help="The settings file. [default: ./monitor.toml, if it exists]",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
UrlOption = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="MONITOR_URL",
        help="The daemon's address; a token comes from MONITOR_TOKEN. [default: from settings]",
    ),
]
