import os
import signal
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from tests.support.daemon import MONITOR, eventually, run_monitor
from tests.support.receiver import Receiver


@contextmanager
def demo(directory, *arguments, **env):
    # In a group of its own, which is what a terminal sends Ctrl-C to.
    with subprocess.Popen(
        [*MONITOR, "demo", *arguments],
        cwd=directory,
        env=os.environ | {"TMPDIR": str(directory)} | env,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def assert_leaves_nothing(process, url, directory, *kept):
    assert process.wait(60) == 0
    assert [path.name for path in directory.iterdir()] == list(kept)
    with pytest.raises(httpx.ConnectError):
        httpx.get(url, trust_env=False)


def test_the_demo_judges_and_explains_apart_from_the_users_own_setup(tmp_path):
    with Receiver() as own:
        # The port in these settings is taken, as it is while the user's own daemon runs.
        settings = f"listen = '127.0.0.1:{own.port}'\nnotify.webhooks = ['{own.url}']"
        (tmp_path / "monitor.toml").write_text(settings)
        env = {"MONITOR_URL": own.url, "MONITOR_DATA_DIR": str(tmp_path / "data")}
        with demo(tmp_path, **env) as process:
            url = process.stdout.readline().split()[-1]
            assert any("StabilitySigma: swinging" in line for line in process.stdout)
            verdicts = httpx.get(f"{url}v1/stats", trust_env=False).json()["verdicts"]
            assert (verdicts["steady"], verdicts["swinging"]) == ("go", "no-go")
            explained = run_monitor("explain", "swinging", "--url", url).stdout
            assert "goes with temperature" in explained

            process.terminate()
            assert_leaves_nothing(process, url, tmp_path, "monitor.toml")
    assert own.requests == []


def test_ctrl_c_cleans_up(tmp_path):
    with demo(tmp_path, MONITOR_LISTEN="127.0.0.1:0") as process:
        url = process.stdout.readline().split()[-1]
        os.killpg(process.pid, signal.SIGINT)
        assert_leaves_nothing(process, url, tmp_path)


def test_an_ingest_token_is_enough_to_feed_another_daemon(start_daemon, tmp_path):
    daemon = start_daemon("[auth]\ningest_tokens = ['feed']\nread_tokens = ['look']")
    daemon.http.headers["Authorization"] = "Bearer look"
    with demo(tmp_path, "--url", daemon.url, MONITOR_TOKEN="feed") as process:
        assert "Sent 30 days" in process.stdout.readline()
        history = daemon.figures("steady")
        assert history["periods"] >= 29
        eventually(lambda: daemon.figures("steady")["tickets"] > history["tickets"])
