"""Builds the dashboards with Grafana's Foundation SDK. `python -m grafana.source` writes them."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.source import config, fleet, health

DIRECTORY = Path(__file__).parents[1] / "dashboards"


def generate() -> dict[str, str]:
    """Each dashboard's JSON, by file name."""
    encoder = JSONEncoder(sort_keys=True, indent=2)
    boards = [module.dashboard().build() for module in (fleet, config, health)]
    return {f"{board.uid}.json": encoder.encode(board) + "\n" for board in boards}
