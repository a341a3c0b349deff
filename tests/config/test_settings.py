import pytest

from testgen.support.config import load_settings
from testgen.support.errors import InputError


def test_a_flag_beats_a_variable_which_beats_the_project_file(workspace, monkeypatch):
    assert load_settings(workspace).solution is None
    (workspace / "pyproject.toml").write_text('[tool.testgen]\nsolution = "project.py"\ntest-timeout = 2\n')
    assert (load_settings(workspace).solution, load_settings(workspace).test_timeout) == ("project.py", 2.0)
    monkeypatch.setenv("TESTGEN_SOLUTION", "variable.py")
    assert load_settings(workspace).solution == "variable.py"
    assert load_settings(workspace, solution="flag.py").solution == "flag.py"


@pytest.mark.parametrize(
    "line", ['base_url = "http://127.0.0.1:1"', 'sandbox = "none"', 'python = "./x"', 'model = "cli:claude"']
)
def test_a_project_file_cannot_choose_an_endpoint_a_program_or_the_sandbox(workspace, line):
    (workspace / "pyproject.toml").write_text(f"[tool.testgen]\n{line}\n")
    with pytest.raises(InputError, match="a project file cannot set"):
        load_settings(workspace)


@pytest.mark.parametrize(
    ("line", "message"),
    [("soluton = 'a'", "Did you mean solution"), ("token_budget = -1", "above zero"), ("=", "TOML")],
)
def test_a_bad_setting_says_how_to_mend_it(workspace, line, message):
    (workspace / "pyproject.toml").write_text(f"[tool.testgen]\n{line}\n")
    with pytest.raises(InputError, match=message):
        load_settings(workspace)
