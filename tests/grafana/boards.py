"""Reads the committed dashboards, and fills in a query's variables as Grafana does."""

import json
import re

from grafana.source import DIRECTORY

BOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(DIRECTORY.glob("*.json"))}


def panels_of(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def panel(uid, title):
    (found,) = [panel for panel in panels_of(BOARDS[uid]) if panel["title"] == title]
    return found


def queries_of(board):
    targets = [target for panel in panels_of(board) for target in panel["targets"]]
    return [each["expr"] for each in targets + board["annotations"].get("list", [])]


def fill(query, to, **chosen):
    """With `job` and `instance` at All. A single-valued variable is escaped only as a string."""
    values = {
        "job": ".+",
        "instance": ".+",
        "__rate_interval": "5m",
        "{__to:date:seconds}": str(int(to)),
    } | {name: value.replace("\\", "\\\\").replace('"', '\\"') for name, value in chosen.items()}
    return re.sub(r"\$(\w+|\{[^}]+\})", lambda found: values[found[1]], query)
