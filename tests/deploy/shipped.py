"""The files under deploy/."""

import shutil
from pathlib import Path

import yaml

from tests.support.prometheus import check

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def by_kind(text):
    return {document["kind"]: document for document in yaml.safe_load_all(text)}


def fresh_copy(directory):
    """deploy/ and grafana/ as a clone has them, without tokens that a developer has made."""
    for name in ("deploy", "grafana"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns(".env"))
    return directory / "deploy"


def new_tokens(directory):
    check(DEPLOY / "new-tokens.sh", directory)
    return dict(line.split("=") for line in (directory / ".env").read_text().splitlines())


def assert_rights_are_apart(daemon, tokens):
    def status(method, path, name):
        headers = {"Authorization": f"Bearer {tokens[name]}"} if name else {}
        event = {"ticket_id": 1, "config": "a", "quality": 4}
        return daemon.http.request(method, path, headers=headers, json=event).status_code

    names = (None, "INGEST_TOKEN", "READ_TOKEN", "ADMIN_TOKEN")
    assert [status("POST", "/v1/events", name) for name in names] == [401, 200, 403, 200]
    assert [status("GET", "/metrics", name) for name in names] == [401, 403, 200, 200]
