import pytest

from monitor.errors import UserError
from monitor.files import upload as uploading
from monitor.files.options import ReadOptions
from monitor.files.read import read_events
from monitor.remote import Remote
from monitor.settings.schema import Settings


def test_an_upload_outlasts_a_restart_and_says_how_far_it_got_if_none_comes(
    daemon, tmp_path, monkeypatch
):
    monkeypatch.setattr(uploading, "_EVENTS_PER_REQUEST", 10)
    (tmp_path / "a.csv").write_text("quality\n" + "4\n" * 20)
    policy = Settings().policy()
    batch = read_events([tmp_path / "a.csv"], ReadOptions(), policy).batch

    with Remote(daemon.url, sleep=lambda _: daemon.start()) as remote:
        receipt = uploading.upload(batch, policy, remote, lambda _: daemon.kill())
        assert (receipt.accepted, receipt.duplicates) == (20, 0)
    assert daemon.start().figures("a")["tickets"] == 20
    with (
        Remote(daemon.url, sleep=lambda _: None) as remote,
        pytest.raises(UserError, match="10 of 20 events had been sent"),
    ):
        uploading.upload(batch, policy, remote, lambda _: daemon.kill())
