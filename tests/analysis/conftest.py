import csv
import json
from dataclasses import dataclass

import pytest
from typer.testing import CliRunner

from monitor.cli.app import app


@dataclass
class Output:
    code: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    def figures(self, config, measure="quality", stratum="_all"):
        key = config, measure, stratum
        (row,) = (
            r for r in self.json["series"] if (r["config"], r["measure"], r["stratum"]) == key
        )
        return row

    def description(self, config, measure="quality"):
        rows = self.json["descriptions"]
        (row,) = (r for r in rows if (r["config"], r["measure"]) == (config, measure))
        return row


@pytest.fixture
def say(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. A user's mistake raises UserError."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return Output(result.exit_code, result.stdout)

    return run


@pytest.fixture
def ask(say):
    """Like `say`, for JSON."""
    return lambda *words: say(*words, "--format", "json")


@pytest.fixture
def sheet(tmp_path):
    """Writes rows, each a dict, as a CSV file."""

    def write(rows, name="scores.csv"):
        rows = list(rows)
        with (tmp_path / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows(rows)
        return tmp_path / name

    return write
