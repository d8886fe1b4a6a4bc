import re

from monitor.settings.load import load_settings
from monitor.settings.schema import Settings
from tests.deploy.shipped import DEPLOY

EXAMPLE = DEPLOY / "monitor.toml"


def test_what_the_example_sets_is_the_default():
    assert load_settings(EXAMPLE).model_dump() == Settings().model_dump()


def test_what_it_comments_out_is_valid(tmp_path):
    path = tmp_path / "monitor.toml"
    path.write_text(re.sub(r"(?m)^# (?=\[+[a-z.]+\]+$|[\w.]+ = )", "", EXAMPLE.read_text()))
    settings = load_settings(path)
    assert settings.policy().limits("a", "security", "routing").mean == 0.95
    assert settings.policy().limits("a", "_all", "latency").p95 == 3000
    assert settings.notify.alertmanagers and settings.auth.read_tokens_file
