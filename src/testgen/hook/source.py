"""No source changes before the lock: tests that are written after the code tend to agree with it."""

import os

from testgen import roles
from testgen.hook.task import WatchedTask

HOLD_TESTS = (".rs",)
"""Source of these kinds has its tests inside it, so only its content tells an early change from a new test."""
_NOTES = (".md", ".rst", ".txt", ".log", ".diff", ".patch")
_OWN_CODE, _OWN_DATA = ("draft", "witness"), ("assumptions", "answers")
_NOT_WATCHED = ("__pycache__", "node_modules")
_MAX_WATCHED = 30_000
"""Entries that are looked at after a shell command. That many take about a tenth of a second."""


def is_guarded(task: WatchedTask, name: str, *, exists: bool) -> bool:
    """Whether a path, relative to the workspace, is source. The agent's notes, drafts and new data files are not."""
    if name == task.solution:
        return True
    parts = name.split("/")
    if name.endswith(_NOTES) or any(part.startswith(".") or part in _NOT_WATCHED for part in parts):
        return False
    if name in task.suite_files or not (exists or roles.is_code(name)):
        return False
    return roles.role(task.root, name) == roles.SOURCE and not _is_own(task, name)


def _is_own(task: WatchedTask, name: str) -> bool:
    """Named like the agent's own files, and no part of the project, which may have a `drafts` folder too."""
    top = name.partition("/")[0]
    if not top.startswith(_OWN_CODE if roles.is_code(name) else (*_OWN_CODE, *_OWN_DATA)):
        return False
    return not os.path.exists(task.path(f"{top}/__init__.py")) and not _is_committed(task.root, name)


def _is_committed(root: str, name: str) -> bool:
    import subprocess

    try:
        command = ["git", "cat-file", "-e", f"HEAD:./{name}"]
        return not subprocess.run(command, cwd=root, capture_output=True, check=False).returncode
    except OSError:
        return False


def may_mend_tests(task: WatchedTask) -> bool:
    """At short depth the lock is the tests' first run. Until code is written, they may be mended and locked again."""
    return task.is_short and task.ask_testgen("hook", "--changed").get("changed") == {}


def changed_early(task: WatchedTask) -> list[str]:
    """The source that differs from the task's base, if that is news. Each change is told once: it may be the user's."""
    if task.is_locked or task.recall("source") == (stamp := _stamp(task.root)):
        return []
    task.remember("source", stamp)
    found = task.ask_testgen("hook", "--changed").get("changed")
    changed = {str(name): digest for name, digest in found.items()} if isinstance(found, dict) else {}
    told = (task.recall("early") or b"").decode().split("\n")
    task.remember("early", "\n".join(map(ascii, changed.items())).encode())
    return [name for name, digest in changed.items() if ascii((name, digest)) not in told]


def _stamp(root: str) -> bytes:
    """Moves when a file does. It spares most shell commands the comparison with the base, which starts TestGen."""
    folders, count, total = [root], 0, 0
    for folder in folders:
        try:
            entries = [e for e in os.scandir(folder) if e.name[0] != "." and e.name not in _NOT_WATCHED]
            if folder != root and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
                continue
            folders += [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
            files = [entry.stat() for entry in entries if entry.is_file(follow_symlinks=False)]
        except OSError:
            continue
        count += len(entries)
        total += sum(status.st_ctime_ns + status.st_size for status in files)
        if count > _MAX_WATCHED:
            break
    return b"%d %d" % (count, total)
