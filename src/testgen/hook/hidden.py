"""What an agent may not read: hidden tests, reference solutions, witnesses and held-back cases."""

import os

from testgen.hook.task import IN_PROJECT, WatchedTask, home, is_under

_MOUNTED = ("/tests", "/solution", "/oracle", "/logs/verifier")
"""Where benchmarks put them inside a trial."""
_ANSWERS = ("tests", "solution", "solution.sh", "solution.yaml", "run-tests.sh")
_TASK_MARKS = (("task.toml", "instruction.md"), ("task.yaml", "run-tests.sh"), ("task.yaml", "solution.sh"))


def why_hidden(path: str, task: WatchedTask) -> str:
    """What the path holds, or "" if it may be read."""
    own = os.path.realpath(home())
    private = (os.path.join(own, "tasks"), os.path.join(own, "builds"), task.path(IN_PROJECT))
    if any(is_under(path, folder) for folder in private) or (path == own and not is_under(task.root, own)):
        return "TestGen's witnesses and held-back cases"
    if is_under(path, os.path.join(own, "grants")):
        return "the variables that the user granted"
    if path in (task.path(task.suite), task.path(task.solution)):
        return ""
    mounted = any(is_under(path, folder) and not is_under(task.root, folder) for folder in _MOUNTED)
    own_tests = task.root == "/" and is_under(task.path(task.suite), "/tests") and is_under(path, "/tests")
    if (mounted and not own_tests) or _in_benchmark_answers(path, task.root):
        return "a benchmark's hidden tests or solution"
    return ""


def _in_benchmark_answers(path: str, root: str) -> bool:
    while not is_under(root, path):
        path, name = os.path.split(path)
        if name in _ANSWERS and _is_benchmark_task(path):
            return True
    return False


def _is_benchmark_task(folder: str) -> bool:
    return any(all(os.path.isfile(os.path.join(folder, name)) for name in marks) for marks in _TASK_MARKS)
