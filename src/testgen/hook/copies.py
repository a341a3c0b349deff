"""Notice what a shell command did to guarded files, and keep the copies that can undo it."""

import os

from testgen.hook.task import FORMAT, POINTER, Task, read, write

_RECORDS = ("lock.json", "task.json", "answers.json", "appeals.json")


def before_shell(task: Task, *, runs_testgen: bool) -> None:
    """Copy what the command must leave alone. After a change, the good copies stay until it is undone."""
    if not runs_testgen and task.recall("seal") != b"broken":
        kept = [task.remember(name, read(task.path(f"{task.folder}/{name}"))) for name in _RECORDS]
        task.remember("seal", b"set" if all(kept) else None)


def after_shell(task: Task, *, ran_testgen: bool) -> list[str]:
    """The records that the command changed, unless it was TestGen."""
    if ran_testgen:
        task.remember("seal", None)
    records = changed_records(task)
    task.remember("seal", b"broken" if records.keys() - {POINTER} else None)
    return list(records)


def changed_records(task: Task) -> dict[str, bytes | None]:
    """TestGen's records that something else changed, with what they held."""
    kept = {f"{task.folder}/{name}": task.recall(name) for name in _RECORDS} if task.recall("seal") else {}
    changed = {path: content for path, content in kept.items() if read(task.path(path)) != content}
    if not read(task.path(POINTER)):
        changed[POINTER] = f'{{\n  "format": {FORMAT},\n  "task": "{task.name}"\n}}\n'.encode()
    return changed


def changed_locked_files(task: Task) -> list[str]:
    """Compare by hash, unless nothing has touched the files since they last matched."""
    stamps = repr([(path, digest, _stamp(task.path(path))) for path, digest in task.locked.items()]).encode()
    if not task.locked or task.recall("intact") == stamps:
        return []
    changed = [path for path, digest in task.locked.items() if _digest(task.path(path)) != digest]
    task.remember("intact", None if changed else stamps)
    return changed


def early_solution(task: Task) -> dict[str, bytes | None]:
    """The solution, with what it held when the task began, if it has changed before the lock."""
    original = read(os.path.join(task.private, "original_solution"))
    if task.is_locked or (task.solution_existed and original is None):
        return {}
    return {} if read(task.path(task.solution)) == original else {task.solution: original}


def restore(task: Task) -> dict[str, bool]:
    """Undo changes to the records and an early solution, setting them aside. Says which came back."""
    results = _put_back(task, changed_records(task))
    task.remember("seal", None)
    # The lock itself may just have come back, so the task is read again.
    return results | _put_back(task, early_solution(Task(task.root, task.name)))


def _put_back(task: Task, contents: dict[str, bytes | None]) -> dict[str, bool]:
    return {
        path: task.remember(f"set-aside/{path}", read(task.path(path))) and write(task.path(path), content)
        for path, content in contents.items()
    }


def _digest(path: str) -> str:
    import hashlib

    content = read(path)
    return "" if content is None else hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
