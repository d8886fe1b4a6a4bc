"""Reads scrapes, and runs a real Prometheus on loopback."""

import subprocess
from contextlib import contextmanager

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.daemon import eventually, free_port
from tests.support.needs import program


class Scrape:
    """A body of `/metrics`, as prometheus-client's parser reads it."""

    def __init__(self, body):
        self.families = list(text_string_to_metric_families(body.decode()))
        self.samples = [sample for family in self.families for sample in family.samples]

    def select(self, name, **labels):
        return [s for s in self.samples if s.name == name and labels.items() <= s.labels.items()]

    def value(self, name, **labels):
        """The value of the one matching sample, or None when there is none."""
        found = self.select(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None

    def by(self, label, name, **labels):
        return {sample.labels[label]: sample.value for sample in self.select(name, **labels)}


def check(*command, **options):
    """Run a checking tool and return its output. Fails the test with that output if it objects."""
    result = subprocess.run(command, capture_output=True, timeout=120, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
    return result.stdout.decode()


def lint(body):
    check(program("promtool"), "check", "metrics", input=body)


class Prometheus:
    def __init__(self, http):
        self.http = http

    def api(self, path, **params):
        reply = self.http.get(f"/api/v1/{path}", params=params)
        assert reply.is_success, f"{params}: {reply.text}"
        return reply.json()["data"]

    def query(self, query, **params):
        """Pairs of labels and value."""
        result = self.api("query", query=query, **params)["result"]
        return [(row["metric"], float(row["value"][1])) for row in result]

    def query_range(self, query, start, end, step):
        """Pairs of labels and {time: value}."""
        result = self.api("query_range", query=query, start=start, end=end, step=step)["result"]
        return [(row["metric"], {t: float(v) for t, v in row["values"]}) for row in result]


@contextmanager
def run_prometheus(directory, config):
    """A Prometheus with this configuration, given as a dictionary."""
    (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [
        program("prometheus"),
        f"--config.file={directory / 'prometheus.yml'}",
        f"--storage.tsdb.path={directory / 'prometheus-data'}",
        f"--web.listen-address={address}",
    ]
    with (
        (directory / "prometheus.log").open("w") as log,
        subprocess.Popen(command, stderr=log) as process,
        httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False) as http,
    ):
        try:
            eventually(lambda: process.poll() is not None or http.get("/-/ready").is_success)
            assert process.poll() is None, (directory / "prometheus.log").read_text()
            yield Prometheus(http)
        finally:
            process.kill()
