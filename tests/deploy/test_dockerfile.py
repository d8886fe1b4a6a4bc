import pytest

from monitor.errors import UserError
from monitor.server.access import Access
from monitor.settings.load import load_settings
from tests.deploy.image import stages

IMAGE = dict(stages()[-1])


def test_the_image_runs_as_a_numbered_user_other_than_root():
    assert all(int(number) > 0 for number in IMAGE["USER"].split(":"))


def test_the_images_settings_keep_data_on_the_volume_and_demand_tokens(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for pair in IMAGE["ENV"].split():
        monkeypatch.setenv(*pair.split("="))
    settings = load_settings()
    assert settings.data_dir.is_relative_to(IMAGE["VOLUME"])
    assert settings.port == int(IMAGE["EXPOSE"])
    with pytest.raises(UserError, match="beyond loopback"):
        Access(settings)
