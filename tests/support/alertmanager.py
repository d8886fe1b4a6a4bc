"""Runs a real Alertmanager on loopback."""

import subprocess
from contextlib import contextmanager

import httpx
import yaml

from tests.support.daemon import eventually, free_port
from tests.support.needs import program


@contextmanager
def run_alertmanager(directory, webhook_url):
    """One that passes each config's alerts straight on to the webhook. Yields an HTTP client."""
    config = {
        "route": {
            "receiver": "hook",
            "group_by": ["config"],
            "group_wait": "0s",
            "group_interval": "1s",
        },
        "receivers": [{"name": "hook", "webhook_configs": [{"url": webhook_url}]}],
    }
    (directory / "alertmanager.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [
        program("prometheus-alertmanager", "alertmanager"),
        f"--config.file={directory / 'alertmanager.yml'}",
        f"--storage.path={directory / 'alertmanager-data'}",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]
    with (
        (directory / "alertmanager.log").open("w") as log,
        subprocess.Popen(command, stderr=log) as process,
        httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False) as http,
    ):
        try:
            eventually(lambda: process.poll() is not None or http.get("/-/ready").is_success)
            assert process.poll() is None, (directory / "alertmanager.log").read_text()
            yield http
        finally:
            process.kill()
