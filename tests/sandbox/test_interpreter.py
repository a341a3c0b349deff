import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from testgen.sandbox import Command, interpreter_paths, open_sandbox
from tests.support import write_files


@pytest.fixture
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    write_files(folder, {".local/lib/python3.12/site-packages/a.py": "", ".local/share/keys": ""})
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setattr(site, "USER_BASE", str(folder / ".local"))
    return folder


def install(prefix):
    return write_files(prefix, {"bin/python3": "", "lib/python3.12/os.py": ""}) / "bin/python3"


def make_venv(folder, base, system_packages=False):
    config = f"home = {base.parent}\ninclude-system-site-packages = {system_packages}\n"
    write_files(folder, {"pyvenv.cfg": config, "bin/activate": ""})
    (folder / "bin/python").symlink_to(base)
    return folder / "bin/python"


def test_a_venv_brings_its_base_and_nothing_else(home):
    python = make_venv(home / "venv", install(home / ".pyenv/versions/3.12"))
    assert set(interpreter_paths(python)) == {home / "venv", home / ".pyenv/versions/3.12"}


def test_a_copied_interpreter_is_traced_through_its_settings(home):
    python = make_venv(home / "venv", install(home / "base"))
    python.unlink()
    python.touch()
    assert set(interpreter_paths(python)) == {home / "venv", home / "base"}


def test_a_link_in_a_personal_folder_does_not_bring_that_folder(home):
    link = home / ".local/bin/python3"
    link.parent.mkdir()
    link.symlink_to(install(home / "uv/cpython"))
    assert set(interpreter_paths(make_venv(home / "venv", link))) == {
        home / "venv",
        link,
        home / "uv/cpython",
    }


def test_user_packages_come_only_where_python_would_use_them(home):
    conda = install(home / "conda/envs/work")
    packages = home / ".local/lib/python3.12/site-packages"
    assert set(interpreter_paths(conda)) == {home / "conda/envs/work", packages}
    assert packages in interpreter_paths(make_venv(home / "open", conda, system_packages=True))


@pytest.mark.parametrize("prefix", [".", ".local"])
def test_an_install_straight_into_a_personal_folder_brings_only_its_own_parts(home, prefix):
    paths = interpreter_paths(install(home / prefix))
    assert home / prefix / "lib" in paths
    assert not any((home / ".local/share/keys").is_relative_to(path) for path in paths)


def test_settings_cannot_name_an_arbitrary_folder(home):
    write_files(home, {".ssh/id": "", "venv/pyvenv.cfg": f"home = {home}/.ssh/bin", "venv/bin/python": ""})
    assert interpreter_paths(home / "venv/bin/python") == (home / "venv",)


def test_missing_and_looping_interpreters_need_nothing(home):
    (home / "loop").symlink_to("loop")
    assert interpreter_paths(home / "loop") == interpreter_paths(home / "bin/gone") == ()


def test_a_real_venv_runs_behind_a_link(sandbox, scratch, tmp_path):
    venv.create(tmp_path / "my venv", symlinks=True)
    (tmp_path / "alias").symlink_to("my venv")
    python = tmp_path / "alias/bin/python"
    argv = [str(python), "-c", "import sys, sqlite3; print(sys.prefix)"]
    done = sandbox.run(Command(argv, scratch, readable=interpreter_paths(python)))
    assert done.stdout == subprocess.check_output(argv, text=True)


def test_user_packages_are_found_although_home_has_moved(home, scratch):
    packages = home / ".local/lib/python3.12/site-packages"
    argv = [sys.executable, "-c", "import site; print(site.getuserbase())"]
    done = open_sandbox("none").run(Command(argv, scratch, readable=[packages]))
    assert Path(done.stdout.strip()) == home / ".local"
