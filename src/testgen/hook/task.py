"""The task in progress, read straight from `.testgen/`, and the hook's own notes about it.

A record's format number is never looked at. The few fields read here keep their meaning in every format, and where
they are missing the task still counts as open: a record that cannot be read must not switch the hooks off.
"""

import os
import sys

from testgen.hook.wire import loads, table, text, texts

HEARTBEAT = "heartbeat"
POINTER = ".testgen/active.json"
IN_PROJECT = ".testgen/private"
GIVE_UP = '`testgen finish --abandon --reason "..."`'
_CLOSED = ("finished", "abandoned")
COMMAND_SECONDS = 540
"""Under the 600 seconds that the installed hook is given, so that the user hears of a slow suite."""
CONTEST = '`testgen appeal TEST --reason "..."`'


class WatchedTask:
    """Paths are relative to the workspace, except `root` and `private`."""

    def __init__(self, root: str, name: str) -> None:
        self.root, self.name = root, name
        self.folder = f".testgen/tasks/{name}"
        record, lock = (_record(self.path(f"{self.folder}/{file}")) for file in ("task.json", "lock.json"))
        solution, self.suite, key = (text(record, field) for field in ("solution", "suite", "key"))
        self.solution = solution if _is_relative(solution) else ""
        self.is_short = record.get("depth") == "short"
        self.suite_files = list(filter(_is_relative, [self.suite, *texts(record, "more_suites")]))
        has_record = os.path.exists(self.path(f"{self.folder}/task.json"))
        self.is_open = has_record and record.get("status") not in _CLOSED
        self.is_locked = os.path.exists(self.path(f"{self.folder}/lock.json"))
        files = (
            table(lock, "files") if "files" in lock or not self.is_locked else dict.fromkeys(self.suite_files)
        )
        shared = texts(lock, "shared")  # The project's own files, to which the suite only adds tests.
        self.locked = {path: text(files, path) for path in files if _is_relative(path) and path not in shared}
        """The digest of each file that may not change, where the lock gives one."""
        self.private = private_folder(root, key if key.isalnum() else "unknown")
        self.notes = os.path.join(self.private, "hook.v1")

    def path(self, relative: str) -> str:
        return os.path.join(self.root, relative)

    def beat(self) -> None:
        """Leave the sign by which the verdict knows that hooks fire."""
        if not self.is_watched():
            path = os.path.join(self.private, HEARTBEAT)
            write(path, (read(path) or b"") + f"{self.root!a}\n".encode())

    def is_watched(self) -> bool:
        """In this checkout. The first release did not say in which."""
        roots = read(os.path.join(self.private, HEARTBEAT))
        return roots == b"" or ascii(self.root).encode() in (roots or b"").splitlines()

    def ask_testgen(self, *words: str) -> dict[str, object]:
        """The JSON that one of TestGen's commands prints."""
        import subprocess

        # -P keeps a `testgen` folder in the workspace from standing in for TestGen.
        command = [sys.executable, "-P", "-m", "testgen", *words, "--json"]
        with subprocess.Popen(
            command, cwd=self.root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            try:
                return loads(process.communicate(timeout=COMMAND_SECONDS)[0])
            except subprocess.TimeoutExpired:
                process.terminate()  # it then clears its sandboxes away
                return {"error": f"`testgen {words[0]}` took more than {COMMAND_SECONDS} seconds."}

    def recall(self, note: str) -> bytes | None:
        return read(os.path.join(self.notes, note))

    def remember(self, note: str, content: bytes | None) -> bool:
        """Keep a note, or with None drop it. False if that could not be done."""
        return self.recall(note) == content or write(os.path.join(self.notes, note), content)


def find_task(places: list[str]) -> WatchedTask | None:
    """The task in progress in the first of these folders that has one, in it or above it in its checkout."""
    for place in places:
        folder, below = os.path.realpath(place), ""
        while folder != below:
            if os.path.isdir(os.path.join(folder, ".testgen")) and (task := _task_in(folder)):
                return task
            folder, below = folder if _is_checkout(folder) else os.path.dirname(folder), folder
    return None


def checkout_of(path: str) -> str:
    """The top of the clone or worktree that holds a path, or ""."""
    folder, below = os.path.realpath(path), ""
    while folder != below and not _is_checkout(folder):
        folder, below = os.path.dirname(folder), folder
    return folder if folder != below else ""


def _is_checkout(folder: str) -> bool:
    """A submodule belongs to the checkout around it. Unlike a worktree, it shares no repository."""
    git = os.path.join(folder, ".git")
    if not os.path.isfile(git):
        return os.path.isdir(git)
    linked = os.fsdecode(read(git) or b"").removeprefix("gitdir:").strip()
    return os.path.exists(os.path.join(folder, linked, "commondir"))


def _task_in(root: str) -> WatchedTask | None:
    name = text(_record(os.path.join(root, POINTER)), "task")
    if name and _is_relative(name):
        task = WatchedTask(root, name)
        return task if task.is_open else None
    return _orphan(root)


def _orphan(root: str) -> WatchedTask | None:
    """An open task, where the pointer cannot be read, or is gone though the task was locked under these hooks."""
    tasks, has_pointer = os.path.join(root, ".testgen", "tasks"), os.path.exists(os.path.join(root, POINTER))
    for name in os.listdir(tasks) if os.path.isdir(tasks) else ():
        if _record(os.path.join(tasks, name, "task.json")).get("status") not in _CLOSED:
            task = WatchedTask(root, name)
            if task.is_open and (has_pointer or (task.is_locked and task.is_watched())):
                return task
    return None


def private_folder(root: str, key: str) -> str:
    """In the project, if a command has had to put it there. `tasks/private.py` says when."""
    local = os.path.join(root, IN_PROJECT, key)
    return local if os.path.isdir(local) else os.path.join(home(), "tasks", key)


def home() -> str:
    """`TESTGEN_HOME`, or the platform's folder for a user's data."""
    if chosen := os.environ.get("TESTGEN_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.join(os.environ.get("XDG_DATA_HOME", "").strip() or os.path.expanduser(usual), "testgen")


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def read(path: str) -> bytes | None:
    """The content of an ordinary file, if there is one."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read()
    except OSError:
        pass
    return None


def stamp(path: str) -> tuple[int, ...]:
    """Moves when the file is written."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def write(path: str, content: bytes | None) -> bool:
    """Replace a file in one step, or with None remove it. False if that could not be done."""
    try:
        if content is None:
            os.remove(path)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(temporary := f"{path}.{os.getpid()}.tmp", "wb") as file:
                file.write(content)
            if os.path.exists(path):
                os.chmod(temporary, os.stat(path).st_mode)
            os.replace(temporary, path)
    except OSError:
        return False
    return True


def _record(path: str) -> dict[str, object]:
    return loads(read(path) or b"")


def _is_relative(path: str) -> bool:
    """The records may come from a cloned repository, so nothing in them may point outside the workspace."""
    return bool(path) and not path.startswith("/") and ".." not in path.split("/")
