import re
from pathlib import Path

import pytest
import yaml

from monitor.alerts import book
from monitor.metrics import catalog
from tests.deploy.shipped import DEPLOY, ROOT, fresh_copy
from tests.support.needs import program
from tests.support.prometheus import check

RULE_FILES = ("monitor-rules", "breach-rules")


def rules(name):
    (group,) = yaml.safe_load((DEPLOY / f"prometheus/{name}.yml").read_text())["groups"]
    return group["rules"]


def test_promtool_accepts_the_configuration_with_both_rule_files(tmp_path):
    config, token = fresh_copy(tmp_path) / "prometheus/prometheus.yml", tmp_path / "token"
    token.touch()
    text = config.read_text().replace("/run/secrets/read_token", str(token))
    config.write_text(text.replace("# - breach-rules.yml", "- breach-rules.yml"))
    assert "2 rule files found" in check(program("promtool"), "check", "config", config)


@pytest.mark.parametrize("name", RULE_FILES)
def test_the_rules_pass_their_timelines(name):
    check(program("promtool"), "test", "rules", Path(__file__).with_name(f"{name}.test.yml"))


@pytest.mark.parametrize("name", RULE_FILES)
def test_the_rules_read_only_metrics_that_exist(name):
    declared = {metric.name for group in catalog.GROUPS.values() for metric in group}
    read = {found for rule in rules(name) for found in re.findall(r"stability_\w+", rule["expr"])}
    assert read and read <= declared


def test_every_alert_on_the_monitor_names_a_runbook_that_exists():
    for rule in rules("monitor-rules"):
        page, _, anchor = rule["annotations"]["runbook"].partition("#")
        assert anchor == rule["alert"].lower()
        assert f"## {rule['alert']}\n" in (ROOT / page).read_text()


def test_each_of_the_daemons_alerts_on_a_config_has_a_rule():
    named = {rule["alert"] for rule in rules("breach-rules") if "alert" in rule}
    assert named == {*book.GATE_ALERTS.values(), book.DRIFT, book.NO_DATA}
