import os
import sys
from pathlib import Path

import pytest

from testgen.support.errors import InputError
from testgen.support.events import ignore
from testgen.workflow.planning import phases
from testgen.workflow.planning.start import start_for_source, start_since
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.testing import find_frameworks
from testgen.workspace import Project
from tests.support import write_files
from tests.support.workflow import commit, git, read, session


def gather(root, since=None):
    sessions = Sessions(root)
    made = start_since(sessions, since) if since else start_for_source(sessions, "WFS-x")
    return phases.gather(sessions, made, Project(sessions.root, Path(sys.executable)), ignore)


def changed(context):
    return {file.path: (file.status, file.lines) for file in context.changed_files}


def test_changes_since_the_source_began_include_uncommitted_and_untracked_ones(workspace):
    commit(
        workspace,
        {"old.py": "", "a b.py": "1\n2\n3\n4\n", "gone.py": "", "pytest.ini": "", ".gitignore": "*.log"},
    )
    commit(workspace, {"新.py": "x = 1\n"}, date="2024-03-01T12:00:00Z")
    write_files(workspace, {"a b.py": "1\n22\n3\n4\n5\n6\n", "tests/test_a.py": "", "run.log": ""})
    (workspace / "gone.py").unlink()
    write_files(session(workspace), {"IMPL_PLAN.md": "The plan"})
    context = gather(workspace)
    assert changed(context) == {
        "a b.py": ("modified", [(2, 2), (5, 6)]),
        "新.py": ("added", None),
        "gone.py": ("deleted", None),
        "tests/test_a.py": ("added", None),
    }
    assert (context.plan, context.summaries[0].content, context.tasks[0].id) == (
        "The plan",
        "Done.",
        "IMPL-001",
    )
    assert (context.test_files, context.test_configuration, context.test_framework) == (
        ["tests/test_a.py"],
        ["pytest.ini"],
        "pytest",
    )


@pytest.mark.parametrize(
    "created", ["2024-03-01", "2024-03-01T00:00:00Z", "2024-03-01T08:00:00.1234567Z", None]
)
def test_every_kind_of_date_finds_the_same_work(workspace, created):
    commit(workspace, {"old.py": ""})
    commit(workspace, {"new.py": ""}, date="2024-03-01T12:00:00Z")
    os.utime(session(workspace, created_at=created) / "workflow-session.json", (0, 1709280000))
    assert list(changed(gather(workspace))) == ["new.py"]


def test_a_project_below_the_repository_sees_only_its_own_files(workspace):
    commit(workspace, {"app/a.py": "1\n", "other.py": "1\n"})
    write_files(workspace, {"app/a.py": "2\n", "other.py": "2\n"})
    assert changed(gather(workspace / "app", since="HEAD")) == {"a.py": ("modified", [(1, 1)])}


def test_without_git_the_summaries_name_the_files(workspace):
    write_files(workspace, {"src/a.py": "", "src/b.py": ""})
    session(workspace, summaries={"IMPL-001": "修改了 `src\\a.py` and ../../etc/x.py"})
    assert changed(gather(workspace)) == {"src/a.py": ("named", None)}


def test_neither_summaries_nor_history_is_an_error(workspace):
    session(workspace, summaries={})
    with pytest.raises(
        InputError, match=r"Phase 2 \(context\): WFS-x: it has neither summaries nor git history"
    ):
        gather(workspace)


def test_a_link_that_leads_nowhere_cannot_be_gathered(workspace):
    session(workspace, "WFS-test-y", source_session_id="../..")
    with pytest.raises(InputError, match=r"Phase 2 .* not a session id"):
        phases.gather(
            Sessions(workspace),
            Sessions(workspace).open("test-y"),
            Project(workspace, Path(sys.executable)),
            ignore,
        )


def test_other_keys_of_the_package_survive_and_a_newer_one_is_refused(workspace):
    session(workspace)
    package = write_files(
        workspace / ".workflow/WFS-test-x", {".process/context-package.json": '{"assets": [1]}'}
    )
    session(workspace, "WFS-test-x", tasks={}, source_session_id="WFS-x")
    gather(workspace)
    assert read(package / ".process/context-package.json")["assets"] == [1]
    write_files(package, {".process/context-package.json": '{"format": 99}'})
    with pytest.raises(InputError, match="newer TestGen"):
        gather(workspace)
    assert read(package / ".process/context-package.json") == {"format": 99}


@pytest.mark.parametrize("since", ["main", "main..HEAD", "main...work"])
def test_since_a_branch_means_since_the_work_left_it(workspace, since):
    commit(workspace, {"a.py": ""})
    git(workspace, "branch", "work")
    commit(workspace, {"theirs.py": ""})
    git(workspace, "checkout", "-q", "work")
    assert list(changed(gather(commit(workspace, {"mine.py": ""}), since))) == ["mine.py"]


@pytest.mark.parametrize("since", ["--output=written", "HEAD..--output=written", "-p", "nowhere", "a\0b"])
def test_since_cannot_be_an_option(workspace, since):
    commit(workspace, {"a.py": ""})
    with pytest.raises(InputError, match="no such commit"):
        gather(workspace, since)
    assert sorted(path.name for path in workspace.iterdir()) == [".git", "a.py"]


def test_the_repository_cannot_make_git_start_a_program(workspace, tmp_path):
    commit(
        workspace, {"a.py": "1\n", "b.py": "1\n", ".gitattributes": "a.py filter=f diff=d\nb.py filter=g\n"}
    )
    hook = (
        write_files(tmp_path, {"post-index-change": f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n"})
        / "post-index-change"
    )
    hook.chmod(0o755)
    for key in (
        "core.fsmonitor",
        "diff.external",
        "diff.d.textconv",
        "diff.d.command",
        "filter.f.clean",
        "filter.g.process",
    ):
        git(workspace, "config", key, str(hook))
    git(workspace, "config", "filter.f.required", "true")
    git(workspace, "config", "core.hooksPath", str(tmp_path))
    write_files(workspace, {"a.py": "2\n", "b.py": "1\n"})
    assert changed(gather(workspace, "HEAD")) == {"a.py": ("modified", [(1, 1)])}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": ""}, [("pytest", ".")]),
        ({"a.py": "", "tests/testa.py": "from unittest import TestCase"}, [("unittest", ".")]),
        ({"a.py": "", "manage.py": "import django"}, [("django", ".")]),
        ({"a.py": "", "test_a.py": "from unittest import mock\ndef test_a(): ..."}, [("pytest", ".")]),
        ({"a.ts": "", "package.json": '{"devDependencies": {"vitest": "1"}}'}, [("vitest", ".")]),
        ({"web/a.js": "", "web/package.json": '{"scripts": {"test": "jest"}}'}, [("jest", "web")]),
        ({"a.js": "", "test/a.js": "require('node:test')", "package.json": "{oops"}, [("node:test", ".")]),
        ({"a.go": "", "a_test.go": ""}, []),
        ({"api/a.go": "", "api/go.mod": "", "Cargo.toml": "", "test_a.py": ""}, [("go", "api")]),
    ],
)
def test_the_framework_is_told_from_the_files(workspace, files, expected):
    found = find_frameworks(
        Project(write_files(workspace, files), Path(sys.executable)), list(files), list(files)[:1]
    )
    assert [(framework.name, framework.folder) for framework in found] == expected
