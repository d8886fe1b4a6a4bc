"""Runs the real daemon as a process on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from datetime import datetime

import httpx
from prometheus_client.parser import text_string_to_metric_families

MONITOR = [sys.executable, "-m", "monitor"]


def eventually(check, timeout=60):
    """Poll another process until `check` returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if result := check():
                return result
            failure = AssertionError(f"still {result!r} after {timeout} s")
        except (AssertionError, httpx.TransportError) as error:
            failure = error
        if time.monotonic() > deadline:
            raise failure
        time.sleep(0.05)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def run_monitor(*arguments, env=None, **options):
    """Run a command to its end, with text output captured."""
    return subprocess.run(
        [*MONITOR, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=120,
        **options,
    )


class Daemon:
    """Keeps its port and data directory across restarts."""

    def __init__(self, directory, settings="", env=None, command=(*MONITOR, "serve")):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.data_dir = directory / "monitor-data"
        self.settings_file = directory / "monitor.toml"
        self.settings_file.write_text(settings)
        self.log_file = directory / "daemon.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {"MONITOR_LISTEN": f"127.0.0.1:{self.port}"} | (env or {})
        self.command = command
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.process = None

    def start(self, wait=True, **options):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                self.command, cwd=self.directory, env=os.environ | self.env, stderr=log, **options
            )
        if wait:
            eventually(self._ready)
        return self

    def _ready(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"the daemon ended:\n{self.log_file.read_text()}")
        return self.http.get("/-/ready").is_success

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code."""
        if self.process.poll() is None:
            self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    def now(self):
        return time.time()

    def metric(self, name, **labels):
        """One sample of a scrape, or None."""
        families = text_string_to_metric_families(self.get("/metrics").raise_for_status().text)
        samples = [sample for family in families for sample in family.samples]
        found = [s for s in samples if s.name == name and labels.items() <= s.labels.items()]
        return found[0].value if found else None

    def post(self, events):
        return self.http.post("/v1/events", json=events)

    def get(self, path, **params):
        return self.http.get(path, params=params)

    def stats(self, **filters):
        """The stats document, once it covers every event acknowledged so far."""
        asked = self.now()

        def fresh():
            reply = self.get("/v1/stats", **filters)
            assert reply.status_code != 503, reply.text
            document = reply.raise_for_status().json()
            covered = datetime.fromisoformat(document["evaluated_at"]).timestamp() > asked
            return document if covered else None

        return eventually(fresh)

    def figures(self, config, measure="quality", window="30d", stratum="_all"):
        (row,) = self.stats(config=config, stratum=stratum, measure=measure, window=window)[
            "series"
        ]
        return row

    def alerts(self, **params):
        self.stats(config="")
        return self.get("/v1/alerts", **params).raise_for_status().json()["alerts"]

    def logged(self, event):
        """The JSON log lines with this event name."""
        lines = self.log_file.read_text().splitlines()
        records = [json.loads(line) for line in lines if line.startswith("{") and line[-1] == "}"]
        return [record for record in records if record["event"] == event]
