import pytest

from testgen.support.config import load_settings
from testgen.support.errors import InputError
from testgen.workspace.environment import find_project


def project(workspace, **flags):
    return find_project(workspace, load_settings(workspace, **flags))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_variables_come_from_files_then_flags(workspace, monkeypatch, encoding):
    monkeypatch.setenv("SHOWN", "from the shell")
    monkeypatch.setenv("UNGRANTED", "private")
    lines = ["export HOST=db # ours", 'URL="pg://${HOST}/${UNGRANTED}"', "UNGRANTED", "MODE=file", "CAFE='é'"]
    (workspace / ".env").write_text("\r\n".join(lines), encoding=encoding)
    found = project(workspace, env_file=[".env"], env=["SHOWN", "MODE=a=b"]).variables
    assert found == {"HOST": "db", "URL": "pg://db/", "MODE": "a=b", "CAFE": "é", "SHOWN": "from the shell"}


def test_a_variable_can_hold_several_grants(workspace, monkeypatch):
    monkeypatch.setenv("TESTGEN_SERVICE", "6379, 5432")
    monkeypatch.setenv("TESTGEN_ENV", "A=1,B='2, 3'")
    found = project(workspace)
    assert (found.services, found.variables) == ((5432, 6379), {"A": "1", "B": "2, 3"})


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"env": ["NOT_SET_ANYWHERE"]}, "NOT_SET_ANYWHERE: this variable is not set"),
        ({"env": ["my key=hunter2"]}, "Write NAME or NAME=VALUE"),
        ({"env_file": ["broken.env"]}, "line 3 is not NAME=VALUE"),
        ({"service": ["db.example:5432"]}, "For another machine, use --network"),
        ({"service": [70000]}, "a TCP port of this machine"),
    ],
)
def test_a_bad_grant_is_explained_without_showing_a_value(workspace, flags, said):
    (workspace / "broken.env").write_text("A=1\n\nKEY='hunter2\n")
    with pytest.raises(InputError, match=said) as raised:
        project(workspace, **flags)
    assert "hunter2" not in str(raised.value)
