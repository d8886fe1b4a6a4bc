import json
import stat
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.deploy.shipped import DEPLOY, ROOT, assert_rights_are_apart, fresh_copy, new_tokens
from tests.support.needs import program
from tests.support.prometheus import check
from tests.support.receiver import Receiver


def compose_config(deploy):
    command = [program("docker-compose"), "-f", deploy / "compose.yaml", "--profile", "demo"]
    return json.loads(check(*command, "config", "--format", "json"))


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    deploy = fresh_copy(tmp_path_factory.mktemp("clone"))
    tokens = new_tokens(deploy)
    return compose_config(deploy), tokens


def test_there_is_no_secret_until_one_is_made(tmp_path):
    with pytest.raises(AssertionError, match=r"run \./new-tokens\.sh first"):
        compose_config(fresh_copy(tmp_path))


def test_new_tokens_are_private_distinct_and_never_replaced(tmp_path):
    tokens = new_tokens(tmp_path)
    written = (tmp_path / ".env").read_text()
    assert len({token for token in tokens.values() if len(token) == 48}) == 4
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert subprocess.run([DEPLOY / "new-tokens.sh", tmp_path], capture_output=True).returncode
    assert (tmp_path / ".env").read_text() == written


def test_ports_are_on_loopback_and_mounted_files_exist(stack):
    services = stack[0]["services"].values()
    ports = [port for service in services for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4
    mounts = [v for service in services for v in service.get("volumes", []) if v["type"] == "bind"]
    assert mounts
    assert all(Path(mount["source"]).exists() and mount["read_only"] for mount in mounts)


def test_the_services_find_each_other(stack):
    config, tokens = stack
    services = config["services"]
    at = {n: f"{n}:{s['ports'][0]['target']}" for n, s in services.items() if "ports" in s}
    prometheus = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    (job,) = prometheus["scrape_configs"]
    assert job["static_configs"] == [{"targets": [at["monitor"]]}]
    (secret,) = services["prometheus"]["secrets"]
    assert job["authorization"]["credentials_file"] == f"/run/secrets/{secret['source']}"
    assert config["secrets"][secret["source"]]["environment"] == "READ_TOKEN"
    (alertmanager,) = prometheus["alerting"]["alertmanagers"]
    assert alertmanager["static_configs"] == [{"targets": [at["alertmanager"]]}]
    receivers = json.loads(services["monitor"]["environment"]["MONITOR_NOTIFY__ALERTMANAGERS"])
    assert receivers == [f"http://{at['alertmanager']}"]
    assert services["demo"]["command"] == ["demo", "--url", f"http://{at['monitor']}"]
    assert services["demo"]["environment"]["MONITOR_TOKEN"] == tokens["INGEST_TOKEN"]

    provisioning = ROOT / "grafana/provisioning"
    sources = yaml.safe_load((provisioning / "datasources/prometheus.yaml").read_text())
    assert sources["datasources"][0]["url"] == f"http://{at['prometheus']}"
    boards = yaml.safe_load((provisioning / "dashboards/stability.yaml").read_text())
    mounted = {volume["target"]: volume["source"] for volume in services["grafana"]["volumes"]}
    assert len(list(Path(mounted[boards["providers"][0]["options"]["path"]]).glob("*.json"))) == 3


def test_the_daemon_runs_on_the_stacks_settings(stack, start_daemon):
    config, tokens = stack
    with Receiver() as alertmanager:
        local = {
            "MONITOR_SETTINGS": str(DEPLOY / "monitor.toml"),
            "MONITOR_NOTIFY__ALERTMANAGERS": json.dumps([alertmanager.url]),
        }
        daemon = start_daemon(env=config["services"]["monitor"]["environment"] | local)
        assert_rights_are_apart(daemon, tokens)
