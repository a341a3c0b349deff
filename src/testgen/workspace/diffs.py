"""Read a diff, a branch, a worktree or a folder as the files in which it differs from the base.

git itself applies and merges, in a scratch folder: the user's checkout, index and stash are only read.
To run one of these changes, lay it over the base: `base.undo().with_files(change.files)`.
"""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from testgen import roles
from testgen.support.errors import InputError
from testgen.support.files import decode, read_bytes
from testgen.support.scratch import Scratch
from testgen.workspace.base import MAX_KEPT_BYTES, Base
from testgen.workspace.change import Change
from testgen.workspace.git import Git
from testgen.workspace.listing import list_files

MAX_FILES = 2000
_FIRST_HEADER = re.compile(rb"^(?:diff |--- )[^\r\n]*\n", re.M)
_NAMED = re.compile(rb'^--- "?([^\t\r\n"]+).*\n\+\+\+ "?([^\t\r\n"]+).*\n@@ ', re.M)
_LINK = re.compile(rb"^(?:new file mode|new mode|index \S+) 1[26]0000\r?$", re.M)

Files = dict[str, bytes | None]


class DoesNotApplyError(InputError):
    """A change that does not fit the base. It costs only the witness or the draft that it is."""


def is_diff(path: str | Path) -> bool:
    return str(path).lower().endswith((".diff", ".patch"))


def read_change(source: str | Path, base: Base) -> Change:
    """A diff file, a worktree, a folder to lay over the base, or else a branch."""
    path = Path(source)
    if path.is_file():
        return from_diff(path.name, read_bytes(path, MAX_KEPT_BYTES), base)
    if path.is_dir() and not (base.root in path.resolve().parents and _is_branch_too(path, base)):
        return from_folder(path, base)
    return from_branch(str(source), base)


def from_diff(name: str, diff: bytes, base: Base) -> Change:
    """A diff that reaches outside the project raises a plain `InputError`."""
    if not diff.strip():
        return Change(name)
    if diff.startswith(b"\xef\xbb\xbf") or not _FIRST_HEADER.search(diff):
        try:
            diff = decode(diff, name).encode()  # saved as UTF-16 or with CRLF, as PowerShell's `>` does
        except InputError as error:
            raise DoesNotApplyError(str(error)) from None
    diff += b"" if diff.endswith(b"\n") else b"\n"
    strip, paths = _paths(name, diff, base)
    before = {path: base.read(path) for path in paths}
    try:
        after = _apply(name, diff, strip, before)
    except DoesNotApplyError:
        # git shows a file with LF that it has checked out with CRLF.
        crlf = {path: data for path, data in before.items() if data and b"\r\n" in data}
        if not crlf and b"\r\n" not in diff:
            raise
        plain = before | {path: _with_lf(data) for path, data in crlf.items()}
        after = _apply(name, _with_lf(diff), strip, plain)
        after |= {path: data.replace(b"\n", b"\r\n") for path in crlf if (data := after[path])}
    return _differing(name, after, before.get)


def from_branch(ref: str, base: Base) -> Change:
    """What a branch has changed since it left the base's history."""
    git = base.git
    tip = git.commit(ref)
    if not tip:
        raise InputError(f"{ref}: no such file, folder or branch. Check the name.")
    fork = git.ask("merge-base", base.commit, tip) if base.commit else ""
    if not fork:
        raise DoesNotApplyError(f"{ref}: it shares no history with the task's base. Give it as a diff.")
    listed = git.tell("diff-tree", "-r", "-z", "--relative", "--no-renames", fork, tip).split("\0")
    modes = {path: entry.split()[1] for entry, path in zip(listed[::2], listed[1::2], strict=False)}
    paths = _within_limit(ref, [path for path, mode in modes.items() if mode not in ("120000", "160000")])
    return _merged(ref, {path: git.read(tip, path) for path in paths}, git, fork, base)


def from_folder(folder: Path, base: Base) -> Change:
    """A worktree or a clone gives what it changed, committed or not. Any other folder is laid over the base."""
    name, below = folder.resolve().name, ""
    if (folder / ".git").exists():
        below = base.git.folder
    git = Git(folder / below if (folder / below).is_dir() else folder)
    is_checkout = (folder / ".git").exists() or _is_other_checkout(git, base)
    if is_checkout and base.commit and (fork := git.ask("merge-base", base.commit, "HEAD")):
        paths = _within_limit(name, [path for path in git.changes(fork) if _is_part(git.root, path)])
        return _merged(name, {path: _content(git.root / path) for path in paths}, git, fork, base)
    paths = [path for path in list_files(git.root) if _is_part(git.root, path)]
    changed = set(base.changed())

    def in_base(path: str) -> bytes | None:
        return base.read(path) if path in changed else _content(base.root / path)

    gone = [path for path in list_files(base.root) if path not in changed] if is_checkout else []
    files = {path: _content(git.root / path) for path in dict.fromkeys([*paths, *gone])}
    change = _differing(name, files, in_base)
    _within_limit(name, change.files)
    return change


def merge(original: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sets of edits to a file, or None if they conflict."""
    with Scratch() as scratch:
        for name, data in (("ours", ours), ("original", original), ("theirs", theirs)):
            Path(scratch, name).write_bytes(data)
        done = _git(scratch, "merge-file", "--stdout", "ours", "original", "theirs")
    return None if done.returncode else done.stdout


def _merged(name: str, files: Files, git: Git, fork: str, base: Base) -> Change:
    """The base may have moved on since the fork, or hold uncommitted work."""
    before = {path: base.read(path) for path in files}
    for path, theirs in files.items():
        ours = before[path]
        if fork == base.commit and path not in base.uncommitted:
            continue
        if ours not in (original := git.read(fork, path), theirs):
            both = None if ours is None or theirs is None else merge(original or b"", ours, theirs)
            if both is None:
                raise DoesNotApplyError(f"{name}: its change to {path} conflicts with the base. Rebase it.")
            files[path] = both
    return _differing(name, files, before.get)


def _paths(name: str, diff: bytes, base: Base) -> tuple[int, list[str]]:
    """How many folders to strip from the diff's paths, and the paths that are then left."""
    if _LINK.search(diff):
        raise InputError(f"{name}: it makes a link, which could lead outside the project. Leave that out.")
    named = [os.fsdecode(path) for pair in _NAMED.findall(diff) for path in pair if path != b"/dev/null"]
    _refuse_outside(name, [path for path in named if path.startswith("/") or ".." in path.split("/")], base)
    unprefixed = any("/" not in path or (base.root / path.partition("/")[0]).is_dir() for path in named)
    strip = int(not unprefixed or all(path.startswith(("a/", "b/")) for path in named))
    with Scratch() as scratch:
        Path(scratch, "diff").write_bytes(diff)
        # Reversed, it lists the old names of renamed files.
        lists = [_git(scratch, "apply", "--numstat", "-z", f"-p{strip}", *r, "diff") for r in ([], ["-R"])]
    if lists[0].returncode:
        cause = _complaint(lists[0]).partition(" (allow with")[0]
        raise DoesNotApplyError(f"{name}: git cannot read it as a diff ({cause}). Make it with `git diff`.")
    entries = os.fsdecode(lists[0].stdout + lists[1].stdout).split("\0")
    paths = _within_limit(name, sorted({entry.split("\t", 2)[2] for entry in entries if entry}))
    # In a monorepo, git names files from the top of the repository.
    below = base.git.folder if base.commit else ""
    if below and any(path.startswith(below) for path in paths) and not (base.root / below).is_dir():
        _refuse_outside(name, [f"/{path}" for path in paths if not path.startswith(below)], base)
        strip, paths = strip + below.count("/"), [path.removeprefix(below) for path in paths]
    _refuse_outside(name, paths, base)
    return strip, paths


def _refuse_outside(name: str, paths: Iterable[str], base: Base) -> None:
    root = base.root.resolve()
    for path in paths:
        parts = path.lower().split("/")
        if not parts[0] or {"..", ".git"} & {*parts} or root not in (root / path).resolve().parents:
            raise InputError(f"{name}: it reaches outside the project, to {path}. Take that file out of it.")


def _apply(name: str, diff: bytes, strip: int, before: Mapping[str, bytes | None]) -> Files:
    with Scratch() as scratch:
        tree = Path(scratch, "tree")
        tree.mkdir()
        Path(scratch, "diff").write_bytes(diff)
        for path, data in before.items():
            if data is not None:
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                (tree / path).write_bytes(data)
        done = _git(tree, "apply", "--whitespace=nowarn", f"-p{strip}", "../diff")
        if done.returncode:
            raise DoesNotApplyError(
                f"{name}: {_why_not(_complaint(done), diff)}. Make it again from the base."
            )
        return {path: _content(tree / path) for path in before}


def _why_not(complaint: str, diff: bytes) -> str:
    failed = re.fullmatch(r"patch failed: (.+):(\d+)", complaint)
    if not failed:
        return f"it does not apply ({complaint})"
    path, line = failed.groups()
    section = diff.decode(errors="replace").partition(path)[2]
    hunks = re.findall(r"^(@@ -(\d+)\S* \S+ @@)", section, re.M)
    found = (f"hunk {number} ({header})" for number, (header, at) in enumerate(hunks, 1) if at == line)
    return f"{next(found, f'the hunk at line {line}')} does not apply to {path}"


def _git(scratch: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """With no repository, even where the scratch folder lies in one."""
    done = Git(scratch)._start([f"--git-dir={os.devnull}", "-c", "core.autocrlf=false", *arguments])
    if done.stderr.startswith(b"[Errno"):
        raise InputError(f"git is needed to read a diff, and did not start ({_complaint(done)}). Install it.")
    return done


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").splitlines() or [""]
    return next((line for line in lines if not line.startswith("warning")), "").removeprefix("error: ")


def _is_branch_too(folder: Path, base: Base) -> bool:
    """A branch called `docs` is meant, rather than the project's folder of that name."""
    return not (folder / ".git").exists() and base.git.commit(f"refs/heads/{folder}") is not None


def _is_other_checkout(git: Git, base: Base) -> bool:
    """Whether this is the project's folder in another worktree of its monorepo."""
    theirs, ours = (
        g.ask("rev-parse", "--show-prefix", "--show-toplevel").split("\n") for g in (git, base.git)
    )
    return len(ours) == 2 and theirs[0] == ours[0] and theirs != ours


def _is_part(root: Path, path: str) -> bool:
    is_file = not (root / path).is_symlink() and not (root / path).is_dir()
    return is_file and "__pycache__" not in path and roles.role(root, path) != roles.RECORD


def _content(file: Path) -> bytes | None:
    return read_bytes(file, MAX_KEPT_BYTES) if file.is_file() else None


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _within_limit(name: str, paths: Iterable[str]) -> list[str]:
    if len(listed := list(paths)) > MAX_FILES:
        raise InputError(
            f"{name}: it changes more than {MAX_FILES:,} files. Keep only the work on this task."
        )
    return listed


def _differing(name: str, files: Files, before: Callable[[str], bytes | None]) -> Change:
    return Change(name, {path: data for path, data in files.items() if data != before(path)})
