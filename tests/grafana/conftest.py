import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from monitor.demo.traffic import SWINGING, Traffic
from tests.support.daemon import Daemon, eventually
from tests.support.prometheus import run_prometheus
from tests.support.receiver import Receiver

SHIPPED = Path(__file__).parents[2] / "deploy" / "prometheus"
AWKWARD = r'sw.*|(v2)+ [a] "b" \d $config'
SETTINGS = """
auth.read_tokens = ["for-prometheus"]
auth.admin_tokens = ["for-the-test"]
gates.latency.max_p95 = 3000
gates.cost.max_mean = 0.01
notify.webhooks = ["{webhook}"]
"""


def scraping(daemon, directory):
    """The shipped configuration, sped up. It scrapes the daemon twice, as if it were replicas."""
    config = yaml.safe_load((SHIPPED / "prometheus.yml").read_text())
    del config["alerting"]
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "2s"}
    config["rule_files"] = [str(path) for path in SHIPPED.glob("*-rules.yml")]
    (job,) = config["scrape_configs"]
    (directory / "token").write_text("for-prometheus")
    job["authorization"]["credentials_file"] = str(directory / "token")
    job["static_configs"] = [
        {"targets": [f"127.0.0.1:{daemon.port}"], "labels": {"instance": name}} for name in "ab"
    ]
    return config


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """A real Prometheus that scrapes a real daemon, which holds the demo's 30 days.

    One more config, named with regex characters, holds a quarter of the swinging one's tickets.
    """
    directory = tmp_path_factory.mktemp("stack")
    with (
        Receiver() as receiver,
        Daemon(directory / "daemon", SETTINGS.format(webhook=receiver.url)) as daemon,
        run_prometheus(directory, scraping(daemon, directory)) as prometheus,
    ):
        daemon.http.headers["Authorization"] = "Bearer for-the-test"
        traffic = Traffic(int(time.time()))
        events = traffic.history()
        events += [e | {"config": AWKWARD} for e in events if e["config"] == SWINGING][::4]
        daemon.post(events).raise_for_status()
        eventually(lambda: prometheus.query("count(stability_verdict) == 2 * 4"))
        # A rate needs something to happen between two scrapes.
        daemon.post(traffic.live(traffic.started_at, traffic.started_at + 1)).raise_for_status()
        yield SimpleNamespace(daemon=daemon, prometheus=prometheus, awkward=AWKWARD)
