"""From events pushed to the real daemon, to what receivers hear."""

import signal

from tests.support.alertmanager import run_alertmanager
from tests.support.daemon import eventually


def tickets(batch, count, *scores):
    return [
        {
            "config": "prompt-b",
            "stratum": f"stratum-{number % 3}",
            "ticket_id": f"{batch}-{number}",
            "quality": scores[number % len(scores)],
        }
        for number in range(count)
    ]


def test_a_breach_reaches_a_receiver_through_alertmanager_and_resolves(
    start_daemon, receiver, tmp_path
):
    def mean_alerts(status):
        return [
            alert
            for sent in receiver.accepted
            for alert in sent["alerts"]
            if alert["status"] == status and alert["labels"]["alertname"] == "StabilityMean"
        ]

    def fingerprints(status):
        return {alert["fingerprint"] for alert in mean_alerts(status)}

    with run_alertmanager(tmp_path, receiver.url) as alertmanager:
        daemon = start_daemon(f'[notify]\nalertmanagers = ["{alertmanager.base_url}"]')
        daemon.post(tickets("bad", 120, 2, 3)).raise_for_status()
        annotations = eventually(lambda: mean_alerts("firing"))[0]["annotations"]
        assert "2.5" in annotations["summary"]
        assert annotations["runbook_url"].startswith(f"{daemon.url}/runbooks#stability")
        assert mean_alerts("resolved") == []

        daemon.post(tickets("good", 5000, 4, 5)).raise_for_status()
        eventually(lambda: fingerprints("resolved") >= fingerprints("firing"))
        assert {alert["annotations"]["ending"] for alert in mean_alerts("resolved")} == {
            "recovered"
        }

        # The early warning waits for good periods, which would take minutes.
        daemon.http.post("/v1/retire", json={"config": "prompt-b"}).raise_for_status()
        eventually(lambda: receiver.accepted[-1]["status"] == "resolved")
        assert alertmanager.get("/api/v2/alerts").json() == []


def test_an_incident_is_one_page_that_outlives_sigkill_and_is_not_sent_twice(
    start_daemon, receiver
):
    receiver.default = 503
    daemon = start_daemon(f'[notify]\nwebhooks = ["{receiver.url}/hush"]')
    daemon.post(tickets("bad", 120, 2, 3)).raise_for_status()
    eventually(lambda: receiver.requests)
    daemon.kill()
    receiver.default = 200
    daemon.start()
    (page,) = receiver.wait_for(1)
    assert len(page["alerts"]) == len(daemon.alerts()) > 1

    assert daemon.stop() == 0
    daemon.start()
    daemon.http.post("/v1/retire", json={"config": "prompt-b"}).raise_for_status()
    changes = [sent["commonAnnotations"]["change"] for sent in receiver.wait_for(2)]
    assert changes == ["opened", "ended"]
    shown = [daemon.get(path).text for path in ("/", "/metrics", "/v1/stats")]
    assert "hush" not in "".join([daemon.log_file.read_text(), *shown])


def test_sighup_adds_a_receiver_which_hears_of_the_open_incident(daemon, receiver):
    daemon.post(tickets("bad", 120, 2, 3)).raise_for_status()
    eventually(daemon.alerts)
    daemon.settings_file.write_text(f'[notify]\nslack = ["{receiver.url}"]')
    daemon.process.send_signal(signal.SIGHUP)
    assert receiver.wait_for(1)[0]["text"].startswith("[CRITICAL, ongoing] prompt-b")
