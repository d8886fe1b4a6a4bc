import pytest
import yaml

from tests.deploy.shipped import DEPLOY
from tests.support.alertmanager import run_alertmanager
from tests.support.needs import program
from tests.support.prometheus import check
from tests.support.receiver import Receiver

CONFIG = DEPLOY / "alertmanager/alertmanager.yml"


def test_amtool_accepts_the_configuration():
    check(program("amtool"), "check-config", CONFIG)


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        ("alertname=StabilitySigma config=a severity=critical", "pager"),
        ("alertname=StabilitySigma config=a severity=warning", "tickets"),
        ("alertname=StabilityMonitorDown severity=critical", "pager"),
        ("alertname=StabilityMonitorHeartbeat severity=none", "heartbeat"),
    ],
)
def test_an_alert_is_routed_by_its_severity(labels, receiver):
    route = ["config", "routes", "test", f"--config.file={CONFIG}", *labels.split()]
    assert check(program("amtool"), *route).strip() == receiver


def test_one_configs_incident_is_one_message(tmp_path):
    labels = [
        {"config": "paging", "severity": "critical", "gate": "sigma"},
        {"config": "paging", "severity": "critical", "gate": "floor"},
        {"config": "paging", "severity": "warning", "stratum": "billing"},
        {"config": "slipping", "severity": "warning", "stratum": "billing"},
        {"config": "slipping", "severity": "warning", "stratum": "security"},
    ]
    config = yaml.safe_load(CONFIG.read_text())
    config["route"]["group_wait"] = "1s"
    with Receiver() as hook, run_alertmanager(tmp_path, hook.url) as alertmanager:
        for receiver in config["receivers"]:
            receiver["webhook_configs"] = [{"url": hook.url}]
        (tmp_path / "alertmanager.yml").write_text(yaml.safe_dump(config))
        alertmanager.post("/-/reload").raise_for_status()
        alerts = [{"labels": {"alertname": "StabilitySigma"} | each} for each in labels]
        alertmanager.post("/api/v2/alerts", json=alerts).raise_for_status()
        messages = hook.wait_for(2)
        held = alertmanager.get("/api/v2/alerts", params={"active": "false"}).json()
    sent = sorted((m["groupLabels"]["config"], m["receiver"], len(m["alerts"])) for m in messages)
    assert sent == [("paging", "pager", 2), ("slipping", "tickets", 2)]
    assert [alert["labels"] for alert in held] == [alerts[2]["labels"]]
