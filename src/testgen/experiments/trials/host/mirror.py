"""The host's copy of the agent's workspace. TestGen's records in it are the host's alone."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import TaskEnvironment
from testgen.frameworks.python.runner.inside.tree import remove
from testgen.support.files import write_atomic
from testgen.tasks.state import FOLDER

_DRAFT = re.compile(r"\.testgen/(?:[\w-]+/)*[\w-]+\.(?:md|py|txt)")


class Mirror:
    """The agent cannot reach the copy, so nothing changes in it while TestGen is at work."""

    def __init__(self, environment: TaskEnvironment, scratch: Path) -> None:
        self.root = scratch / "workspace"
        self._environment, self._aside = environment, scratch / "records"
        self._records: set[str] = set()

    def pull(self) -> None:
        """Bring the copy up to date. In `.testgen/` it takes only drafts, which are the agent's to write."""
        theirs = self.root / FOLDER
        if theirs.exists():
            theirs.rename(self._aside)
        remove(str(self.root))
        try:
            self._environment.fetch(self._environment.workdir, self.root)
            drafts = self._drafts(theirs)
        finally:
            remove(str(theirs))
            self.root.mkdir(exist_ok=True)
            if self._aside.exists():
                self._aside.rename(theirs)
        for path, content in drafts.items():
            write_atomic(path, content)

    @contextmanager
    def changing(self) -> Iterator[Path]:
        """Work on a fresh copy, and then give the agent whatever has changed in it."""
        self.pull()
        before = self._stamps()
        try:
            yield self.root
        finally:
            after = self._stamps()
            changed = [name for name, stamp in after.items() if before.get(name) != stamp]
            self._records.update(name for name in changed if name.startswith(f"{FOLDER}/"))
            self._push(changed, [name for name in before if name not in after])

    def _drafts(self, folder: Path) -> dict[Path, bytes]:
        found = {} if folder.is_symlink() else tree(folder, FOLDER)
        return {
            path: path.read_bytes()
            for name, path in found.items()
            if name not in self._records and _DRAFT.fullmatch(name) and _is_plain_file(path)
        }

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        statuses = {name: path.stat() for name, path in tree(self.root).items() if _is_plain_file(path)}
        return {
            name: (status.st_ino, status.st_size, status.st_mtime_ns) for name, status in statuses.items()
        }

    def _push(self, changed: list[str], removed: list[str]) -> None:
        workdir = self._environment.workdir
        if changed:
            self._environment.put({name: (self.root / name).read_bytes() for name in changed}, workdir)
        if removed:
            self._environment.run_script('cd -- "$1" && shift && rm -f -- "$@"', workdir, *removed)


def _is_plain_file(path: Path) -> bool:
    return os.path.isfile(path) and not path.is_symlink()  # noqa: PTH113
