from pathlib import Path

import pytest

from monitor.cli.connect import connect
from monitor.settings.schema import Settings


@pytest.fixture(autouse=True)
def _nothing_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MONITOR_URL", raising=False)
    monkeypatch.delenv("MONITOR_LISTEN", raising=False)


def test_with_no_settings_it_looks_where_a_daemon_with_none_listens():
    assert connect(None, None).url == f"http://{Settings().listen}"


@pytest.mark.parametrize(
    ("listen", "url"), [("0.0.0.0:7", "http://127.0.0.1:7"), ("[::]:7", "http://[::1]:7")]
)
def test_a_daemon_on_every_interface_is_reached_on_loopback(listen, url):
    Path("monitor.toml").write_text(f'listen = "{listen}"')
    assert connect(None, None).url == url


def test_a_url_wins_over_the_environments_listen(monkeypatch):
    monkeypatch.setenv("MONITOR_LISTEN", "127.0.0.1:7")
    assert connect(None, None).url == "http://127.0.0.1:7"
    assert connect("http://localhost:8/", None).url == "http://localhost:8"
