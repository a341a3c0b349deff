"""What a task's own files ask of its machine. Each setting is honoured or refused, and none is passed over.

The names are those of Harbor 0.26 and Terminal-Bench 1. One that is not listed here is refused, since it
may bear on the reward.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from testgen.support.errors import InputError
from testgen.tasks.sets.fields import Fields
from testgen.tasks.sets.harbor import HarborTask, read_settings

PUBLIC, NO_NETWORK, ALLOWLIST = "public", "no-network", "allowlist"

_NETWORK = ("network_mode", "allowed_hosts")
# These are read here or by `read_harbor_task`, or only describe the task.
_KNOWN = {
    "": (
        *("version", "schema_version", "task", "metadata", "source", "artifacts"),
        *("multi_step_reward_strategy", "agent", "verifier", "environment", "solution"),
    ),
    "agent": ("timeout_sec", "user", *_NETWORK),
    "verifier": ("timeout_sec", "user", "env", *_NETWORK),
    "solution": ("env",),
    "environment": (
        *("build_timeout_sec", "docker_image", "workdir", "env", "allow_internet", *_NETWORK),
        *("cpus", "memory", "memory_mb", "storage", "storage_mb", "gpu_types"),
    ),
}
_KNOWN_IN_TASK_YAML = (
    *("instruction", "author_name", "author_email", "difficulty", "category", "tags", "disable_asciinema"),
    *("max_agent_timeout_sec", "max_test_timeout_sec", "estimated_duration_sec"),
    *("expert_time_estimate_min", "junior_time_estimate_min"),
)
# With these values a setting asks for nothing but what every trial gets.
_USUAL: dict[str, Collection[Any]] = {
    "steps": [[]],
    "verifier.environment_mode": ["shared"],
    "verifier.restart_environment": [False],
    "verifier.collect": [[]],
    "environment.os": ["linux", "Linux"],
    "environment.gpus": [0],
    "environment.mcp_servers": [[]],
    "parser_name": ["pytest"],
    "run_tests_in_same_shell": [False],
}
_MEANINGS = {
    "steps": "several steps",
    "verifier.environment_mode": "a machine for the verifier",
    "verifier.environment": "a machine for the verifier",
    "environment.gpus": "a GPU",
}

_IGNORE_FILE = ".harborignore"
_COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml")
_KNOWN_IN_SERVICE = (
    *("environment", "working_dir", "user", "container_name", "expose"),
    *("tty", "stdin_open", "stop_signal", "stop_grace_period"),
)
# What the two harnesses, and their templates for new tasks, put in every service.
_USUAL_IN_SERVICE: dict[str, Collection[Any]] = {
    "build": [
        *(".", {"dockerfile": "Dockerfile"}),
        *({"context": place} for place in (".", "${CONTEXT_DIR}")),
        *({"context": place, "dockerfile": "Dockerfile"} for place in (".", "${CONTEXT_DIR}")),
    ],
    "image": ["${MAIN_IMAGE_NAME}", "${T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME}"],
    "command": [["sh", "-c", "sleep infinity"], ["sleep", "infinity"], "sleep infinity"],
    "deploy": [{"resources": {"limits": {"cpus": "${CPUS}", "memory": "${MEMORY}"}}}],
}
_LOG_VOLUME = re.compile(r"\$\{\w+_LOGS_PATH\}:\$\{\w+_LOGS_PATH\}")
_FROM_HOST = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")


class _CannotHonourError(Exception):
    """The file and the setting. Who can honour it depends on the task's format."""


@dataclass(frozen=True)
class Phase:
    """The agent's turn, or the verifier's."""

    user: str | None = None
    """None for the image's own."""
    network: str = PUBLIC


@dataclass(frozen=True)
class Setup:
    workdir: str | None = None
    """None for the image's own."""
    agent: Phase = Phase()
    verifier: Phase = Phase()
    verifier_needs_network: bool = False
    """The task says so of the verifier in particular."""
    variables: Mapping[str, str] = field(default_factory=dict)
    verifier_variables: Mapping[str, str] = field(default_factory=dict)
    solution_variables: Mapping[str, str] = field(default_factory=dict)
    has_artifacts: bool = False


def read_setup(task: HarborTask) -> Setup:
    """Raises `InputError` for a setting that only the task's own harness can honour."""
    try:
        return _setup(task)
    except _CannotHonourError as error:
        harness = "harbor run" if task.format == "harbor" else "tb run"
        raise InputError(f"{error}. Change that, or run the task with `{harness}`.") from None


def _setup(task: HarborTask) -> Setup:
    service = _main_service(task)
    if task.format == "harbor":
        config = read_settings(task.folder / "task.toml")
        _refuse(config, [name for section in _KNOWN for name in _unknown_in(config, section)])
        for path in (*task.tests.rglob(_IGNORE_FILE), *(task.folder / "solution").rglob(_IGNORE_FILE)):
            raise _CannotHonourError(f"{path}: TestGen cannot honour such a file")
    else:
        config = read_settings(task.folder / "task.yaml")
        _refuse(config, list(_unknown(config, _KNOWN_IN_TASK_YAML, _USUAL)))
    environment, verifier = config.table("environment"), config.table("verifier")
    network = _network(
        environment, PUBLIC if environment.flag("allow_internet") in (True, None) else NO_NETWORK
    )

    def phase(section: Fields) -> Phase:
        return Phase(section.text("user") or service.text("user"), _network(section, network))

    return Setup(
        workdir=_workdir(environment, "workdir") or _workdir(service, "working_dir"),
        agent=phase(config.table("agent")),
        verifier=phase(verifier),
        verifier_needs_network=verifier.text("network_mode") == PUBLIC,
        variables=_service_variables(service) | _variables(environment.table("env")),
        verifier_variables=_variables(verifier.table("env")),
        solution_variables=_variables(config.table("solution").table("env")),
        has_artifacts=bool(config.values.get("artifacts")),
    )


def _unknown_in(config: Fields, section: str) -> Iterator[str]:
    table = config.table(section) if section else config
    return _unknown(table, _KNOWN[section], _USUAL, f"{section}." if section else "")


def _unknown(
    table: Fields, known: Collection[str], usual: Mapping[str, Collection[Any]], prefix: str = ""
) -> Iterator[str]:
    for name, value in table.values.items():
        if name not in known and value is not None and value not in usual.get(f"{prefix}{name}", ()):
            yield f"{prefix}{name}"


def _refuse(file: Fields, names: list[str]) -> None:
    if names:
        named = ", ".join(
            f"`{name}`" + (f" ({_MEANINGS[name]})" if name in _MEANINGS else "") for name in names
        )
        raise _CannotHonourError(f"{file.source}: TestGen cannot honour {named}")


def _network(section: Fields, otherwise: str) -> str:
    mode = section.text("network_mode") or otherwise
    if mode not in (PUBLIC, NO_NETWORK, ALLOWLIST):
        raise section.wrong("network_mode", f"{PUBLIC}, {NO_NETWORK} or {ALLOWLIST}")
    if section.words("allowed_hosts") and section.text("network_mode") != ALLOWLIST:
        raise section.wrong("network_mode", f"{ALLOWLIST} where there are `allowed_hosts`")
    return mode


def _workdir(section: Fields, name: str) -> str | None:
    if (path := section.text(name)) and ("$" in path or not path.startswith("/")):
        raise section.wrong(name, "an absolute path with no variable in it")
    return posixpath.normpath(path) if path else None


def _variables(table: Fields) -> dict[str, str]:
    """`${NAME}` asks for one of the user's variables. A task gets only the default that it gives."""
    variables = {}
    for name in table.values:
        text = table.text(name) or ""
        if (asked := _FROM_HOST.fullmatch(text)) and asked[2] is None:
            raise _wants_a_variable(table, name)
        variables[name] = asked[2] if asked else text
    return variables


def _wants_a_variable(table: Fields, name: str) -> _CannotHonourError:
    return _CannotHonourError(
        f"{table.source}: `{name}` takes a variable of your machine, and TestGen gives a task none"
    )


def _main_service(task: HarborTask) -> Fields:
    """The agent's machine in the task's Compose file, which must have no other."""
    path = next((path for name in _COMPOSE_FILES if (path := task.environment / name).is_file()), None)
    if path is None:
        return Fields({}, task.folder)
    compose = read_settings(path)
    services = compose.table("services")
    # Harbor adds `main` itself, so there even a lone service of another name is a second one.
    main = "main" if task.format == "harbor" else next(iter(services.values), "client")
    if others := [str(name) for name in services.values if name != main]:
        raise _CannotHonourError(f"{path}: it needs several services ({main}, {', '.join(others)})")
    service = services.table(main)
    has_own_volumes = not isinstance(volumes := service.values.get("volumes") or [], list) or not all(
        _LOG_VOLUME.fullmatch(str(volume)) for volume in volumes
    )
    known = (*_KNOWN_IN_SERVICE, *(() if has_own_volumes else ("volumes",)))
    in_service = (f"{main}.{name}" for name in _unknown(service, known, _USUAL_IN_SERVICE))
    _refuse(compose, [*_unknown(compose, ("services", "version", "name"), {}), *in_service])
    return service


def _service_variables(service: Fields) -> dict[str, str]:
    """Compose takes a list or a table, and fills in the user's variables anywhere in a value."""
    given = service.values.get("environment") or {}
    if isinstance(given, list):
        parts = (str(line).partition("=") for line in given)
        given = {name: value if equals else None for name, equals, value in parts}
    table, variables = Fields(given, f"{service.source}, `environment`"), {}
    for name, value in table.values.items():
        text = str(value).lower() if isinstance(value, bool) else table.text(name)
        if name == "TEST_DIR" and (text == "/tests" or "TEST_DIR" in (text or "")):
            continue  # every verifier is given it
        default = _FROM_HOST.fullmatch(text or "")
        text = default[2] if default else text
        if text is None or "$" in text.replace("$$", ""):
            raise _wants_a_variable(table, name)
        variables[str(name)] = text.replace("$$", "$")
    return variables
