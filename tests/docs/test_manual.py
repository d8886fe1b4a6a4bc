import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from monitor.events.validate import known_fields
from monitor.settings.schema import Settings
from tests.docs import reference
from tests.docs.reference import ROOT
from tests.support.needs import program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def shell(script, daemon):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-ec", script.replace("http://127.0.0.1:8470", daemon.url)],
        cwd=daemon.directory,
        env=os.environ | {"PATH": path, "MONITOR_URL": daemon.url},
        capture_output=True,
        text=True,
    )


def test_the_references_are_what_the_code_says():
    stale = [page.name for page, text in reference.pages().items() if page.read_text() != text]
    assert not stale, "run `make reference`"


def test_every_event_field_is_documented():
    text = (ROOT / "docs/events.md").read_text()
    assert not [name for name in known_fields(Settings().policy()) if f"`{name}`" not in text]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    text = (ROOT / "README.md").read_text()
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text]


def test_every_settings_example_is_valid():
    examples = [block for page in PAGES for block in blocks(page, "toml")]
    assert len(examples) > 5
    for example in examples:
        Settings(**tomllib.loads(example))


@pytest.mark.parametrize("page", ["README.md", "docs/events.md"])
def test_the_curl_example_is_accepted(daemon, page):
    program("curl")
    (example,) = [block for block in blocks(page, "sh") if "curl" in block]
    ended = shell(example, daemon)
    assert '"accepted":1' in ended.stdout, ended.stderr
    assert daemon.stats()["verdicts"] == {"prompt-a": "undecided"}


def test_the_backup_and_restore_steps_work(daemon):
    back_up, restore = [b for b in blocks("docs/guarantees.md", "sh") if "monitor-backup.db" in b]
    daemon.post({"ticket_id": 1, "config": "a", "quality": 4})
    assert shell(back_up, daemon).returncode == 0
    daemon.stop()
    assert shell(restore, daemon).returncode == 0
    shutil.rmtree(daemon.directory / "monitor-data.old")
    assert daemon.start().figures("a")["mean"] == 4
