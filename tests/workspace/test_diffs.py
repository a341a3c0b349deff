import subprocess

import pytest

from testgen.support.errors import InputError
from testgen.workspace.base import take_base
from testgen.workspace.diffs import DoesNotApplyError, from_diff, read_change

LINES = "".join(f"line {n}\n" for n in range(1, 21))
EDIT = "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n-line 1\n+first\n line 2\n"
EDITED = LINES.replace("line 1\n", "first\n").encode()


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def git(folder, *arguments):
    command = ["git", "-c", "user.name=u", "-c", "user.email=u@e.x", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


@pytest.fixture
def repository(workspace):
    write_files(workspace, {"app.py": LINES, "old.py": "x = 1\n", "pkg/moved.py": LINES * 2})
    git(workspace, "init", "-qb", "main")
    git(workspace, "add", "-A")
    git(workspace, "commit", "-qm", "base")
    return workspace


def test_a_diff_a_branch_and_a_worktree_give_the_same_change(repository, tmp_path):
    tree = tmp_path / "tree"
    git(repository, "worktree", "add", "-qb", "fix", str(tree))
    write_files(tree, {"app.py": EDITED, "new/é x.bin": b"\0\xff"})
    git(tree, "rm", "-q", "old.py")
    git(tree, "mv", "pkg/moved.py", "pkg/here.py")
    base = take_base(repository, None)
    uncommitted = read_change(tree, base)
    git(tree, "add", "-A")
    git(tree, "commit", "-qm", "fix")
    (tmp_path / "fix.diff").write_bytes(git(repository, "diff", "--binary", "main", "fix"))

    assert uncommitted.files == {
        "app.py": EDITED,
        "new/é x.bin": b"\0\xff",
        "old.py": None,
        "pkg/moved.py": None,
        "pkg/here.py": LINES.encode() * 2,
    }
    assert read_change("fix", base).files == uncommitted.files
    assert read_change(tmp_path / "fix.diff", base).files == uncommitted.files
    assert git(repository, "status", "--porcelain") == b""


def test_a_branch_is_merged_with_what_the_base_has_uncommitted(repository):
    git(repository, "switch", "-qc", "fix")
    write_files(repository, {"app.py": EDITED})
    git(repository, "commit", "-qam", "fix")
    git(repository, "switch", "-q", "main")
    write_files(repository, {"app.py": LINES + "last\n"})
    assert read_change("fix", take_base(repository, None)).files == {"app.py": EDITED + b"last\n"}
    write_files(repository, {"app.py": LINES.replace("line 1\n", "other\n")})
    with pytest.raises(DoesNotApplyError, match=r"app\.py conflicts"):
        read_change("fix", take_base(repository, None))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_diff_applies_however_it_was_saved_and_without_a_repository(workspace, encoding, ending):
    write_files(workspace, {"app.py": LINES})
    diff = EDIT.replace("\n", ending).encode(encoding)
    assert from_diff("d", diff, take_base(workspace, None)).files == {"app.py": EDITED}


def test_a_file_with_crlf_keeps_it_and_a_diff_needs_no_prefixes(workspace):
    write_files(workspace, {"app.py": LINES.replace("\n", "\r\n").encode()})
    change = from_diff("d", EDIT.replace(" a/", " ").replace(" b/", " ").encode(), take_base(workspace, None))
    assert change.files == {"app.py": EDITED.replace(b"\n", b"\r\n")}


def test_in_a_monorepo_paths_may_start_at_the_top(repository):
    base = take_base(repository / "pkg", None)
    assert list(from_diff("d", EDIT.replace("app.py", "pkg/moved.py").encode(), base).files) == ["moved.py"]


def test_a_diff_that_does_not_apply_names_the_file_and_the_hunk(repository):
    diff = EDIT + "@@ -10,3 +10,3 @@\n line 10\n-no such line\n+x\n line 12\n"
    with pytest.raises(DoesNotApplyError, match=r"w.diff: hunk 2 \(@@ -10,3 \+10,3 @@\) .* to app.py"):
        from_diff("w.diff", diff.encode(), take_base(repository, None))
    with pytest.raises(DoesNotApplyError, match="cannot read it as a diff"):
        from_diff("w.diff", b"Sorry, I could not fix it.\n", take_base(repository, None))


@pytest.mark.parametrize("path", ["b/../out.py", "/no/such/out.py", "b/.git/config", "b/link/out.py"])
def test_a_diff_that_reaches_outside_is_refused(repository, tmp_path, path):
    (repository / "link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="outside the project") as caught:
        from_diff(
            "d", f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n".encode(), take_base(repository, None)
        )
    assert not isinstance(caught.value, DoesNotApplyError)
