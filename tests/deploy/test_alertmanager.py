import json
import re

import pytest
import yaml

from tests.deploy.shipped import DEPLOY
from tests.support.alertmanager import run_alertmanager
from tests.support.needs import program
from tests.support.prometheus import check
from tests.support.receiver import Receiver

CONFIG = DEPLOY / "alertmanager/alertmanager.yml"


def test_amtool_accepts_the_configuration():
    assert "1 templates" in check(program("amtool"), "check-config", CONFIG)


def alert(summary, stratum="_all", status="firing", pushed=True):
    annotations = {"summary": summary} | ({"runbook_url": "/runbooks"} if pushed else {})
    labels = {"config": "a", "stratum": stratum}
    return {"status": status, "labels": labels, "annotations": annotations}


@pytest.mark.parametrize(
    ("status", "alerts", "title"),
    [
        ("firing", [alert("a: floor is 3"), alert("a: sigma is 1")], "[FIRING:2] a: floor is 3"),
        ("firing", [alert("a / x: low", "x"), alert("a: low")], "[FIRING:2] a: low"),
        ("firing", [alert("Was: a", status="resolved"), alert("a: low")], "[FIRING] a: low"),
        ("resolved", [alert("Was: a: low", status="resolved")], "[RESOLVED] Was: a: low"),
        ("firing", [alert("A mean is low.", pushed=False)], "[FIRING] a: A mean is low."),
        ("firing", [{"status": "firing", "labels": {"alertname": "Down"}}], "[FIRING] Down"),
    ],
)
def test_a_groups_title_is_its_leading_alerts_summary(tmp_path, status, alerts, title):
    (data := tmp_path / "group.json").write_text(json.dumps({"status": status, "alerts": alerts}))
    (used,) = re.findall("description: '(.*)'", CONFIG.read_text())
    flags = {"glob": CONFIG.with_name("*.tmpl"), "text": used, "data": data}
    render = [f"--template.{name}={value}" for name, value in flags.items()]
    assert check(program("amtool"), "template", "render", *render) == title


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
