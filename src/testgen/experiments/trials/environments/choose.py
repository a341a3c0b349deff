"""Build a task's environment with the back end that was named, or the best one that works here."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import KIT, EnvironmentSpec, TaskEnvironment, build_context
from testgen.experiments.trials.environments.bubblewrap import open_bubblewrap
from testgen.experiments.trials.environments.containers import NoImageError, open_container
from testgen.experiments.trials.environments.dockerfile import read_dockerfile
from testgen.experiments.trials.environments.replay import DockerfileReplay
from testgen.sandbox.bubblewrap import Bubblewrap
from testgen.sandbox.engine import Engine
from testgen.sandbox.supervised import complaint
from testgen.support.errors import InputError, SandboxError
from testgen.tasks.sets.harbor import DEFAULT_WORKDIR

_ENGINES = ("docker", "podman")
_CLEAR = f"""\
for path in /tests /solution; do if [ -e $path ] || [ -L $path ]; then rm -rf $path && echo $path; fi; done
rm -rf /logs/verifier; mkdir -p "$1" /logs/agent /logs/verifier /logs/artifacts {KIT}/bin
chmod 777 /logs /logs/agent /logs/verifier /logs/artifacts {KIT} {KIT}/bin 2>/dev/null; :
"""


def check_sandbox(name: str) -> None:
    """Refuse at once a back end that no task could use."""
    if name not in ("auto", "bubblewrap", *_ENGINES):
        raise InputError(
            f"--sandbox {name}: a trial needs its own /app and /logs. Choose auto, docker, podman or bubblewrap."
        )
    if name in _ENGINES and (problem := _engine_problem(Engine(name).name)):
        raise SandboxError(f"{name} does not work here ({problem}). Start it, or choose another sandbox.")
    if name == "bubblewrap":
        Bubblewrap()


@contextmanager
def open_environment(spec: EnvironmentSpec) -> Iterator[TaskEnvironment]:
    """The task's machine, built and ready, with no hidden test or reference on it."""
    with ExitStack() as stack:
        environment = _open(spec, stack)
        for path in environment.run_script(_CLEAR, environment.workdir, as_root=True).split():
            environment.note(f"The Dockerfile made {path}, which is removed before the agent starts.")
        if not spec.task.folder:
            entry = spec.task.entry
            files = {name: text.encode() for name, text in entry.files.items()}
            environment.put(
                {**(tree(entry.workspace) if entry.workspace else {}), **files}, environment.workdir
            )
        if spec.task.offline and spec.agent_is_online and spec.network != "none":
            environment.note(
                "The task restricts the network, but the agent has all of it, to reach its model."
            )
        yield environment


def _open(spec: EnvironmentSpec, stack: ExitStack) -> TaskEnvironment:
    name = _automatic(spec) if spec.sandbox == "auto" else spec.sandbox
    if name == "bubblewrap":
        return _under_bubblewrap(spec, stack)
    try:
        environment = stack.enter_context(open_container(spec, Engine(name)))
    except NoImageError as error:
        if spec.sandbox != "auto" or not shutil.which("bwrap"):
            raise
        replayed = _under_bubblewrap(spec, stack)
        replayed.notes.insert(0, f"{str(error).rpartition(' Pull it')[0]} bubblewrap is used instead.")
        return replayed
    dockerfile = spec.task.folder and spec.task.folder.dockerfile
    if dockerfile and any(step.keyword == "ENTRYPOINT" for step in read_dockerfile(dockerfile)):
        environment.note("The Dockerfile's ENTRYPOINT is not run.")
    return environment


def _automatic(spec: EnvironmentSpec) -> str:
    """A task that has no image of its own gains nothing from a container."""
    if not spec.task.folder and shutil.which("bwrap"):
        return "bubblewrap"
    return next((name for name in _ENGINES if shutil.which(name) and not _engine_problem(name)), "bubblewrap")


@cache
def _engine_problem(name: str) -> str | None:
    return complaint([name, "info"])


def _under_bubblewrap(spec: EnvironmentSpec, stack: ExitStack) -> TaskEnvironment:
    task = spec.task.folder
    if task and task.docker_image and not task.dockerfile:
        raise SandboxError(
            f"{task.folder}: it has only the image {task.docker_image}, and no Dockerfile for bubblewrap "
            "to replay. Use --sandbox docker or podman."
        )
    environment = stack.enter_context(open_bubblewrap(spec))
    if task and task.dockerfile:
        with build_context(task) as context:
            DockerfileReplay(environment, context, spec.python, spec.task.build_seconds).play(task.dockerfile)
        # Only the replay knows a WORKDIR that names a variable, and task.toml overrides it.
        if environment.workdir == "/" or task.workdir != DEFAULT_WORKDIR:
            environment.workdir = task.workdir
    environment.variables |= spec.task.variables
    return environment
