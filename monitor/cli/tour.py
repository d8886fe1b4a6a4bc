"""What `monitor demo` does and says."""

import os
import time
from pathlib import Path

from monitor.cli.render import print_document, progress
from monitor.demo.feed import send, send_live
from monitor.demo.sandbox import throwaway_daemon
from monitor.demo.traffic import DAYS, DEGRADING, STEADY, SWINGING, Traffic
from monitor.document import Bullets, Document, Line, Paragraph, state
from monitor.policy import ALL
from monitor.remote import DEFAULT_URL, Remote
from monitor.report.status import verdict_table
from monitor.settings.load import load_settings
from monitor.snapshot import StatsDocument


def feed_only(url: str) -> None:
    """Reads nothing back, so an ingest token is enough."""
    with Remote(url, os.environ.get("MONITOR_TOKEN")) as remote:
        traffic = _send_history(remote)
        _say(f"Sent {DAYS} days of history to {remote.url}/ and now sending live tickets.")
        for _ in send_live(remote, traffic):
            pass


def on_throwaway_daemon(settings_path: Path | None) -> None:
    port = load_settings(settings_path).port
    with throwaway_daemon(port) as url, Remote(url, patience=10) as remote:
        _say(f"Status page: {remote.url}/")
        traffic = _send_history(remote)
        print_document(_introduction(_stats_after(remote, time.time()), remote))
        told: set[tuple[str, ...]] = set()
        for _ in send_live(remote, traffic):
            news = _news(remote)
            print_document([Bullets([line for key, line in news.items() if key not in told])])
            told = set(news)


def _say(text: str) -> None:
    print(text, end="\n\n", flush=True)


def _send_history(remote: Remote) -> Traffic:
    traffic = Traffic(int(time.time()))
    history = traffic.history()
    with progress(f"Sending {DAYS} days of tickets", len(history)) as advance:
        send(remote, history, advance)
    return traffic


def _stats_after(remote: Remote, moment: float) -> StatsDocument:
    while (stats := remote.stats(stratum=ALL)).evaluated_at.timestamp() < moment:
        time.sleep(0.1)
    return stats


def _introduction(stats: StatsDocument, remote: Remote) -> Document:
    where = "" if remote.url == DEFAULT_URL else f" --url {remote.url}"
    return [
        verdict_table(stats, remote.alerts().alerts),
        Paragraph(
            f"{SWINGING} has the same mean as {STEADY}, but good and bad days."
            f" {DEGRADING} is about to go bad. In another terminal, try:"
        ),
        Bullets(
            [
                f"monitor status {SWINGING}{where}",
                f"monitor explain {SWINGING}{where}",
                f"monitor compare {STEADY} {SWINGING}{where}",
            ]
        ),
        Paragraph("Alerts on quality follow as they fire. Ctrl-C stops, and deletes the data."),
    ]


def _news(remote: Remote) -> dict[tuple[str, ...], Line]:
    """The page lists every alert; a terminal that scrolls is better off with the main ones."""
    return {
        alert.key: (state(alert.severity), f" {alert.alertname}: {alert.summary}")
        for alert in remote.alerts().alerts
        if alert.stratum == ALL and alert.measure == "quality"
    }
