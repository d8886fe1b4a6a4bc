"""Remakes the README's picture: the status page of a real daemon, fed as `monitor demo` does."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.demo.feed import send
from monitor.demo.traffic import SECONDS_TO_FAULT, SWINGING, Traffic
from monitor.remote import Remote
from tests.support.browser import Tab, chromium
from tests.support.daemon import Daemon

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "status-page.png"
SECONDS_OF_FAULT = 90


def main():
    now = int(time.time())
    traffic = Traffic(now - SECONDS_TO_FAULT - SECONDS_OF_FAULT)
    with TemporaryDirectory() as directory, Daemon(Path(directory)) as daemon:
        with Remote(daemon.url) as remote:
            send(remote, traffic.history() + traffic.live(traffic.started_at, now))
        daemon.stats()
        with chromium() as browser:
            tab = Tab(browser, daemon.url, device_scale_factor=1.5)
            page = tab.open(f"{daemon.url}/?config={SWINGING}")
            charts = page.locator("#scores").bounding_box()
            clip = {"x": 0, "y": 0, "width": 1360, "height": charts["y"] + charts["height"] + 10}
            page.screenshot(path=PICTURE, clip=clip, full_page=True)
            assert not tab.faults, tab.faults
    print(PICTURE)


if __name__ == "__main__":
    main()
