"""Tell the changes that a rebase or a merge brought in from those that were made for the task."""

import subprocess
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from testgen.guard.seals import content

_MAX_BRANCHES = 20
_MAX_VERSIONS = 50
_GIT_SECONDS = 30


class Upstream:
    """The commits that the task's work sits on. Without git there are none. Nothing is asked until needed."""

    def __init__(self, workspace: Path, lock_path: str, *, locked_here: bool) -> None:
        self._workspace, self._lock_path, self._locked_here = workspace, lock_path, locked_here

    def changed(self, path: str, locked: object, view: Callable[[bytes | None], object]) -> bool:
        """Whether others took the file from what was locked to what it is now, as `view` sees it."""
        now = view(content(self._workspace, path))
        return any(
            view(self._read(base, path)) == now
            and (locked == view(None) or any(view(data) == locked for data in self._versions(base, path)))
            for base in self._bases
        )

    def find(self, path: str, wanted: Callable[[bytes | None], bool]) -> bytes | None:
        """An earlier version of a file."""
        return next(filter(wanted, self._versions("HEAD", path)), None)

    @cached_property
    def is_shallow(self) -> bool:
        return self._lines("rev-parse", "--is-shallow-repository") == ["true"]

    @cached_property
    def _bases(self) -> list[str]:
        """Where this branch leaves each of the others, if the task had not been locked by then."""
        recent = ("--sort=-committerdate", f"--count={_MAX_BRANCHES}", "--format=%(refname)")
        branches = set(self._lines("for-each-ref", *recent, "refs/heads", "refs/remotes"))
        others = sorted(branches - set(self._lines("symbolic-ref", "-q", "HEAD")))
        bases = [base for branch in others for base in self._lines("merge-base", "HEAD", branch)]
        if not self._locked_here:
            # A clone may have one branch only. Where the agent works, the order of commits is its own choice.
            bases += [f"{commit}^" for commit in self._lines("rev-list", "HEAD", "--", self._lock_path)[-1:]]
        commits = (
            found
            for base in dict.fromkeys(bases)
            for found in self._lines("rev-parse", "-q", "--verify", base)
        )
        return [commit for commit in commits if self._read(commit, self._lock_path) is None]

    def _versions(self, commit: str, path: str) -> Iterator[bytes | None]:
        commits = self._lines("rev-list", f"--max-count={_MAX_VERSIONS}", commit, "--", path)
        return (self._read(found, path) for found in commits)

    def _read(self, commit: str, path: str) -> bytes | None:
        return self._git("cat-file", "blob", f"{commit}:./{path}")

    def _lines(self, *arguments: str) -> list[str]:
        return (self._git(*arguments) or b"").decode(errors="replace").split()

    def _git(self, *arguments: str) -> bytes | None:
        command = ["git", "--literal-pathspecs", "-C", str(self._workspace), *arguments]
        try:
            done = subprocess.run(
                command, capture_output=True, stdin=subprocess.DEVNULL, timeout=_GIT_SECONDS, check=False
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return None if done.returncode else done.stdout
