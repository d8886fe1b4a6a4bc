from base64 import b64decode
from importlib.metadata import version

import pytest

from tests.deploy.shipped import DEPLOY, assert_rights_are_apart, by_kind, fresh_copy, new_tokens
from tests.support.needs import program
from tests.support.prometheus import check


def build(directory):
    return by_kind(check(program("kustomize"), "build", directory))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    overlay = fresh_copy(tmp_path_factory.mktemp("clone")) / "kubernetes/single"
    tokens = new_tokens(overlay)
    return build(overlay), tokens


def secret_value(objects, reference):
    assert reference["name"] == objects["Secret"]["metadata"]["name"]
    return b64decode(objects["Secret"]["data"][reference["key"]]).decode()


def test_the_base_builds_and_holds_no_secret():
    kinds = build(DEPLOY / "kubernetes/base").keys()
    assert kinds == {"StatefulSet", "Service", "ServiceMonitor", "ConfigMap"}


def test_the_overlay_does_not_build_until_tokens_are_made(tmp_path):
    with pytest.raises(AssertionError, match=r"\.env"):
        build(fresh_copy(tmp_path) / "kubernetes/single")


def test_prometheus_reaches_the_pod_with_a_read_token(built):
    objects, tokens = built
    service, scrape = objects["Service"], objects["ServiceMonitor"]["spec"]
    pod = objects["StatefulSet"]["spec"]["template"]
    assert scrape["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    (endpoint,), (port,) = scrape["endpoints"], service["spec"]["ports"]
    assert endpoint["port"] == port["name"]
    assert port["targetPort"] == pod["spec"]["containers"][0]["ports"][0]["name"]
    assert secret_value(objects, endpoint["authorization"]["credentials"]) == tokens["READ_TOKEN"]


def test_the_daemon_runs_on_the_pods_settings_and_answers_its_probes(built, start_daemon):
    objects, tokens = built
    pod = objects["StatefulSet"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["image"] == f"stability-monitor:{version('stability-monitor')}"
    assert pod["volumes"][0]["configMap"]["name"] == objects["ConfigMap"]["metadata"]["name"]
    secrets = {
        variable["name"]: secret_value(objects, variable["valueFrom"]["secretKeyRef"])
        for variable in container["env"]
        if "valueFrom" in variable
    }
    daemon = start_daemon(objects["ConfigMap"]["data"]["monitor.toml"], env=secrets)
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert daemon.get(container[probe]["httpGet"]["path"]).status_code == 200
    assert_rights_are_apart(daemon, tokens)
