"""Small projects to lock and judge."""

import os
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

from testgen import api
from testgen.guard.appeals.appealing import appeal as make_appeal
from testgen.guard.lock.locking import lock_task
from testgen.guard.tasks.lifecycle import task_to_lock
from testgen.guard.tasks.on_branch import tasks_to_verify
from testgen.guard.verdict.verify import verify_tasks
from testgen.support.config import Settings
from testgen.tasks.state import require_task
from tests.support import require_program

SETTINGS = Settings()


@dataclass
class Site:
    root: Path

    def write(self, files):
        """None deletes a file."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(textwrap.dedent(text))
        return self

    def read(self, name):
        return (self.root / name).read_text()

    def edit(self, name, old, new):
        assert old in self.read(name)
        return self.write({name: self.read(name).replace(old, new)})

    @property
    def state(self):
        return require_task(self.root)

    def vet(self, description, witnesses, draft="", name="task", **options):
        materials = Site(self.root.parent / f"materials-{name}")
        materials.write({f"{name}.md": description, "draft.py": draft})
        materials.write({f"witnesses/w{number}.py": source for number, source in enumerate(witnesses)})
        task, tests, folder = (materials.root / file for file in (f"{name}.md", "draft.py", "witnesses"))
        return api.vet(task, tests, witnesses=folder, workspace=self.root, **options)

    def lock(self, tests=None, solution=None, **options):
        state = task_to_lock(self.root, Settings(solution=solution), tests)
        return lock_task(state, SETTINGS, **options)

    def verify(self):
        return verify_tasks(tasks_to_verify(self.root))

    def appeal(self, test, reason="the test is wrong"):
        (appeal,) = make_appeal(self.state, test, reason, SETTINGS)
        return appeal

    def git(self, *arguments):
        require_program("git")
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *identity, *map(str, arguments)]
        subprocess.run(command, cwd=self.root, env=environment, check=True, capture_output=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "change")


def prepared(prepare):
    """A fixture that gives each test its own copy of a site, and of its user folder, made only once."""
    made = []

    @pytest.fixture
    def fixture(tmp_path, tmp_path_factory, testgen_home):
        if not made:
            folder = tmp_path_factory.mktemp("prepared")
            (folder / "site").mkdir()
            prepare(Site(folder / "site"))
            shutil.copytree(testgen_home, folder / "home")
            made.append(folder)
        shutil.copytree(made[0] / "home", testgen_home, dirs_exist_ok=True)
        return Site(shutil.copytree(made[0] / "site", tmp_path / "site"))

    return fixture


def kinds(findings):
    return {finding.kind for finding in findings}


def said(findings, kind):
    return "\n".join(finding.detail for finding in findings if finding.kind == kind)
