import subprocess
from pathlib import Path

import pytest

from testgen.workspace import Project, copying, history
from testgen.workspace.copying import snapshot_of
from tests.support import write_files

KEY = "-----BEGIN PRIVATE KEY-----"


def git(folder, *words):
    who = ("-c", "user.name=t", "-c", "user.email=t@example.invalid")
    return subprocess.run(
        ["git", *who, *words], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def commit(folder, files):
    git(write_files(folder, files), "add", "-A")
    git(folder, "commit", "-m", next(iter(files)))
    return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture
def copy_of(workspace, tmp_path):
    def make(root=workspace, **options):
        project, copy = Project(root, Path(), **options), tmp_path / "copy"
        snapshot_of(project).copy_to(copy)
        if packed := history.packed_history(project, tmp_path):
            history.add_history(packed, copy)
        return copy

    return make


def files_in(copy):
    return sorted(str(p.relative_to(copy)) for p in copy.rglob("*") if p.is_file() and ".git" not in p.parts)


def test_secrets_stay_out_unless_granted_or_committed_among_the_tests(workspace, copy_of):
    git(workspace, "init")
    commit(workspace, {"tests/tls.key": KEY, "deploy/prod.tfvars": "", "tls.key": KEY, "token.js": ""})
    write_files(workspace, {"kubeconfig": "", ".env": "", ".env.test": "", "tests/mine.key": KEY})
    copy = copy_of(env_files=(workspace / ".env.test",))
    assert files_in(copy) == [".env.test", "tests/tls.key", "token.js"]


def test_excluded_files_stay_out(workspace, copy_of):
    write_files(workspace, dict.fromkeys(["a.py", "data/x", "src/data/y", "src/big.bin"], ""))
    assert files_in(copy_of(exclude=("./data", "*.bin"))) == ["a.py", "src/data/y"]


@pytest.mark.parametrize("with_git", [True, False])
def test_ignored_bulk_is_linked_and_shows_no_secret(workspace, copy_of, monkeypatch, with_git):
    monkeypatch.setattr(copying, "BULK_BYTES", 10_000)
    write_files(workspace, {".gitignore": "data/\nmixed/\n_version.py\n", "kept.csv": "x" * 20_000})
    if with_git:
        git(workspace, "init")
        commit(workspace, {"a.py": ""})
    big = dict.fromkeys(["data/big", "mixed/big"], "x" * 20_000)
    write_files(workspace, {**big, "_version.py": "", "mixed/.env": "", "mixed/small": ""})
    copy = copy_of()
    assert sorted(str(p.relative_to(copy)) for p in copy.rglob("*") if p.is_symlink()) == list(big)
    assert {"_version.py", "kept.csv", "mixed/small"} < set(files_in(copy))
    assert snapshot_of(Project(workspace, Path())).shared == (workspace / "data", workspace / "mixed/big")
    assert not (copy / "mixed/.env").exists()


def test_the_repository_holds_the_bases_history_and_nothing_else(workspace, copy_of):
    git(workspace, "init", "-b", "trunk")
    git(workspace, "remote", "add", "origin", "https://me:hunter2@example.invalid/shop")
    commit(workspace, {"first.py": "1", ".env": "KEY=hunter2"})
    git(workspace, "tag", "-a", "v1", "-m", "v1")
    base = commit(workspace, {"second.py": "2"})
    git(workspace, "switch", "-c", "answer")
    commit(workspace, {"fix.py": "the answer"})
    git(workspace, "tag", "v2")
    git(workspace, "switch", "trunk")
    copy = copy_of(commit=base)
    assert git(copy, "log", "--all", "--format=%s").split() == ["second.py", "first.py"]
    assert git(copy, "describe").startswith("v1-1-g")
    assert git(copy, "status", "--short") == git(copy, "remote") == ""
    everything = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=copy)
    assert b"hunter2" not in everything + (copy / ".git/config").read_bytes()
    assert b"the answer" not in everything


def test_a_long_history_is_cut_short_and_a_package_sees_its_own_files(workspace, copy_of, monkeypatch):
    monkeypatch.setattr(history, "MAX_COMMITS", 2)
    git(workspace, "init")
    for name in ("other.py", "core/a.py", "core/b.py"):
        commit(workspace, {name: name})
    copy = copy_of(workspace / "core")
    assert git(copy, "log", "--format=%s").split() == ["core/b.py", "core/a.py"]
    assert git(copy, "ls-files").split() == ["a.py", "b.py"]
