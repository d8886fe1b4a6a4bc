import pytest

from monitor.errors import UserError
from monitor.policy import Limits
from monitor.settings.load import load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text="", **environment):
        (tmp_path / "monitor.toml").write_text(text, encoding="utf-8")
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return load


def test_the_defaults_are_the_stated_gates(load):
    settings = load()
    assert (settings.listen, settings.retention) == ("127.0.0.1:8470", 35 * 86400)
    assert settings.policy().gates == {
        "quality": Limits(mean=4.0, sigma=0.25, edge=3.5),
        "routing": Limits(mean=0.8, sigma=0.05, edge=0.7),
        "failure": Limits(mean=0.05),
    }


def test_setting_one_key_leaves_its_siblings(load):
    policy = load(
        "[gates.quality]\nmax_sigma = 0.3\nmin_floor = 3\n[measures.quality]\nmax = 10",
        MONITOR_GATES__QUALITY__MAX_SIGMA="0.4",
    ).policy()
    assert policy.gates["quality"] == Limits(mean=4.0, sigma=0.4, edge=3)
    assert policy.gates["routing"].mean == 0.8
    assert (policy.measures["quality"].low, policy.measures["quality"].high) == (1, 10)


def test_false_drops_a_default(load):
    policy = load(
        "measures.routing = false\nwindows.30m = false\ngates.quality.min_floor = false\n"
        "windows.7d.period = '6h'",
        MONITOR_GATES__FAILURE="false",
    ).policy()
    assert policy.gates == {"quality": Limits(mean=4.0, sigma=0.25)}
    assert [(w.name, w.periods) for w in policy.windows.values()] == [
        ("24h", 24),
        ("7d", 28),
        ("30d", 30),
    ]


def test_for_each_limit_the_last_matching_override_wins(load):
    policy = load("""
        [[overrides]]
        config = "prompt-*"
        gates.quality = {min_mean = 3.8, max_sigma = 0.3}
        [[overrides]]
        stratum = "sec*"
        gates.quality.min_mean = 4.5
    """).policy()
    assert policy.limits("prompt-a", "security", "quality") == Limits(mean=4.5, sigma=0.3, edge=3.5)
    assert policy.limits("prompt-a", "_all", "quality").mean == 3.8
    assert policy.limits("other", "billing", "quality").mean == 4.0
    assert policy.is_important("other", "security")
    assert not policy.is_important("prompt-a", "billing")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lisen = 'x'", "lisen: unknown key"),
        ("_env_file = 'x'", "_env_file: unknown key"),
        ("gates.quality.max_sigm = 1", "gates.quality.max_sigm: unknown key"),
        ("gates.qualty.max_sigma = 1", "gates.qualty: no measure has this name"),
        ("gates.quality.max_sigma = -1", "gates.quality.max_sigma:"),
        ("gates.quality.max_sigma = nan", "gates.quality.max_sigma:"),
        ("gates.quality.min_mean = true", "gates.quality.min_mean: must be a number"),
        ("gates.quality.max_mean = 4", "gates.quality.max_mean: does not apply"),
        ("gates.routing.min_mean = 80", "gates.routing.min_mean: 80 is outside"),
        ("measures.quality = {min = 0, max = 1}", "gates.quality.min_floor: 3.5 is outside"),
        ("measures.quality.min = 7", "measures.quality: min must be under max"),
        ("measures.status = {}", "measures.status:"),
        ("[[overrides]]\ngates.x.min_mean = 1", "overrides.0.gates.x: no measure"),
        ("windows.fast.period = '1m'", "windows.fast: a window is named for its length"),
        ("windows.1h.period = '7m'", "windows.1h.period: must divide"),
        ("retention = 35", "retention: '35' is not a duration"),
        ("retention = '7d'", "retention: must cover the longest window and settle, 30d"),
        ("verdict.window = '1h'", "verdict.window:"),
        ("verdict.measures = ['x']", "verdict.measures:"),
        ("listen = 'localhost'", "listen: must be a host and port"),
        ("limits.body = '1GiB'", "limits: in_flight must be at least body"),
        ("listen = ", "monitor.toml is not TOML"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_key(load, text, message):
    with pytest.raises(UserError) as raised:
        load(text)
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("variable", "message"),
    [("MONITOR_LISEN", "MONITOR_LISEN"), ("MONITOR_GATES__QUALITY__SIGMA", "gates.quality.sigma")],
)
def test_an_unknown_variable_is_a_mistake_too(load, variable, message):
    with pytest.raises(UserError, match=f"{message}: unknown key"):
        load(**{variable: "1"})


def test_variables_that_kubernetes_adds_are_not_mistakes(load):
    settings = load(MONITOR_SERVICE_HOST="x", MONITOR_PORT="tcp://x:1", MONITOR_PORT_1_TCP_PORT="1")
    assert settings.port == 8470


def test_a_file_saved_with_a_byte_order_mark_reads_like_a_clean_one(load):
    assert load("\ufeffretention = '40d'\r\n").retention == 40 * 86400


def test_tokens_do_not_show_in_settings_or_mistakes(load):
    settings = load(MONITOR_AUTH__READ_TOKENS="hush-1, hush-2")
    assert [t.get_secret_value() for t in settings.auth.read_tokens] == ["hush-1", "hush-2"]
    assert "hush" not in repr(settings)
    with pytest.raises(UserError) as raised:
        load("auth.admin_tokens = [['hush']]")
    assert "hush" not in str(raised.value)
