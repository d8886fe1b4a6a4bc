"""Writes the parts of the manual that come from the code: `make reference`."""

import json
from inspect import signature
from pathlib import Path
from typing import get_args

import typer.main
from pydantic import BaseModel

from monitor.cli import file_options
from monitor.cli.app import app
from monitor.settings.judging import DEFAULTS, GateSettings
from monitor.settings.schema import Settings
from tests.docs import metrics

ROOT = Path(__file__).parents[2]
MARK = "<!-- From here on, written by `make reference`. -->\n"
FILE_OPTIONS = signature(file_options._read_options).parameters


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in line] for line in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def _section_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _default(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    empty = value is None or value in ((), {}, [])
    return "" if empty else f"`{json.dumps(value, default=str)}`"


def _settings(model=Settings, path="", lead=""):
    rows, below = [], []
    for name, field in model.model_fields.items():
        section = _section_in(field.annotation)
        if section is None or (path and section is GateSettings):
            rows.append([f"`{name}`", _default(field), field.description or ""])
        else:
            below.append(_settings(section, f"{path}.{name}".lstrip("."), field.description))
    text = f"\n## {path or 'Top level'}\n\n" + (f"{' '.join(lead.split())}\n\n" if lead else "")
    if path in DEFAULTS:
        tables = DEFAULTS[path].items()
        pairs = {
            name: ", ".join(f"{k} = {json.dumps(v)}" for k, v in x.items()) for name, x in tables
        }
        lines = "".join(f"{name} = {{ {keys} }}\n" for name, keys in pairs.items())
        text += f"By default:\n\n```toml\n[{path}]\n{lines}```\n\n"
    return text + _table(["Key", "Default", "Meaning"], rows) + "".join(below)


def _commands():
    commands = typer.main.get_command(app).commands
    text = ""
    for name, command in commands.items():
        context = typer.Context(command)
        usage = " ".join(command.collect_usage_pieces(context)).removeprefix("[OPTIONS]").strip()
        about = "\n".join(line.strip() for line in command.help.splitlines())
        text += f"\n## {name}\n\n`{f'monitor {name} {usage}'.strip()}`\n\n{about}\n\n"
        records = [
            parameter.get_help_record(context)
            for parameter in command.params
            if parameter.param_type_name == "option"
            and "--settings" not in parameter.opts
            and parameter.name not in FILE_OPTIONS
        ]
        if records := [[f"`{record[0]}`", record[1]] for record in records if record]:
            text += _table(["Option", "Meaning"], records)
    return text.replace("\n\n\n", "\n\n")


def pages():
    """What each page should hold."""
    found = {}
    for name, generate in {
        "settings": _settings,
        "commands": _commands,
        "metrics": metrics.tables,
    }.items():
        page = ROOT / "docs" / f"{name}.md"
        found[page] = page.read_text().split(MARK)[0] + MARK + generate()
    return found


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text)
