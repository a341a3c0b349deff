"""Build a task's environment with the back end that was named, or the best one that works here."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from testgen.experiments.trials.environments.archives import Files, tree
from testgen.experiments.trials.environments.base import KIT, EnvironmentSpec, TaskEnvironment, build_context
from testgen.experiments.trials.environments.bubblewrap import open_bubblewrap
from testgen.experiments.trials.environments.containers import NoImageError, open_container
from testgen.experiments.trials.environments.replay import DockerfileReplay, is_root
from testgen.experiments.trials.setup import ALLOWLIST, NO_NETWORK, PUBLIC
from testgen.experiments.trials.tasks import TrialTask
from testgen.experiments.trials.verifier.direct import only_pytest
from testgen.sandbox.bubblewrap import Bubblewrap, bubblewrap_works
from testgen.sandbox.engine import Engine
from testgen.sandbox.supervised import complaint
from testgen.support.errors import InputError, SandboxError
from testgen.support.files import read_text
from testgen.tasks.sets.harbor import DEFAULT_WORKDIR, HarborTask

_ENGINES = ("docker", "podman")
_OTHER_NETWORK = "Run it with `harbor run`, or set the rule aside with --network host or --network none."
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
    _check_network(spec)
    with ExitStack() as stack:
        environment = _open(spec, stack)
        environment.workdir = _workdir(spec.task, environment)
        environment.user = spec.task.setup.agent.user
        for path in environment.run_script(_CLEAR, environment.workdir, as_root=True).split():
            environment.note(f"The Dockerfile made {path}, which is removed before the agent starts.")
        if files := _starting_files(spec.task):
            environment.put(files, environment.workdir)
        for note in _differences(spec):
            environment.note(note)
        yield environment


def _check_network(spec: EnvironmentSpec) -> None:
    setup = spec.task.setup
    if spec.network:
        return
    if ALLOWLIST in (setup.agent.network, setup.verifier.network):
        raise InputError(
            f"{spec.task.source}: `network_mode` allows only some hosts, which TestGen cannot enforce. {_OTHER_NETWORK}"
        )
    if spec.program and setup.agent.network == NO_NETWORK:
        raise InputError(
            f"{spec.task.source}: `network_mode` forbids the network, "
            f"and {spec.program.name} has to reach its model. {_OTHER_NETWORK}"
        )


def _workdir(task: TrialTask, environment: TaskEnvironment) -> str:
    """The task's own, or else the image's. The whole root cannot be copied out to be judged."""
    if not task.folder:
        return DEFAULT_WORKDIR
    if (workdir := task.setup.workdir or environment.workdir) != "/":
        return workdir
    if task.folder.workdir == "/":
        raise InputError(f"{task.source}: its working folder is the root. Set another with WORKDIR.")
    if task.folder.format == "harbor":
        environment.note(f"The task sets no WORKDIR, so {DEFAULT_WORKDIR} is used where Harbor would use /.")
    return DEFAULT_WORKDIR


def _starting_files(task: TrialTask) -> Files:
    if not (harbor := task.folder):
        files = {name: text.encode() for name, text in task.entry.files.items()}
        return {**(tree(task.entry.workspace) if task.entry.workspace else {}), **files}
    # Where there is nothing to build with them, Harbor copies the environment's files in.
    is_built = harbor.dockerfile or (harbor.environment / "docker-compose.yaml").exists()
    return tree(harbor.environment) if harbor.docker_image and not is_built else {}


def _differences(spec: EnvironmentSpec) -> Iterator[str]:
    setup = spec.task.setup
    modes = {setup.agent.network, setup.verifier.network}
    if spec.network and modes - {PUBLIC} and (spec.network != "none" or modes != {NO_NETWORK}):
        yield f"--network {spec.network} replaces the task's `network_mode`."
    if not spec.network and setup.agent.network == NO_NETWORK and spec.agent_is_online:
        yield "The task forbids the network, so the agent had none. --network host would let it reach a model."
    if setup.has_artifacts:
        yield "The task's `artifacts` are not collected. The working folder and the logs are kept."


def _open(spec: EnvironmentSpec, stack: ExitStack) -> TaskEnvironment:
    name = _automatic(spec) if spec.sandbox == "auto" else spec.sandbox
    if name == "bubblewrap":
        return _under_bubblewrap(spec, stack)
    try:
        return stack.enter_context(open_container(spec, Engine(name)))
    except NoImageError as error:
        if spec.sandbox != "auto" or not bubblewrap_works():
            raise
        replayed = _under_bubblewrap(spec, stack)
        replayed.notes.insert(0, f"{str(error).rpartition(' Pull it')[0]} bubblewrap is used instead.")
        return replayed


def _automatic(spec: EnvironmentSpec) -> str:
    """A task that has no image of its own gains nothing from a container."""
    if not spec.task.folder and bubblewrap_works():
        return "bubblewrap"
    if engine := next((name for name in _ENGINES if shutil.which(name) and not _engine_problem(name)), None):
        return engine
    try:
        return Bubblewrap().name
    except SandboxError as error:
        raise SandboxError(f"{error} Or install Podman: Landlock cannot give a trial its own /app.") from None


@cache
def _engine_problem(name: str) -> str | None:
    return complaint([name, "info"])


def _under_bubblewrap(spec: EnvironmentSpec, stack: ExitStack) -> TaskEnvironment:
    task, setup = spec.task.folder, spec.task.setup
    if task and (obstacle := _beyond_bubblewrap(spec, task)):
        raise SandboxError(f"{task.folder}: {obstacle}. Use --sandbox docker or podman.")
    environment = stack.enter_context(open_bubblewrap(spec))
    if task and task.dockerfile:
        with build_context(task) as context:
            replay = DockerfileReplay(environment, context, spec.python, spec.task.build_seconds)
            replay.play(task.dockerfile)
        if not (replay.knows_workdir or setup.workdir):
            raise SandboxError(
                f"{task.dockerfile}: bubblewrap cannot look up the WORKDIR of its base image. "
                "Add a WORKDIR with an absolute path, or use --sandbox docker or podman."
            )
    environment.variables |= setup.variables
    return environment


def _beyond_bubblewrap(spec: EnvironmentSpec, task: HarborTask) -> str | None:
    setup = spec.task.setup
    if task.docker_image and not task.dockerfile:
        return f"it has only the image {task.docker_image}, and no Dockerfile for bubblewrap to replay"
    for user in (setup.agent.user, setup.verifier.user):
        if user and not is_root(user):
            return f"`user` names {user}, and bubblewrap has only root"
    needs_network = setup.verifier_needs_network and spec.network != "none"
    if needs_network and task.test_script and not only_pytest(read_text(task.test_script)):
        return "the verifier's `network_mode` is public, and under bubblewrap only the agent has a network"
    return None
