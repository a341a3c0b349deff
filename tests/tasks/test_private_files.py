"""An agent's commands run where TESTGEN_HOME is closed, and its hooks and its user where it is open."""

import errno
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from testgen.hook.task import find_task
from testgen.support.config import home
from testgen.support.config.data_folder import is_closed, user_home
from testgen.support.errors import InputError
from testgen.tasks.settings import remember, settings_for
from tests.support.hooks import before, begin, refusal
from tests.support.workflow import commit, git


@contextmanager
def in_sandbox():
    """Root may write anywhere, so the refusal is played. `test_real_agents.py` has the real one."""
    real, closed = tempfile.TemporaryFile, user_home()

    def refusing(*arguments, **options):
        if Path(options.get("dir") or "/") == closed:
            raise OSError(errno.EROFS, "Read-only file system")
        return real(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tempfile, "TemporaryFile", refusing)
        is_closed.cache_clear()
        try:
            yield
        finally:
            is_closed.cache_clear()


def test_commands_and_hooks_agree_on_a_folder_that_git_and_the_agent_do_not_see(workspace, testgen_home):
    commit(workspace, {"a.py": ""})
    with in_sandbox():
        state = begin(workspace)
        inside = state.private
    assert inside == state.private == Path(find_task([str(workspace)]).private)
    assert (inside / "base.json").exists()
    assert not list(testgen_home.iterdir())
    assert "private" not in git(workspace, "status", "--porcelain", "-uall")
    assert "off limits" in refusal(before("Read", file_path=str(inside / "base.json")))


def test_a_task_that_the_user_began_keeps_its_files(workspace):
    state = begin(workspace)
    (state.private / "witness.py").write_text("kept")
    assert not state.private.is_relative_to(workspace)
    with in_sandbox():
        assert (state.private / "witness.py").read_text() == "kept"
    assert state.private.is_relative_to(workspace)


@pytest.mark.parametrize("how", ["tracked by git", "a link"])
def test_a_clone_cannot_bring_private_files(workspace, tmp_path, how):
    state = begin(workspace)
    if how == "a link":
        (tmp_path / "planted" / state.key).mkdir(parents=True)
        (workspace / ".testgen/private").symlink_to(tmp_path / "planted")
    else:
        commit(workspace, {f".testgen/private/{state.key}/base.json": "{}"})
    with pytest.raises(InputError, match=how):
        state.stored_base("base.json")


def test_a_grant_that_the_agent_could_have_written_opens_nothing_outside(workspace):
    state = remember(begin(workspace), env=["MINE=1"])
    with in_sandbox():
        remember(state, env=["MODE=test"])
    assert set(settings_for(workspace, state).env) == {"MINE=1", "MODE=test"}
    with in_sandbox():
        remember(state, env=["PATH"], network=True)
        assert set(settings_for(workspace, state).env) == {"MINE=1", "MODE=test", "PATH"}
    with pytest.raises(InputError, match="--env PATH, --network inside an agent's sandbox"):
        settings_for(workspace, state)
    remember(state, env=["PATH"], network=False)
    outside = settings_for(workspace, state)
    assert (set(outside.env), outside.network) == ({"MINE=1", "MODE=test", "PATH"}, False)


def test_caches_go_to_the_temporary_folder_where_the_default_is_closed(tmp_path, monkeypatch):
    monkeypatch.delenv("TESTGEN_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "testgen").mkdir()
    with in_sandbox():
        assert (home().parent, home() == user_home(), home().is_dir()) == (tmp_path, False, True)
    assert home() == tmp_path / "testgen"
