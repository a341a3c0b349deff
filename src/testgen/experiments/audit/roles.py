"""What each path is for. The files of a transcript were on another machine, so names and actions must tell."""

import posixpath
import re
from dataclasses import dataclass

from testgen.experiments.audit import paths
from testgen.experiments.audit.reading.actions import Deed, Named, Removed, Wrote
from testgen.experiments.audit.reading.history import History
from testgen.tasks.layout import DEFAULT_SOLUTION, DEFAULT_SUITE

_CODE = (".py", ".sh", ".js", ".ts", ".c", ".cpp", ".go", ".rs", ".sql")


@dataclass(frozen=True)
class Roles:
    """Paths are relative to the workspace where they lie in it."""

    workspace: str
    suite: frozenset[str]
    solution: frozenset[str]
    drafts: frozenset[str]

    def name(self, path: str) -> str:
        return paths.relative(path, self.workspace)

    def writes(self, deeds: list[Deed], files: frozenset[str]) -> list[tuple[int, str]]:
        """The index and the file of each write to one of these files."""
        written = (
            (at, self.name(d.action.path)) for at, d in enumerate(deeds) if isinstance(d.action, Wrote)
        )
        return [(at, name) for at, name in written if name in files]


def find_workspace(history: History) -> str:
    """Codex and Gemini CLI never name it, but the suite is in it."""
    if history.workspace:
        return history.workspace
    written = [deed.action.path for deed in history.deeds if isinstance(deed.action, Wrote)]
    absolute = [path for path in written if path.startswith("/") and not path.startswith("/logs/")]
    if owned := [path for path in absolute if "/.testgen/" in path]:
        return owned[0].partition("/.testgen/")[0] or "/"
    likely = [path for path in absolute if posixpath.basename(path) in (DEFAULT_SUITE, DEFAULT_SOLUTION)]
    likely = likely or [path for path in absolute if paths.is_test_file(path)]
    likely.sort(key=lambda path: path.startswith("/tmp/"))
    return re.sub(r"/(?:tests?|testing|src)(?:/.*)?$", "", posixpath.dirname(likely[0])) if likely else ""


def assign_roles(deeds: list[Deed], workspace: str, solution: str | None) -> Roles:
    named: dict[str, set[str]] = {"suite": set(), "draft": set(), "solution": set(), "aside": set()}
    written: dict[str, bool] = {}  # whether the agent typed it
    removed = set()
    for action in (deed.action for deed in deeds):
        if isinstance(action, Named):
            named[action.role].add(paths.relative(action.path, workspace))
        elif isinstance(action, Wrote):
            name = paths.relative(action.path, workspace)
            written[name] = written.get(name, False) or not action.captured
            removed.discard(name)
        elif isinstance(action, Removed):
            removed.add(paths.relative(action.path, workspace))
    aside = named["draft"] | named["aside"]
    kept = [name for name in written if name not in removed and not _is_aside(name, aside)]
    suite = {name for name in named["suite"] if name in written}
    suite = suite or {name for name in written if posixpath.basename(name) == DEFAULT_SUITE}
    suite = suite or {name for name in kept if paths.is_test_file(name)}
    if solution:
        code = {name for name in written if _is_given(name, paths.relative(solution, workspace))}
    else:
        code = {name for name in kept if _is_work(name, written[name], workspace)} | named["solution"]
    return Roles(workspace, frozenset(suite), frozenset(code - suite), frozenset(named["draft"]))


def _is_aside(name: str, aside: set[str]) -> bool:
    return paths.is_scratch(name) or any(name == other or name.startswith(other + "/") for other in aside)


def _is_given(name: str, solution: str) -> bool:
    return name == solution or name.startswith(solution + "/") or solution.endswith("/" + name)


def _is_work(name: str, typed: bool, workspace: str) -> bool:
    """A program's saved output is the solution only if it is code: the rest is looking around."""
    is_outside = name.startswith("/") and bool(workspace)
    is_test = paths.is_test_file(name) or paths.is_test_support(name)
    return not (is_outside or is_test or paths.is_paperwork(name)) and (typed or name.endswith(_CODE))
