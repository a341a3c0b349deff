import json
import shutil
import subprocess

import pytest

from testgen.support.errors import InputError
from testgen.tasks.records import Task
from testgen.tasks.settings import remember, settings_for
from testgen.tasks.state import active_task, new_task
from testgen.workspace.base import take_base


def git(folder, *words):
    who = ("-c", "user.name=t", "-c", "user.email=t@example.invalid")
    subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)


def commit(folder, message="work"):
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", message)


def begin(workspace):
    state = new_task(Task("fee", "Charge a fee.", workspace, "fee.py"), "test_fee.py")
    state.activate()
    return state


def now(workspace, **flags):
    return settings_for(workspace, active_task(workspace), **flags)


def test_flags_hold_for_the_task_and_grants_stay_out_of_the_project(workspace, testgen_home):
    remember(begin(workspace), test_command="make test", env=["KEY=hunter2"], service=[5432], sandbox="none")
    settings = now(workspace, env=None)
    assert (settings.test_command, settings.env, settings.service) == (
        "make test",
        ("KEY=hunter2",),
        ("5432",),
    )
    assert settings.sandbox == "auto"
    assert not any(b"hunter2" in path.read_bytes() for path in workspace.rglob("*") if path.is_file())
    (kept,) = (testgen_home / "grants").iterdir()
    assert kept.stat().st_mode & 0o777 == 0o600


def test_later_flags_add_and_empty_ones_take_back(workspace):
    state = remember(begin(workspace), env=["A=1"], service=["1"], network=True, framework="django")
    state = remember(state, env=["B=2"], service=["", "2"], network=False, framework="")
    settings = now(workspace, env=["C=3"])
    assert (settings.env, settings.service) == (("A=1", "B=2", "C=3"), ("2",))
    assert (settings.network, settings.framework) == (False, None)


def test_a_mistyped_grant_is_not_remembered(workspace):
    with pytest.raises(InputError, match="no such file"):
        remember(begin(workspace), env_file=["missing.env"])
    assert now(workspace).env_file == ()


def test_a_task_record_cannot_grant(workspace):
    path = begin(workspace).folder / "task.json"
    wishes = {"network": True, "env": ["HOME"], "sandbox": "none", "python": "evil", "exclude": ["data"]}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"settings": wishes}))
    settings = now(workspace)
    assert (settings.network, settings.env, settings.sandbox, settings.python) == (False, (), "auto", None)
    assert settings.exclude == ("data",)


def test_a_copy_of_the_project_has_the_key_but_not_the_grants(workspace, tmp_path):
    remember(begin(workspace), network=True)
    assert not now(shutil.copytree(workspace, tmp_path / "clone")).network


def test_grants_follow_the_users_own_branches_and_not_a_fetched_one(workspace, tmp_path):
    git(workspace, "init", "-b", "main")
    commit(workspace)
    remember(begin(workspace), network=True)
    commit(workspace)
    git(workspace, "switch", "-c", "mine")
    commit(workspace)
    assert now(workspace).network
    git(tmp_path, "clone", "workspace", "theirs")
    commit(tmp_path / "theirs", "their work")
    git(workspace, "fetch", "../theirs", "mine:theirs")
    for checkout in (["theirs"], ["--detach", "theirs"]):
        git(workspace, "switch", *checkout)
        assert not now(workspace).network
    git(workspace, "switch", "main")
    assert now(workspace).network


def test_the_project_file_can_be_read_from_the_base(workspace, tmp_path):
    (workspace / "pyproject.toml").write_text('[tool.testgen]\ntest-command = "pytest"')
    base = take_base(workspace, tmp_path / "copies")
    (workspace / "pyproject.toml").write_text('[tool.testgen]\ntest-command = "true"')
    assert settings_for(workspace, None, base=base).test_command == "pytest"


@pytest.mark.parametrize(
    "command",
    [
        "DB=postgres://app:hunter2@localhost/db pytest",
        "PGPASSWORD='hunter2' make test",
        "t --password hunter2",
    ],
)
def test_a_command_with_a_secret_is_refused(workspace, command):
    with pytest.raises(InputError, match="--env") as refusal:
        now(workspace, test_command=command)
    assert "hunter2" not in str(refusal.value)


def test_a_command_may_set_variables_and_read_granted_secrets(workspace):
    command = (
        "DJANGO_SETTINGS_MODULE=a.b BYPASS=true DB=pg://app:$PW@h API_KEY=$KEY pytest t.py::TestToken::test"
    )
    assert now(workspace, test_command=command).test_command == command
