"""The manifests' own requests, sent to a real daemon and judged as Argo and Flagger judge them."""

import re
import time

import httpx
import pytest
import yaml

from monitor.durations import MINUTE
from tests.deploy.shipped import DEPLOY, by_kind
from tests.support.daemon import Daemon
from tests.support.needs import program
from tests.support.prometheus import check

ARGO = yaml.safe_load((DEPLOY / "release-gates/argo-analysis-template.yaml").read_text())["spec"]
FLAGGER = by_kind((DEPLOY / "release-gates/flagger-canary.yaml").read_text())
ANALYSIS = FLAGGER["Canary"]["spec"]["analysis"]
IN_CLUSTER = "http://stability-monitor.monitoring:8470"


@pytest.fixture(scope="module")
def canaries(tmp_path_factory):
    """A daemon with ten minutes of a good, a bad and a barely used config."""
    settings = 'auth.read_tokens = ["reader"]\nauth.admin_tokens = ["admin"]'
    with Daemon(tmp_path_factory.mktemp("canaries"), settings) as daemon:
        daemon.http.headers["Authorization"] = "Bearer admin"
        now = time.time()
        events = [
            {
                "ticket_id": number,
                "config": config,
                "timestamp": now - 10 * MINUTE * number / tickets,
                "quality": score + number % 2,
            }
            for config, score, tickets in [("good", 4, 3000), ("bad", 2, 3000), ("thin", 4, 3)]
            for number in range(tickets)
        ]
        daemon.post(events).raise_for_status()
        daemon.stats()
        yield daemon


def render(template, prefix, values):
    return re.sub(rf"\{{\{{ ?{prefix}\.(\w+) ?\}}\}}", lambda found: values[found[1]], template)


def argo_phase(metric, arguments):
    """Of a metric whose every measurement is like this one."""
    web = metric["provider"]["web"]
    headers = {h["key"]: render(h["value"], "args", arguments) for h in web["headers"]}
    reply = httpx.get(render(web["url"], "args", arguments), headers=headers, trust_env=False)
    if not reply.is_success:
        return "Error"
    result = reply.json()[re.fullmatch(r"\{\$\.(\w+)\}", web["jsonPath"])[1]]

    def holds(condition):
        return result == re.fullmatch(r'result == "(.+)"', metric[condition])[1]

    if holds("failureCondition"):
        phase, allowed = "Failed", metric.get("failureLimit", 0)
    elif "successCondition" in metric and not holds("successCondition"):
        phase, allowed = "Inconclusive", metric.get("inconclusiveLimit", 0)
    else:
        return "Successful"
    return phase if metric["count"] > allowed else "Successful"


@pytest.mark.parametrize(
    ("given", "phases"),
    [
        ({"config": "good"}, ["Successful", "Successful"]),
        ({"config": "bad"}, ["Failed", "Failed"]),
        ({"config": "thin"}, ["Successful", "Inconclusive"]),
        ({"config": "misspelt"}, ["Successful", "Inconclusive"]),
        ({"config": "good", "window": "30d"}, ["Successful", "Inconclusive"]),
        ({"config": "good", "window": "31m"}, ["Successful", "Inconclusive"]),
        ({"config": "good", "token": "wrong"}, ["Error", "Error"]),
    ],
)
def test_argo_promotes_only_a_go(canaries, given, phases):
    defaults = {argument["name"]: argument.get("value") for argument in ARGO["args"]}
    arguments = defaults | {"url": canaries.url, "token": "reader"} | given
    assert [argo_phase(metric, arguments) for metric in ARGO["metrics"]] == phases


def test_argo_forgives_no_measurement():
    for metric in ARGO["metrics"]:
        assert metric.get("inconclusiveLimit", 0) == metric.get("failureLimit", 0) == 0


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ({"config": "good", "token": "reader"}, 200),
        ({"config": "bad", "token": "reader"}, 412),
        ({"config": "thin", "token": "reader"}, 412),
        ({"config": "misspelt", "token": "reader"}, 412),
        ({"config": "good"}, 401),
    ],
)
def test_flaggers_webhook_passes_only_a_go(canaries, given, status):
    (hook,) = ANALYSIS["webhooks"]
    assert hook["type"] == "confirm-promotion"
    body = {
        "name": "ticket-router",
        "namespace": "support",
        "phase": "Progressing",
        "checksum": "1",
    }
    url = canaries.url + hook["url"].removeprefix(IN_CLUSTER)
    reply = httpx.post(url, json=body | {"metadata": hook["metadata"] | given}, trust_env=False)
    assert reply.status_code == status


def test_flaggers_metric_fails_only_a_no_go(canaries, tmp_path):
    (metric,) = ANALYSIS["metrics"]
    highest, query = metric["thresholdRange"]["max"], FLAGGER["MetricTemplate"]["spec"]["query"]
    scraped = re.findall(
        r"(?m)^(stability_window_verdict\S+) (\S+)$", canaries.get("/metrics").text
    )

    def query_for(config):
        return render(query, "variables", metric["templateVariables"] | {"config": config})

    test = {
        "interval": "1m",
        "input_series": [{"series": series, "values": value} for series, value in scraped],
        "promql_expr_test": [
            {
                "expr": f"({query_for(config)}) > bool {highest}",
                "exp_samples": [{"labels": "{}", "value": int(config == "bad")}],
            }
            for config in ("good", "bad", "thin", "misspelt")
        ],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
    check(program("promtool"), "test", "rules", tmp_path / "test.yml")
