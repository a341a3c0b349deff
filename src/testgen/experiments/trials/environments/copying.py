"""A Dockerfile's COPY, for environments that have no builder."""

import posixpath
from pathlib import Path

from pathspec import GitIgnoreSpec

from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import Environment
from testgen.experiments.trials.environments.dockerfile import Instruction
from testgen.support.errors import InputError, SandboxError
from testgen.support.files import read_text
from testgen.tasks.layout import inside


def copy_in(step: Instruction, words: list[str], context: Path, environment: Environment) -> None:
    """`words` are the sources and then the destination."""
    if len(words) < 2:
        raise InputError(f"{step.place}: `{step}` needs a source and a destination. Correct it.")
    target = posixpath.join(environment.workdir, words[-1])
    sources = [source for pattern in words[:-1] for source in _sources(step, pattern, context)]
    is_folder = target.endswith(("/", "/.")) or sources[1:] or sources[0].is_dir()
    if is_folder or environment.holds('test -d "$1"', target):
        files = {name: path for source in sources for name, path in _contents(source, context).items()}
    else:
        target, name = posixpath.split(target)
        files = {name: sources[0].resolve()}
    try:
        environment.put(files, target)
    except SandboxError:
        raise SandboxError(
            f"{step.place}: under bubblewrap `{step}` cannot write to {target}, for the host's programs "
            "are read-only. Use --sandbox docker or podman."
        ) from None
    if mode := step.flags.get("chmod"):
        environment.errand('cd -- "$1" && shift && chmod -- "$@"', target, mode, *files)
    if "chown" in step.flags:
        environment.note(f"`{step}`: --chown is left out, since bubblewrap has one user.")


def _sources(step: Instruction, pattern: str, context: Path) -> list[Path]:
    relative = posixpath.normpath(pattern.lstrip("/") or ".")
    if relative == ".":
        return [context]
    climbs = relative.partition("/")[0] == ".."
    found = [] if climbs else sorted(context.glob(relative.replace("**", "*")))
    if climbs or not all(inside(context, path) for path in found):
        raise InputError(
            f"{step.place}: {pattern} leads out of the task's files. Put it beside the Dockerfile."
        )
    if not found:
        raise InputError(f"{step.place}: there is no {pattern} to copy. Put it beside the Dockerfile.")
    return found


def _contents(source: Path, context: Path) -> dict[str, Path]:
    """A folder's content, or a file under its own name, less what .dockerignore names."""
    found = tree(source) if source.is_dir() else {source.name: source}
    ignored = _ignored(context)
    return {
        name: path.resolve() if path == source else path
        for name, path in found.items()
        if not ignored.match_file(path.relative_to(context))
    }


def _ignored(context: Path) -> GitIgnoreSpec:
    """Unlike git's, Docker's patterns all start at the top."""
    path = context / ".dockerignore"
    lines = read_text(path).split("\n") if path.is_file() and inside(context, path) else []
    patterns = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    return GitIgnoreSpec.from_lines(
        ("!/" if pattern.startswith("!") else "/") + posixpath.normpath(pattern.lstrip("!/"))
        for pattern in patterns
    )
