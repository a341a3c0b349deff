import base64
import hashlib
import sys
from pathlib import Path

import pytest

from testgen.support.errors import InputError
from testgen.workspace.interpreter import find_python
from tests.support import write_files


def environment(folder, marker="pyvenv.cfg"):
    write_files(folder, {marker: "", "bin/python": ""})
    (folder / "bin/python").chmod(0o755)
    return folder / "bin/python"


def test_an_activated_environment_comes_first_unless_it_is_testgens_or_condas_base(
    workspace, tmp_path, monkeypatch
):
    own, active = environment(workspace / ".venv"), environment(tmp_path / "conda", "conda-meta/history")
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert find_python(workspace) == active
    (tmp_path / "conda/condabin").mkdir()
    assert find_python(workspace) == own
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert find_python(workspace) == own
    assert find_python(tmp_path / "conda/bin") == Path(sys.executable)


def test_a_monorepo_has_its_environment_at_the_top_or_in_a_package(tmp_path):
    write_files(tmp_path, {"a/.git/HEAD": "", "a/packages/core/x.py": "", "c/.git/HEAD": ""})
    top, inner = environment(tmp_path / "a/.venv"), environment(tmp_path / "b/packages/core/.venv")
    environment(tmp_path / ".venv")
    assert find_python(tmp_path / "a/packages/core") == top
    assert find_python(tmp_path / "b") == inner
    assert find_python(tmp_path / "c") == Path(sys.executable)


def test_poetrys_environment_is_the_one_in_use(workspace, tmp_path, monkeypatch):
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(workspace.resolve())).digest()).decode()[:8]
    monkeypatch.setenv("POETRY_VIRTUALENVS_PATH", str(tmp_path / "envs"))
    write_files(
        tmp_path, {"workspace/pyproject.toml": "", "envs/envs.toml": f'[shop-{mark}]\nminor = "3.10"'}
    )
    in_use, _ = (environment(tmp_path / f"envs/shop-{mark}-py{version}") for version in ("3.10", "3.12"))
    assert find_python(workspace) == in_use


def test_conda_and_pipenv_keep_theirs_in_the_home_folder(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    conda = environment(tmp_path / "forge/envs/shop", "conda-meta/history")
    write_files(
        tmp_path,
        {".conda/environments.txt": str(conda.parents[1]), "workspace/environment.yml": "name: shop"},
    )
    assert find_python(workspace) == conda
    pipenv = environment(tmp_path / ".local/share/virtualenvs/workspace-x")
    write_files(pipenv.parents[1], {".project": str(workspace.resolve())})
    write_files(workspace, {"Pipfile": ""})
    assert find_python(workspace) == pipenv


def test_a_broken_environment_is_an_error_and_not_replaced_by_testgens(workspace):
    environment(workspace / ".venv").unlink()
    with pytest.raises(InputError, match="has no working python"):
        find_python(workspace)
