"""Give the copy a git repository that holds the base's history and nothing else.

It is made anew, so it has none of the user's settings, remotes, credentials, hooks, stashes or other branches. Its
objects are packed once for each commit, kept in TESTGEN_HOME, and shared read-only.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from testgen.support.config import home
from testgen.support.files import forget_unused
from testgen.support.scratch import Scratch
from testgen.workspace.copying import BULK_BYTES, exclusions
from testgen.workspace.git import Git
from testgen.workspace.listing import repository_of
from testgen.workspace.project import Project
from testgen.workspace.secrets import KEY_SUFFIXES, is_secret_name

MAX_COMMITS = 500
"""A longer history is cut short, as by `git clone --depth`. Packing all of a large project's takes a minute."""
_SETTINGS = "[user]\n\tname = TestGen\n\temail = testgen@example.invalid\n[gc]\n\tauto = 0\n"
_BRANCH = "refs/heads/main"


def packed_history(project: Project, spare: Path) -> Path | None:
    """The repository for a project's base, if git knows one. `spare` serves where TESTGEN_HOME is closed."""
    git = repository_of(project.root)
    if not git or not (commit := git.commit(project.commit) if project.commit else git.head):
        return None
    tags = git.ask("for-each-ref", "--format=%(objectname) %(refname) %(*objectname)", "refs/tags")
    key = ascii((str(project.root.resolve()), commit, tags, project.exclude))
    kept = home() / "commits"
    with suppress(OSError):
        kept.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder = (kept if os.access(kept, os.W_OK) else spare).resolve() / hashlib.sha256(
        key.encode()
    ).hexdigest()[:24]
    if not folder.exists():
        forget_unused(kept)
        with Scratch(folder.parent) as new:
            _pack(project, git, commit, tags, Path(new, ".git"))
            with suppress(OSError):  # Another command was quicker.
                Path(new, ".git").rename(folder)
    os.utime(folder)
    return folder


def add_history(history: Path, copy: Path) -> Path:
    """Tests may write to the copy's repository. Returns the folder that must be readable."""
    shutil.copytree(
        history, copy / ".git", ignore=lambda folder, _: ["objects"] if folder == str(history) else []
    )
    (copy / ".git/objects/info").mkdir(parents=True)
    (copy / ".git/objects/info/alternates").write_bytes(os.fsencode(history / "objects") + b"\n")
    return history / "objects"


def _pack(project: Project, git: Git, commit: str, tags: str, target: Path) -> None:
    listed = git.tell("rev-list", f"--max-count={MAX_COMMITS}", "--topo-order", "--parents", commit, "--")
    parents = {child: others for child, *others in map(str.split, listed.splitlines())}
    own_tags = [words[:2] for words in map(str.split, tags.splitlines()) if words[-1] in parents]
    objects = git.tell(
        *("rev-list", "--objects", "--no-walk", "--missing=allow-any", f"--filter=blob:limit={BULK_BYTES}"),
        "--stdin",
        given=_lines(parents),
    )
    named = [line.partition(" ")[::2] for line in objects.split("\n") if line]
    prefix = git.folder
    hidden = _hidden_blobs(project, git, named, prefix)
    wanted = [name for name, _ in (*named, *own_tags) if name not in hidden]

    new = Git(target.parent)
    new.tell("init", "--quiet", "--template=", f"--object-format={'sha1' if len(commit) == 40 else 'sha256'}")
    borrowed = target / "objects/info/alternates"
    borrowed.write_bytes(os.fsencode(git.root.resolve() / git.ask("rev-parse", "--git-path", "objects")))
    # What is packed already is copied as it is. Loose objects are stored, not compressed again.
    options = ("--quiet", "--window=0", "--compression=0", "--delta-base-offset")
    new.tell("pack-objects", *options, str(target / "objects/pack/pack"), given=_lines(wanted))
    borrowed.unlink()
    ends = [
        c for c, others in parents.items() if (set(others) - parents.keys() if others else git.is_shallow)
    ]
    if ends:
        (target / "shallow").write_text("".join(f"{end}\n" for end in ends))
    (target / "packed-refs").write_bytes(
        os.fsencode("".join(f"{a} {b}\n" for a, b in [(commit, _BRANCH), *own_tags]))
    )
    (target / "HEAD").write_text(f"ref: {_BRANCH}\n")
    with (target / "config").open("a") as config:
        config.write(_SETTINGS)
    _write_index(new, f"{commit}:{prefix}", set(wanted))


def _write_index(new: Git, tree: str, present: set[str]) -> None:
    """Files whose content was kept back are marked so that `git status` and `git diff` pass over them."""
    new.ask("read-tree", tree)
    entries = (entry.partition("\t") for entry in new.tell("ls-files", "-z", "--stage").split("\0") if entry)
    absent = "".join(f"{path}\0" for facts, _, path in entries if facts.split()[1] not in present)
    if absent:
        new.tell("update-index", "--skip-worktree", "-z", "--stdin", given=absent)


def _hidden_blobs(project: Project, git: Git, named: list[tuple[str, str]], prefix: str) -> set[str]:
    """The content of secrets and of excluded files, which history would otherwise hand back."""
    excluded = exclusions(project)

    def is_hidden(name: str, path: str) -> bool:
        if path.lower().endswith(KEY_SUFFIXES):
            return "PRIVATE KEY" in git.ask("cat-file", "blob", name)
        is_excluded = excluded and excluded.match_file(path.removeprefix(prefix))
        return bool(is_excluded) or any(map(is_secret_name, path.split("/")))

    suspects = _lines(name for name, path in named if path and is_hidden(name, path))
    kinds = git.tell("cat-file", "--batch-check", given=suspects) if suspects else ""
    return {words[0] for words in map(str.split, kinds.splitlines()) if words[1] == "blob"}


def _lines(names: Iterable[str]) -> str:
    return "".join(f"{name}\n" for name in names)
