"""A copy of the workspace that outlasts the command, so that what was built in it need not be built again.

Compilers know their earlier work by paths and by the times of files. So the copy keeps its place, and only a file
that differs is written.
"""

import fcntl
import hashlib
import os
import posixpath
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from testgen.frameworks.programs.toolchain import PACKAGES, Toolchain, installation
from testgen.sandbox import Command, Completed, Limits, Sandbox
from testgen.sandbox.masking import Secrets
from testgen.support.config import home
from testgen.support.errors import RunnerError
from testgen.support.files import forget_unused
from testgen.support.scratch import Scratch, remove_tree
from testgen.workspace import Change, Project
from testgen.workspace.copying import Snapshot
from testgen.workspace.history import add_history, packed_history

MAX_OUTPUT_BYTES = 50_000_000
_LIMITS = Limits(seconds=3600, memory_mb=16_384, processes=2048, file_mb=8192)
"""A compiler and its linker need room. A test that hangs is stopped much sooner."""
_SYSTEM_PATH = ("/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin")
_LASTING = ("workspace", "cache", PACKAGES)
_FOLDER = object()


class KeptCopy:
    """One of a project's copies in TESTGEN_HOME that no other command is using."""

    def __init__(self, project: Project, snapshot: Snapshot, sandbox: Sandbox, purpose: str) -> None:
        self._project, self._snapshot, self._sandbox = project, snapshot, sandbox
        self._held = ExitStack()
        self.scratch = self._claim(purpose)
        self.root, self.cache = self.scratch / "workspace", self.scratch / "cache"
        """The second is for build output."""
        self.toolchain = Toolchain()
        self._laid: dict[str, tuple[object, tuple[int, ...]]] = {}
        """What each file was made from, and how it stood then."""
        self._mend_folders()
        remove(self.root / ".git")
        history = packed_history(project, self.scratch.parent)
        self._objects = [add_history(history, self.root)] if history else []

    def lay(self, change: Change) -> None:
        """Make it the workspace under this change, whatever the last run did to it."""
        wanted = dict(self._unchanged)
        for path, data in change.files.items():
            if data is None:
                wanted.pop(path, None)
            else:
                wanted |= dict.fromkeys(_folders_above(path), _FOLDER) | {path: data}
        try:
            for name in os.listdir(self.scratch):  # noqa: PTH208
                if name not in _LASTING:
                    remove(self.scratch / name)
            self._mend_folders()
            kept = set(self._prune(wanted))
            for path in sorted(wanted.keys() - kept):
                self._make(path, wanted)
        except OSError as error:
            raise RunnerError(
                f"{error.filename}: cannot be copied ({error.strerror}). Free some space, or delete {self.scratch}."
            ) from None

    def run(
        self, line: str, folder: str, env: Mapping[str, str], is_stuck: Callable[[], bool] | None = None
    ) -> Completed:
        """A line of shell. What it prints goes to the file `output`, so that it is there however the command ends."""
        project, tools = self._project, self.toolchain
        bins = [
            self.root / above / PACKAGES / ".bin" for above in [folder, *_folders_above(folder), ".", ".."]
        ]
        path = [*filter(Path.exists, bins), *(program.parent for program in tools.programs), *_SYSTEM_PATH]
        own = {"PATH": os.pathsep.join(dict.fromkeys(map(str, path))), "CI": "1", "NO_COLOR": "1"}
        workspace = re.compile(rf"{re.escape(str(self._snapshot.root))}(?=$|[/:?])")
        granted = {
            name: workspace.sub(lambda _: str(self.root), value) for name, value in project.variables.items()
        }
        installed = (installation(program, self._snapshot.root) for program in tools.programs)
        command = Command(
            ["/bin/sh", "-c", f'exec >"$0" 2>&1; {line}', str(self.scratch / "output")],
            self.scratch,
            self.root / folder,
            [*self._snapshot.shared, *self._objects, *tools.programs, *installed, *tools.readable],
            {**own, **tools.env, **env},
            limits=_LIMITS,
            workspace=self.root,
            variables=granted | ({"PATH": f"{own['PATH']}:{granted['PATH']}"} if "PATH" in granted else {}),
            services=project.services,
            network=project.network,
            is_stuck=is_stuck,
        )
        return self._sandbox.run(command)

    def read(self, path: Path) -> bytes:
        """Tests could have put a link to any of the user's files in a report's place."""
        with suppress(OSError):
            if path.resolve().is_relative_to(self.scratch) and path.is_file():
                with path.open("rb") as file:
                    return file.read(MAX_OUTPUT_BYTES)
        return b""

    def text(self, name: str) -> str:
        """A file in the scratch folder, with the copy's paths spelt as the workspace's."""
        said = re.sub(
            r"\x1b\[[0-9;]*m|\\u001b\[[0-9;]*m", "", self.read(self.scratch / name).decode(errors="replace")
        )
        return said.replace(f"file://{self.root}/", "").replace(f"{self.root}/", "")

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self._project.variables)

    def close(self) -> None:
        """Nothing that the user granted stays behind."""
        granted = (path for path in self._project.env_files if path.is_relative_to(self._project.root))
        with self._held, suppress(OSError):
            for path in (self.root / each.relative_to(self._project.root) for each in granted):
                if path.parent.resolve().is_relative_to(self.root):
                    remove(path)
            for path in self.scratch.iterdir():
                if path.name not in _LASTING:
                    remove(path)

    def _mend_folders(self) -> None:
        """A test could have put a link to one of the user's folders in their place."""
        for folder in (self.root, self.cache):
            if folder.is_symlink() or not folder.is_dir():
                remove(folder)
                folder.mkdir()

    def _claim(self, purpose: str) -> Path:
        key = hashlib.sha256(ascii((str(self._snapshot.root), purpose)).encode()).hexdigest()[:16]
        try:
            for number in count():
                (slot := home() / "builds" / f"{key}-{number}").mkdir(0o700, parents=True, exist_ok=True)
                lock = self._held.enter_context((slot / "lock").open("w"))
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
            os.utime(slot)
            forget_unused(slot.parent)
        except OSError:
            slot = self._held.enter_context(Scratch())
        (slot / "scratch").mkdir(exist_ok=True)
        return (slot / "scratch").resolve()

    @cached_property
    def _unchanged(self) -> dict[str, object]:
        """By path: a folder, a link's target as text, or the workspace's file."""
        wanted: dict[str, object] = {
            name: link or (_FOLDER if stat.S_ISDIR(status.st_mode) else self._snapshot.root / name)
            for name, status, link in self._snapshot.entries
        }
        for path, target in self.toolchain.links.items():
            wanted |= dict.fromkeys(_folders_above(path), _FOLDER) | {path: str(self.root / target)}
        return wanted

    def _prune(self, wanted: Mapping[str, object]) -> Iterator[str]:
        """Remove all that is not as wanted, and name the rest. No link is followed."""
        folders = [""]
        while folders:
            prefix = folders.pop()
            os.chmod(f"{self.root}/{prefix}", 0o755)  # noqa: PTH101
            for found in list(os.scandir(f"{self.root}/{prefix}")):
                path = prefix + found.name
                if wanted.get(path) is _FOLDER and found.is_dir(follow_symlinks=False):
                    folders.append(f"{path}/")
                elif path != ".git" and not self._is_as_wanted(path, found, wanted.get(path)):
                    remove(Path(found.path))
                    continue
                yield path

    def _is_as_wanted(self, path: str, found: os.DirEntry[str], origin: object) -> bool:
        if isinstance(origin, str):
            return found.is_symlink() and os.readlink(found.path) == origin  # noqa: PTH115
        if not isinstance(origin, bytes | Path) or not found.is_file(follow_symlinks=False):
            return False
        now = (origin, _stamp(found.stat()))
        if self._laid.get(path) != now:
            with suppress(OSError):
                same_mode = stat.S_IMODE(found.stat().st_mode) == self._mode(path)
                if same_mode and Path(found.path).read_bytes() == _content(origin):
                    self._laid[path] = now
        return self._laid.get(path) == now

    def _make(self, path: str, wanted: Mapping[str, object]) -> None:
        origin, target = wanted[path], self.root / path
        if any(wanted.get(above) is not _FOLDER for above in _folders_above(path)):
            return  # a change has put a file in its folder's place
        if isinstance(origin, str):
            target.symlink_to(origin)
        elif isinstance(origin, bytes | Path):
            with suppress(
                FileNotFoundError, PermissionError
            ):  # gone since it was listed, or closed to this user
                target.write_bytes(_content(origin))
                target.chmod(self._mode(path))
                self._laid[path] = (origin, _stamp(target.stat()))
        else:
            target.mkdir()

    def _mode(self, path: str) -> int:
        return 0o755 if path in self._programs else 0o644

    @cached_property
    def _programs(self) -> set[str]:
        return {entry.name for entry in self._snapshot.entries if entry.status.st_mode & 0o100}


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)


def link_all(folder: Path, targets: Mapping[str, Path]) -> None:
    """Make the folder anew, with these links in it."""
    remove(folder)
    for name, target in targets.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def lend(files: Sequence[Path], folder: Path) -> None:
    for file in files:
        shutil.copyfile(file, folder / file.name)


def _folders_above(path: str) -> list[str]:
    folders = []
    while path := posixpath.dirname(path):
        folders.append(path)
    return folders


def _content(origin: bytes | Path) -> bytes:
    return origin if isinstance(origin, bytes) else origin.read_bytes()


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
