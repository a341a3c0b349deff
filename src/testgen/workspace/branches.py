"""Tell a branch's own work from what it was built on, before and after a rebase or a merge."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from testgen.support.errors import InputError
from testgen.workspace.base import Base, content, digest
from testgen.workspace.git import Git

_USUAL_NAMES = ("main", "master", "trunk", "develop")
_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_DEFAULT_BRANCH")
_MAX_BRANCHES = 20


@dataclass(frozen=True)
class BranchPoint:
    """Where the work leaves the branch that it is meant for."""

    ref: str
    commit: str
    is_own: bool = False
    """That branch is the one checked out, so only uncommitted or unpushed work lies past this point."""


def branch_point(git: Git, since: str | None = None) -> BranchPoint:
    """`since` is a ref or a range. Default: the branch that a pull request aims at, or the default branch."""
    if not git.head or git.ignores_root:
        raise InputError(
            f"{git.root} is not in a git repository with a commit, so there is no base to compare with. "
            "Install git, and commit the state that the work starts from."
        )
    if since is not None:
        return BranchPoint(since, git.base_of(since))
    current = current_branch(git)
    for name, is_named in _default_names(git, current):
        refs = [ref for ref in (f"origin/{name}", f"upstream/{name}", name) if git.commit(ref)]
        if name == current and refs[1:]:
            refs.remove(name)
        if refs:
            points = [BranchPoint(ref, git.fork_from(ref), name == current) for ref in refs]
            return min(points, key=lambda point: git.count(f"{point.commit}..HEAD"))
        if is_named:
            raise InputError(f"The base branch {name} is not in this clone. {git.how_to_fetch(name)}")
    others = set(git.ask("for-each-ref", "--format=%(refname:short)", "refs/heads").split()) - {current}
    if current and not others and not git.ask("remote"):
        return BranchPoint(current, git.head, is_own=True)
    raise InputError(
        f"No default branch is here to compare with. Name the base with --since REF. {git.how_to_fetch('main')}"
    )


def current_branch(git: Git) -> str:
    """Empty for a detached head."""
    return git.ask("symbolic-ref", "--quiet", "--short", "HEAD")


def follow_upstream(base: Base, record: str, *, made_here: bool) -> Base:
    """The base with what a rebase or a merge has brought in from others since it was taken.

    `record` is a file that the work itself added, so that a commit which holds it is not upstream's.
    """
    git = base.git
    if not base.commit or not git.head or git.head == base.commit:
        return base
    known = git.commit(base.commit)
    met = {*_meeting_points(git, base), *_merged_with(git, base, record)}
    points = [point for point in sorted(met) if git.read(point, record) is None]
    if not points and not made_here:
        # A clone may have one branch only. Where the agent works, the order of commits is its own choice.
        first = git.ask("rev-list", "HEAD", "--", record).split()[-1:]
        points = [parent for commit in first if (parent := git.commit(f"{commit}^"))]
    if known:
        points = [point for point in points if git.count(f"{known}..{point}")]
    if not points:
        return base
    point = min(points, key=lambda each: git.count(f"{each}..HEAD"))
    fork = git.ask("merge-base", known, point) if known else ""
    own = {path: digest(git.read(base.commit, path)) for path in git.between(fork, known)} if known else {}
    theirs = set(git.between(fork, point))
    kept = {
        path: wanted
        for path, wanted in (own | dict(base.uncommitted)).items()
        if not ((path in theirs or not known) and _is_upstreams(git, point, path))
    }
    return replace(base, commit=point, uncommitted=kept)


def _is_upstreams(git: Git, point: str, path: str) -> bool:
    now = content(git.root, path)
    return now is not None and digest(now) == digest(git.read(point, path))


def _meeting_points(git: Git, base: Base) -> Iterator[str]:
    """Where the work meets each of the other branches, unless that holds commits made on this one since the base."""
    recent = ("--sort=-committerdate", f"--count={_MAX_BRANCHES}", "--format=%(refname:short)")
    current = current_branch(git)
    usual = (f"{remote}{name}" for name in _USUAL_NAMES for remote in ("", "origin/"))
    names = git.ask("for-each-ref", *recent, "refs/heads", "refs/remotes").split()
    names += git.ask("for-each-ref", "--format=%(refname:short)", *_full_names(usual)).split()
    made_here = ("--walk-reflogs", "--grep-reflog=^commit", "--format=%H")
    own = set(git.ask("log", *made_here, current, "--").split()) if current else set()
    for point in {git.ask("merge-base", "HEAD", name) for name in {*names} - {current}} - {""}:
        if own.isdisjoint(git.ask("rev-list", f"{base.commit}..{point}").split()):
            yield point


def _merged_with(git: Git, base: Base, record: str) -> Iterator[str]:
    """Both sides of each merge that the work took part in. Either branch may have been deleted since."""
    merges = git.ask("log", "--merges", f"--max-count={_MAX_BRANCHES}", "--format=%P", f"{base.commit}..HEAD")
    for parents in map(str.split, merges.splitlines()):
        if any(git.read(parent, record) is not None for parent in parents):
            yield from parents


def _full_names(names: Iterator[str]) -> list[str]:
    return [f"refs/{'remotes' if '/' in name else 'heads'}/{name}" for name in names]


def _default_names(git: Git, current: str) -> Iterator[tuple[str, bool]]:
    """Each name to try, and whether CI has named it."""
    yield from ((name, True) for variable in _TARGET_VARIABLES if (name := os.environ.get(variable)))
    remote = git.ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD").removeprefix("origin/")
    # In a clone of a checkout, the remote's head is merely the branch that was checked out there.
    is_doubtful = remote == current or (not current and git.commit(f"origin/{remote}") == git.head)
    names = [*_USUAL_NAMES, remote] if is_doubtful else [remote, *_USUAL_NAMES]
    is_alone = git.ask("config", "remote.origin.fetch").endswith(f"/{remote}")
    for name in filter(None, names):
        if name in _USUAL_NAMES or not is_alone:
            yield name, False
