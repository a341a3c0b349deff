"""Notice what a shell command did to guarded files, and keep the copies that can undo it."""

from testgen.hook.task import POINTER, WatchedTask, read, stamp, write

_RECORDS = ("lock.json", "task.json", "answers.json", "appeals.json")


def before_shell(task: WatchedTask, *, runs_testgen: bool) -> None:
    """Copy what the command must leave alone. After a change, the good copies stay until it is undone."""
    if not runs_testgen and task.recall("seal") != b"broken":
        kept = [task.remember(name, read(task.path(f"{task.folder}/{name}"))) for name in _RECORDS]
        task.remember("seal", b"set" if all(kept) else None)


def after_shell(task: WatchedTask, *, ran_testgen: bool) -> list[str]:
    """The records that the command changed, unless it was TestGen."""
    if ran_testgen:
        task.remember("seal", None)
    records = changed_records(task)
    task.remember("seal", b"broken" if records.keys() - {POINTER} else None)
    return list(records)


def changed_records(task: WatchedTask) -> dict[str, bytes | None]:
    """TestGen's records that something else changed, with what they held."""
    kept = {f"{task.folder}/{name}": task.recall(name) for name in _RECORDS} if task.recall("seal") else {}
    changed = {path: content for path, content in kept.items() if read(task.path(path)) != content}
    if not read(task.path(POINTER)):
        changed[POINTER] = f'{{\n  "format": 1,\n  "task": "{task.name}"\n}}\n'.encode()
    return changed


def changed_locked_files(task: WatchedTask) -> list[str]:
    """Compare by hash, unless nothing has touched the files since the last look. So each change is told once."""
    stamps = repr([(path, digest, stamp(task.path(path))) for path, digest in task.locked.items()]).encode()
    if not task.locked or task.recall("seen") == stamps:
        return []
    task.remember("seen", stamps)
    return [path for path, digest in task.locked.items() if digest and _digest(task.path(path)) != digest]


def restore_records(task: WatchedTask) -> dict[str, bool]:
    results = put_back(task, changed_records(task))
    task.remember("seal", None)
    return results


def put_back(task: WatchedTask, contents: dict[str, bytes | None]) -> dict[str, bool]:
    """Give files these contents, and set aside what they held. Says which came back."""
    return {
        path: task.remember(f"set-aside/{path}", read(task.path(path))) and write(task.path(path), content)
        for path, content in contents.items()
    }


def _digest(path: str) -> str:
    import hashlib

    content = read(path)
    return "" if content is None else hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
