"""Read the system's table of processes."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress

MAX_THREADS = 4096
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Process:
    """One row of the table."""

    def __init__(self, pid: int, parent: int, group: int, resident: int, threads: int = 1) -> None:
        self.pid, self.parent, self.group = pid, parent, group
        self.resident, self.threads = resident, threads
        self.entry = pid
        """Its folder in /proc."""

    def memory_share(self) -> int:
        """Bytes in use, with shared pages divided among their users. Slower to learn than `resident`."""
        lines = read_proc(f"{self.entry}/smaps_rollup").splitlines()
        sizes = [int(line.split()[1]) for line in lines if line.startswith((b"Pss:", b"SwapPss:"))]
        return sum(sizes) * 1024 if sizes else self.resident


class ChildrenTable:
    """This process's descendants, from the lists that Linux keeps. Its cost ignores the rest of the machine."""

    interval = 0.04

    @staticmethod
    def is_available() -> bool:
        return os.path.exists(f"/proc/self/task/{os.getpid()}/children")  # noqa: PTH110

    def rows(self) -> Iterator[Process]:
        """Parents before their children."""
        found = _children(os.getpid(), threads=1)
        for pid in found:
            if fields := _stat(pid):
                yield (row := _row(pid, fields))
                found += _children(pid, row.threads)


class ProcTable:
    """All of Linux's /proc, without the processes that are older than this one."""

    interval = 0.1

    def __init__(self) -> None:
        self._born = int(_stat(os.getpid())[19])
        self._older: set[tuple[int, int]] = set()

    def rows(self) -> Iterator[Process]:
        """Roughly oldest first, and read one by one so that the caller can act before the end."""
        me = os.getpid()
        # The inode tells a process from a later one with the same number.
        listed = {(int(entry.name), entry.inode()) for entry in os.scandir("/proc") if entry.name.isdigit()}
        self._older &= listed
        for pid, inode in sorted(listed - self._older, key=lambda key: (key[0] < me, key[0])):
            if not (fields := _stat(pid)):
                continue
            if int(fields[19]) < self._born:
                self._older.add((pid, inode))
            else:
                yield _row(pid, fields)


class OuterProcTable:
    """This process's descendants, where /proc is that of an outer namespace, and so has other numbers for them.

    Claude Code's sandbox is like that where it may not mount a /proc of its own.
    """

    interval = 0.1

    def __init__(self) -> None:
        self._level = len(_status("self")[b"NSpid"]) - 1

    @staticmethod
    def is_needed() -> bool:
        return len(_status("self").get(b"NSpid", ())) > 1

    def rows(self) -> Iterator[Process]:
        """Parents before their children."""
        children: dict[int, list[dict[bytes, list[bytes]]]] = {}
        for status in filter(None, map(_status, filter(str.isdigit, os.listdir("/proc")))):  # noqa: PTH208
            children.setdefault(int(status[b"PPid"][0]), []).append(status)
        found = [(int(_status("self")[b"Pid"][0]), os.getpid())]
        for entry, parent in found:
            for status in children.pop(entry, ()):
                pid, group = (int(status[name][self._level]) for name in (b"NSpid", b"NSpgid"))
                kilobytes, threads = (int(status.get(name, [b"0"])[0]) for name in (b"VmRSS", b"Threads"))
                row = Process(pid, parent, group, kilobytes * 1024, threads)
                row.entry = int(status[b"Pid"][0])
                found.append((row.entry, pid))
                yield row

    def entry_of(self, thread: int) -> int:
        """The folder in /proc of one of the descendants' threads."""
        for row in self.rows():
            if row.pid == thread:
                return row.entry
            with suppress(FileNotFoundError):
                for task in os.listdir(f"/proc/{row.entry}/task") if row.threads > 1 else ():  # noqa: PTH208
                    if (numbers := _status(task).get(b"NSpid")) and int(numbers[self._level]) == thread:
                        return int(task)
        raise ProcessLookupError(thread)


class PsTable:
    """The `ps` program, for systems without /proc."""

    interval = 0.2

    def rows(self) -> Iterator[Process]:
        import subprocess

        argv = ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "rss="]
        try:
            with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as ps:
                lines = ps.communicate()[0].splitlines()
        except PermissionError:  # In an agent's sandbox. Then only the program's own group is known.
            return
        for pid, parent, group, kilobytes in (map(int, line.split()) for line in lines):
            if pid != ps.pid:
                yield Process(pid, parent, group, kilobytes * 1024)


def read_proc(name: str) -> bytes:
    """A file under /proc, or nothing when its process has gone."""
    try:
        with open(f"/proc/{name}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.read(4096)
    except OSError:
        return b""


def _status(entry: str) -> dict[bytes, list[bytes]]:
    lines = (line.partition(b":") for line in read_proc(f"{entry}/status").splitlines())
    return {name: values.split() for name, _, values in lines}


def _stat(pid: int) -> list[bytes]:
    """The fields after the program's name, which may itself hold spaces and brackets."""
    return read_proc(f"{pid}/stat").rpartition(b")")[2].split()


def _row(pid: int, fields: list[bytes]) -> Process:
    resident = int(fields[21]) * _PAGE_BYTES
    return Process(pid, int(fields[1]), int(fields[2]), resident, threads=int(fields[17]))


def _children(pid: int, threads: int) -> list[int]:
    """Each thread has its own list. One that is cut short still holds more than any limit allows."""
    try:
        tasks = os.listdir(f"/proc/{pid}/task") if threads > 1 else [str(pid)]  # noqa: PTH208
    except OSError:
        return []
    lists = (read_proc(f"{pid}/task/{task}/children").rpartition(b" ")[0] for task in tasks)
    return [int(child) for listed in lists for child in listed.split()]


def open_table() -> ChildrenTable | ProcTable | OuterProcTable | PsTable:
    if OuterProcTable.is_needed():
        return OuterProcTable()
    if ChildrenTable.is_available():
        return ChildrenTable()
    return ProcTable() if sys.platform == "linux" else PsTable()
