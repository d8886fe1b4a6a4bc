import json
from datetime import UTC, datetime

from tests.notify.rig import ROUTING_KEY
from tests.support.daemon import run_monitor


def notify_test(directory, settings, *options):
    (directory / "monitor.toml").write_text(f"[notify]\n{settings}")
    return run_monitor("notify-test", *options, cwd=directory)


def test_each_receiver_gets_a_test_alert_that_ends(tmp_path, receiver):
    settings = f"""
        alertmanagers = ["{receiver.url}"]
        webhooks = ["{receiver.url}/hook"]
        pagerduty = [{{routing_key = "{ROUTING_KEY}", url = "{receiver.url}/pagerduty"}}]
    """
    result = notify_test(tmp_path, settings, "--format", "json")
    assert result.returncode == 0, result.stderr
    assert [trial["accepted"] for trial in json.loads(result.stdout)["receivers"]] == [True] * 3

    def sent_to(path):
        return [request.json for request in receiver.requests if request.path == path]

    assert [sent["status"] for sent in sent_to("/hook")] == ["firing", "resolved"]
    assert [sent["event_action"] for sent in sent_to("/pagerduty")] == ["trigger", "resolve"]
    ((alert,),) = sent_to("/api/v2/alerts")
    assert alert["labels"]["severity"] == "warning"
    assert datetime.fromisoformat(alert["endsAt"]) > datetime.now(UTC)


def test_a_failing_receiver_is_named_with_its_cause_and_not_its_url(tmp_path, receiver, other):
    receiver.default = 404
    result = notify_test(tmp_path, f'webhooks = ["{receiver.url}/hush", "{other.url}"]')
    assert result.returncode == 1
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[-2:] == ["webhook-1 failed: HTTP 404 Not Found", "webhook-2 accepted"]
    assert "hush" not in result.stdout + result.stderr


def test_having_no_receiver_is_said_plainly(tmp_path):
    result = notify_test(tmp_path, "")
    assert result.returncode == 2
    assert "no receiver is set" in result.stderr
