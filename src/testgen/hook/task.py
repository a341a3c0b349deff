"""The task in progress, read straight from `.testgen/`, and the hook's own notes about it."""

import os
import sys

from testgen.hook.wire import loads, table, text

FORMAT = 1
HEARTBEAT = "heartbeat"
POINTER = ".testgen/active.json"
GIVE_UP = '`testgen finish --abandon --reason "..."`'
CONTEST = '`testgen appeal TEST --reason "..."`'


class Task:
    """Paths are relative to the workspace, except `root` and `private`."""

    def __init__(self, root: str, name: str) -> None:
        self.root, self.name = root, name
        self.folder = f".testgen/tasks/{name}"
        record, lock = (_record(self.path(f"{self.folder}/{file}")) for file in ("task.json", "lock.json"))
        self.solution, self.suite, key = (text(record, field) for field in ("solution", "suite", "key"))
        self.solution_existed = record.get("solution_existed") is True
        self.is_open = record.get("status") == "open" and key.isalnum() and _is_relative(self.solution)
        self.is_locked = os.path.exists(self.path(f"{self.folder}/lock.json"))
        files = table(lock, "files")
        self.locked = {path: text(files, path) for path in files if _is_relative(path)}
        """The digest of each file that may not change."""
        self.private = os.path.join(home(), "tasks", key)
        self.notes = os.path.join(self.private, f"hook.v{FORMAT}")

    def path(self, relative: str) -> str:
        return os.path.join(self.root, relative)

    def beat(self) -> None:
        """Leave the sign by which the verdict knows that hooks fire."""
        if not self.is_watched():
            write(os.path.join(self.private, HEARTBEAT), b"")

    def is_watched(self) -> bool:
        return os.path.exists(os.path.join(self.private, HEARTBEAT))

    def recall(self, note: str) -> bytes | None:
        return read(os.path.join(self.notes, note))

    def remember(self, note: str, content: bytes | None) -> bool:
        """Keep a note, or with None drop it. False if that could not be done."""
        return self.recall(note) == content or write(os.path.join(self.notes, note), content)


def find_task(places: list[str]) -> Task | None:
    """The task in progress in the first of these folders that has one, in it or above it."""
    for place in places:
        folder, below = os.path.realpath(place), ""
        while folder != below:
            if os.path.isdir(os.path.join(folder, ".testgen")) and (task := _task_in(folder)):
                return task
            folder, below = os.path.dirname(folder), folder
    return None


def _task_in(root: str) -> Task | None:
    name = text(_record(os.path.join(root, POINTER)), "task")
    if name and _is_relative(name):
        task = Task(root, name)
        return task if task.is_open else None
    return _orphan(root)


def _orphan(root: str) -> Task | None:
    """A task that was locked under these hooks and never finished, though nothing points to it any more."""
    tasks = os.path.join(root, ".testgen", "tasks")
    for name in os.listdir(tasks) if os.path.isdir(tasks) else ():
        if _record(os.path.join(tasks, name, "task.json")).get("status") == "open":
            task = Task(root, name)
            if task.is_open and task.is_locked and task.is_watched():
                return task
    return None


def home() -> str:
    """The same folder as `testgen.support.config.home`, which is too slow to import."""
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


def write(path: str, content: bytes | None) -> bool:
    """Replace a file in one step, or with None remove it. False if that could not be done."""
    try:
        if content is None:
            os.remove(path)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(temporary := f"{path}.{os.getpid()}.tmp", "wb") as file:
                file.write(content)
            os.replace(temporary, path)
    except OSError:
        return False
    return True


def _record(path: str) -> dict[str, object]:
    record = loads(read(path) or b"")
    return record if record.get("format") == FORMAT else {}


def _is_relative(path: str) -> bool:
    """The records may come from a cloned repository, so nothing in them may point outside the workspace."""
    return bool(path) and not path.startswith("/") and ".." not in path.split("/")
