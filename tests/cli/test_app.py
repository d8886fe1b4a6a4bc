from tests.support.daemon import run_monitor


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(tmp_path):
    scores = tmp_path / "scores.csv"
    scores.write_text("config,quality\ncafé,4\n", encoding="utf-8")
    ended = run_monitor("check", scores, env={"PYTHONIOENCODING": "ascii"})
    assert (ended.returncode, ended.stderr) == (3, "")
    assert r"caf\xe9" in ended.stdout
