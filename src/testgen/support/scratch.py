"""Scratch folders, which the next command clears if their owner was killed.

The owner holds a lock on its folder, and the kernel lets go of that however the owner ends. A process number would
not do: an agent's sandbox gives each command numbers of its own.
"""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(r"testgen-[0-9a-f]{16}")
_REMOVE = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'


class Scratch:
    """A new private folder: `with Scratch() as folder`, or `.path` until `.close()`. The path holds no link.

    It lies in the temporary folder or, for what is then renamed into place, `inside` another.
    """

    def __init__(self, inside: Path | None = None) -> None:
        parent = Path(inside or tempfile.gettempdir()).resolve()
        clear_abandoned(parent)
        self.path, self._lock = _claim(parent)
        self._release = weakref.finalize(self, _release, self.path, self._lock, os.getpid())

    def close(self) -> None:
        self._release()

    def close_in_background(self) -> None:
        """`rm` takes over the lock, and goes on after TestGen has answered."""
        _shell(f"({_REMOVE}) &", self.path, self._lock)
        self._release.detach()
        os.close(self._lock)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def clear_abandoned(inside: Path | None = None) -> None:
    """Remove this user's scratch folders that nobody holds."""
    with suppress(OSError):
        parent = Path(inside or tempfile.gettempdir())
        for name in filter(_NAME.fullmatch, os.listdir(parent)):  # noqa: PTH208
            with suppress(OSError):
                lock = _open(parent / name)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.fstat(lock).st_uid == os.getuid():
                        remove_tree(parent / name)
                finally:
                    os.close(lock)


def remove_in_background(folder: Path) -> None:
    """The folder leaves its place at once. It must lie in a scratch folder."""
    trash = Scratch()
    with suppress(OSError):  # then it goes with the folder above it
        folder.rename(trash.path / folder.name)
    trash.close_in_background()


def remove_tree(folder: Path) -> None:
    """Including what a test has made read-only, or deeper than Python can go."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        _shell(_REMOVE, folder)


def _shell(script: str, folder: Path, *inherited: int) -> None:
    argv = ["/bin/sh", "-c", f"exec </dev/null >/dev/null 2>&1; {script}", str(folder)]
    subprocess.run(argv, env={"PATH": os.defpath}, pass_fds=inherited, start_new_session=True, check=False)


def _claim(parent: Path) -> tuple[Path, int]:
    while True:
        (folder := parent / f"testgen-{os.urandom(8).hex()}").mkdir(0o700)
        with suppress(FileNotFoundError):  # Until it is locked, another command may take it for abandoned.
            lock = _open(folder)
            with suppress(OSError):  # Where folders cannot be locked, as on NFS, nobody clears them either.
                fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():
                return folder, lock
            os.close(lock)


def _open(folder: Path) -> int:
    return os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def _release(folder: Path, lock: int, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked copy of it
        remove_tree(folder)
    os.close(lock)
