"""Ask git what changed, without letting the repository's own settings start a program."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from testgen.support.errors import InputError

_SECONDS = 120
_MAX_COMMITS = _MAX_VERSIONS = 50
_SETTINGS = (
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    "core.quotePath=false",
)
# With no protocol allowed, a partial clone cannot fetch, and so cannot start its ssh or helper command.
_VARIABLES = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_FOREIGN = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_DIFF_OPTS")
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=all", "--relative")
_STATUSES = {"A": "added", "D": "deleted"}
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))? @@")

Span = tuple[int, int]
"""The first and the last line."""


@dataclass
class Git:
    root: Path

    @cached_property
    def head(self) -> str | None:
        """None without git, a repository or a commit."""
        return self.commit("HEAD") if self.may_be_repository else None

    @property
    def may_be_repository(self) -> bool:
        """Known without starting git."""
        real = self.root.resolve()
        return any(os.path.lexists(folder / ".git") for folder in (real, *real.parents))

    def commit(self, ref: str) -> str | None:
        if ref.startswith("-") or not ref.isprintable():
            return None
        return self.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}") or None

    def base_of(self, since: str) -> str:
        """The commit that a ref or a range starts from. For a branch, where the work left it."""
        start, _, end = re.sub(r"\.\.\.", "..", since.strip()).partition("..")
        if not self.head:
            raise InputError(f"--since {since}: {self.root} is not a git repository with a commit. Use one.")
        first, last = self.commit(start), self.commit(end or "HEAD")
        if not first or not last:
            fetch = f" {self.how_to_fetch(start.removeprefix('origin/'))}" if self.ask("remote") else ""
            raise InputError(
                f"--since {since}: git knows no such commit. Give a branch, a tag or a hash.{fetch}"
            )
        if last != self.head:
            raise InputError(f"--since {since}: tests run on the files as they are. Check out {end} first.")
        return self.fork_from(start)

    def fork_from(self, ref: str) -> str:
        """The last commit that the work shares with a ref."""
        if found := self.ask("merge-base", self.commit(ref) or "", "HEAD"):
            return found
        if self.is_shallow:
            name = ref.removeprefix("origin/")
            raise InputError(f"This clone is too shallow to reach {ref}. {self.how_to_fetch(name)}")
        raise InputError(f"{ref} shares no history with the work. Name its real base with --since REF.")

    @cached_property
    def folder(self) -> str:
        """The way from the top of the repository to the workspace, with a slash at its end unless it is empty."""
        return self.ask("rev-parse", "--show-prefix")

    @cached_property
    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def how_to_fetch(self, branch: str) -> str:
        refspec = shlex.quote(f"+refs/heads/{branch}:refs/remotes/origin/{branch}")
        deep = " --unshallow" if self.is_shallow else ""
        return f"To fetch it: `git fetch{deep} origin {refspec}`, or `fetch-depth: 0` in GitHub's checkout."

    def count(self, span: str) -> int:
        """The number of commits in a range."""
        return int(self.ask("rev-list", "--count", span, "--") or 0)

    def between(self, first: str | None, last: str | None) -> list[str]:
        """The paths that differ between two commits. None, if either is not at hand."""
        if not first or not last:
            return []
        return self.tell(*_DIFF, "--name-only", "-z", "--no-renames", first, last, "--").split("\0")[:-1]

    def base_before(self, moment: datetime) -> str:
        """The last commit older than the moment, or the empty tree if the whole history is newer."""
        before = f"--min-age={max(0, int(moment.timestamp()) - 1)}"
        return self.ask("rev-list", "-1", "--first-parent", before, "HEAD", "--") or self._empty_tree

    def first_touched(self, paths: Sequence[str]) -> list[float]:
        """When the oldest commit of these paths was made, if there is one."""
        return [float(time) for time in self.ask("log", "--format=%ct", "HEAD", "--", *paths).split()[-1:]]

    def subjects(self, base: str) -> list[str]:
        span = "HEAD" if base == self._empty_tree else f"{base}..HEAD"
        return self.ask("log", f"--max-count={_MAX_COMMITS}", "--format=%h %s", span, "--", ".").splitlines()

    def changes(self, base: str) -> dict[str, str]:
        """`added`, `modified` or `deleted`, by path. Uncommitted and untracked files are included."""
        words = self.tell(*_DIFF, "--name-status", "-z", "--no-renames", base, "--").split("\0")
        tracked = {
            path: _STATUSES.get(s, "modified") for s, path in zip(words[::2], words[1::2], strict=False)
        }
        return tracked | dict.fromkeys(self._others(), "added")

    def moved_submodules(self, base: str) -> list[str]:
        listing = self.ask(*_DIFF, "--ignore-submodules=dirty", "--raw", "-z", "--no-renames", base, "--")
        return [path for entry, path in pairwise(listing.split("\0")) if entry.startswith(":160000 160000")]

    def changed_elsewhere(self, base: str) -> list[str]:
        """In the repository but outside this folder, such as in a monorepo's other packages."""
        listing = self.ask(*_DIFF, "--no-relative", "--name-only", "-z", base, "--") if self.folder else ""
        return [path for path in listing.split("\0") if path and not path.startswith(self.folder)]

    def changed_lines(self, base: str, paths: Sequence[str]) -> dict[str, list[Span]]:
        """The lines as they are numbered now. A deletion counts as a change to the line above it."""
        options = ("--unified=0", "--inter-hunk-context=0", "--no-prefix", "--no-renames")
        spans: dict[str, list[Span]] = {}
        patches = f"\n{self.tell(*_DIFF, *options, base, '--', *paths)}" if paths else ""
        for patch in patches.split("\ndiff --git ")[1:]:
            lines = patch.split("\n")
            path = next((line[4:].rstrip("\t") for line in lines if line.startswith("+++ ")), "")
            hunks = [(int(m[1]), int(m[2] or 1)) for line in lines if (m := _HUNK.match(line))]
            spans[path] = [(max(start, 1), max(start, 1, start + count - 1)) for start, count in hunks]
        return spans

    def ignored_files(self) -> list[str]:
        """Those that are ignored one by one, such as `.env`, and not whole folders."""
        return [path for path in self._others("--ignored", "--directory") if not path.endswith("/")]

    def unwatched(self) -> list[str]:
        """Files that git was told not to look at, so that no diff shows them. Those of a sparse checkout are absent."""
        entries = self.tell("ls-files", "-z", "-v").split("\0")
        hidden = (entry[2:] for entry in entries if entry[:1] == "S" or entry[:1].islower())
        return [path for path in hidden if (self.root / path).exists()]

    @cached_property
    def ignores_root(self) -> bool:
        """Whether the workspace only lies in the folder of a repository that does not track it."""
        return bool(self.folder) and not self.ask("ls-tree", "--name-only", "HEAD", ".")

    def read(self, commit: str, path: str) -> bytes | None:
        done = self._start([*self._settings, "cat-file", "blob", f"{commit}:./{path}"])
        return None if done.returncode else done.stdout

    def versions(self, commit: str, path: str) -> Iterator[bytes | None]:
        """A file's latest contents in a commit's history, newest first."""
        commits = self.ask("rev-list", f"--max-count={_MAX_VERSIONS}", commit, "--", path).split()
        return (self.read(found, path) for found in commits)

    def _others(self, *options: str) -> list[str]:
        listed = self.tell("ls-files", "-z", "--others", "--exclude-standard", *options)
        return [path for path in listed.split("\0") if path]

    @cached_property
    def _empty_tree(self) -> str:
        return self.tell("hash-object", "-t", "tree", "--stdin").strip()

    @cached_property
    def _settings(self) -> list[str]:
        """A diff of the working tree pipes files through any filter that the repository defines."""
        keys = self._start(["config", "-z", "--name-only", "--get-regexp", r"^filter\."]).stdout
        filters = {key.rpartition(".")[0] for key in os.fsdecode(keys).split("\0") if key}
        if odd := [name for name in filters if "=" in name]:
            raise InputError(f"git's setting {odd[0]!r} cannot be switched off for a safe diff. Rename it.")
        off = (f"{name}.{key}" for name in filters for key in ("clean=", "process=", "required=false"))
        return [word for setting in (*_SETTINGS, *off) for word in ("-c", setting)]

    def ask(self, *arguments: str) -> str:
        """Nothing, if git has no answer."""
        done = self._start([*self._settings, *arguments])
        return "" if done.returncode else done.stdout.decode(errors="replace").strip()

    def tell(self, *arguments: str, given: str = "") -> str:
        done = self._start([*self._settings, *arguments], os.fsencode(given))
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise InputError(f"git {arguments[0]} failed ({said}). Check the repository with `git status`.")
        return os.fsdecode(done.stdout)

    def _start(self, arguments: list[str], given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = ["git", "--no-pager", "--literal-pathspecs", *arguments]
        env = {name: value for name, value in os.environ.items() if name not in _FOREIGN} | _VARIABLES
        try:
            return subprocess.run(
                command,
                cwd=self.root,
                env=env,
                input=given,
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return subprocess.CompletedProcess(command, 1, b"", str(error).encode())
