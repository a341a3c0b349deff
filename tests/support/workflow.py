"""Projects and sessions for the workflow's tests."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from testgen.agents import AgentReport
from testgen.support.config import Settings
from testgen.support.events import ignore
from testgen.workflow.executing.execute import execute
from testgen.workflow.executing.job import ExecuteOptions
from testgen.workflow.testing import CaseResult, Results, Tester
from tests.support import write_files

MEAN = 'def mean(values):\n    """The mean."""\n    return sum(values) / len(values)\n'
BUG = "return ordered[len(ordered) // 2]"
FIX = "return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2"
MEDIAN = f'''

def median(values):
    """The middle value. For an even count, the mean of the two in the middle.

    >>> median([3, 1, 2])
    2
    """
    ordered = sorted(values)  # a telltale comment
    if not ordered:
        raise ValueError("empty")
    {BUG}
'''
TEST_FIX = {"meta": {"agent": "@test-fix-agent"}}


def git(root, *args, date="2024-01-01T12:00:00Z"):
    who = {
        f"GIT_{role}_{key}": "t@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
    }
    env = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date, **who}
    return subprocess.run(
        ["git", *args], cwd=root, env=env, check=True, capture_output=True, text=True
    ).stdout


def commit(root, files, date="2024-01-01T12:00:00Z"):
    write_files(root, files)
    if not (root / ".git").exists():
        git(root, "init", "-q", "-b", "main")
    git(root, "add", "--", *files)
    git(root, "commit", "-q", "-m", f"Write {', '.join(files)}", date=date)
    return root


def session(root, id="WFS-x", place="", tasks=None, summaries=None, active=False, **record):
    """By default, one completed task with a summary. `tasks` maps a file's stem to its fields."""
    folder = root / ".workflow" / place / id
    summaries = {"IMPL-001": "Done."} if tasks is None and summaries is None else summaries or {}
    tasks = {"IMPL-001": {"status": "completed"}} if tasks is None else tasks
    files = {
        "workflow-session.json": json.dumps({"session_id": id, "created_at": "2024-02-01T09:30:00Z"} | record)
    }
    for name, fields in tasks.items():
        files[f".task/{name}.json"] = json.dumps({"id": name, "title": name, "status": "pending"} | fields)
    write_files(folder, files | {f".summaries/{name}-summary.md": text for name, text in summaries.items()})
    if active:
        (root / ".workflow" / f".active-{id}").touch()
    return folder


def stats_project(root, **context):
    """Finished work with a planted bug, uncommitted, that its one test does not catch."""
    test = "import stats\n\ndef test_mean():\n    assert stats.mean([1, 3]) == 2\n"
    commit(root, {"stats.py": MEAN, "tests/test_stats.py": test})
    test += "\ndef test_median_of_one():\n    assert stats.median([1]) == 1\n"
    write_files(root, {"stats.py": MEAN + MEDIAN, "tests/test_stats.py": test})
    tasks = {"IMPL-001": {"status": "completed", "context": context}}
    return session(root, tasks=tasks, summaries={"IMPL-001": f"Added median to stats.py: {BUG}"})


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


@dataclass(frozen=True)
class PaperTester(Tester):
    """Runs nothing. `script` gives the results from the project's files: a bool or a Result for each test."""

    script: object = None
    runs: object = None

    def watch(self, before, results, notes):
        return results

    def run(self, only=None):
        if self.runs is not None:
            self.runs.append(only and sorted(only))
        found = self.script(self.root, only)
        if isinstance(found, Results):
            return found
        named = {True: CaseResult("passed"), False: CaseResult("failed", "wrong")}
        return Results({test: named.get(r, r) for test, r in found.items() if only is None or test in only})


def paper_tester(root, script=lambda root, only: {"t": True}, runs=None):
    return PaperTester(root.resolve(), Settings(), script=script, runs=runs)


class Doer:
    """An agent whose turns are files to write, or functions of the project's root. The last repeats."""

    name, program = "doer", None

    def __init__(self, *turns):
        self.turns, self.told = list(turns) or [{}], []

    def work(self, assignment, workplace):
        self.told.append(assignment.instruction)
        turn = self.turns.pop(0) if self.turns[1:] else self.turns[0]
        done = turn(workplace.root) if callable(turn) else write_files(workplace.root, turn)
        return done if isinstance(done, AgentReport) else AgentReport()

    def close(self):
        pass


def run_tasks(tester, agent, models=None, listener=ignore, **limits):
    return execute(None, tester, lambda: ExecuteOptions(agent, models, **limits), listener)


def kept_versions(home: Path):
    """Every version that was set aside."""
    return [path.read_text() for path in home.glob("workflow/*/kept/*/**/*") if path.is_file()]
