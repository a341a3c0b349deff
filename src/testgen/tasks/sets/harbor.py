"""Read a Harbor (Terminal-Bench 2) or Terminal-Bench 1 task folder."""

import os
import posixpath
import re
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path
from typing import Literal

from testgen.support.errors import InputError
from testgen.support.files import read_text
from testgen.tasks.sets.fields import Fields

DEFAULT_WORKDIR = "/app"
_CANARY = re.compile(r"\s*(?:<!--.*canary.*-->|#.*canary.*)?\s*", re.I)


@dataclass(frozen=True)
class HarborTask:
    """A benchmark task. Optional paths are None when the task lacks them; limits, when it sets none."""

    id: str
    format: Literal["harbor", "terminal-bench-1"]
    folder: Path
    instruction: str
    environment: Path
    """The folder that the Dockerfile copies from."""
    dockerfile: Path | None
    solution_script: Path | None
    tests: Path
    test_script: Path | None
    workdir: str = DEFAULT_WORKDIR
    """As far as the task's files tell. A trial asks the built image."""
    docker_image: str | None = None
    agent_timeout_seconds: float | None = None
    verifier_timeout_seconds: float | None = None
    build_timeout_seconds: float | None = None
    memory_mb: int | None = None
    cpus: float | None = None
    difficulty: str | None = None
    category: str | None = None
    tags: tuple[str, ...] = ()


def is_harbor_task(folder: Path) -> bool:
    """Whether the folder is one task in either format."""
    return any(os.path.isfile(folder / name) for name in ("task.toml", "instruction.md", "task.yaml"))  # noqa: PTH113


def read_harbor_task(folder: Path) -> HarborTask:
    """The task in a folder of either format."""
    if not is_harbor_task(folder):
        raise InputError(f"{folder}: has no instruction.md or task.yaml. Name a benchmark task's folder.")
    folder = folder.resolve()
    is_first = (folder / "task.yaml").is_file() and not (folder / "instruction.md").is_file()
    return _terminal_bench_1(folder) if is_first else _harbor(folder)


def _harbor(folder: Path) -> HarborTask:
    config = read_settings(folder / "task.toml")
    version = config.text("schema_version") or config.text("version") or "1.0"
    if version.partition(".")[0] != "1":
        raise InputError(f"{config.source}: format version {version} is not 1.x. Upgrade TestGen.")
    metadata, environment = config.table("metadata"), config.table("environment")
    dockerfile = _existing(folder / "environment/Dockerfile")
    return HarborTask(
        id=folder.name,
        format="harbor",
        folder=folder,
        instruction=_instruction(read_text(folder / "instruction.md"), folder / "instruction.md"),
        environment=folder / "environment",
        dockerfile=dockerfile,
        solution_script=_existing(folder / "solution/solve.sh"),
        tests=folder / "tests",
        test_script=_existing(folder / "tests/test.sh"),
        workdir=environment.text("workdir") or _workdir(dockerfile),
        docker_image=environment.text("docker_image"),
        agent_timeout_seconds=config.table("agent").number("timeout_sec"),
        verifier_timeout_seconds=config.table("verifier").number("timeout_sec"),
        build_timeout_seconds=environment.number("build_timeout_sec"),
        memory_mb=environment.megabytes("memory_mb") or environment.megabytes("memory"),
        cpus=environment.number("cpus"),
        difficulty=metadata.text("difficulty"),
        category=metadata.text("category"),
        tags=metadata.words("tags"),
    )


def _terminal_bench_1(folder: Path) -> HarborTask:
    config = read_settings(folder / "task.yaml")
    dockerfile = _existing(folder / "Dockerfile")
    return HarborTask(
        id=folder.name,
        format="terminal-bench-1",
        folder=folder,
        instruction=_instruction(config.text("instruction") or "", config.source),
        environment=folder,
        dockerfile=dockerfile,
        solution_script=_existing(folder / "solution.sh"),
        tests=folder / "tests",
        test_script=_existing(folder / "run-tests.sh"),
        workdir=_workdir(dockerfile),
        agent_timeout_seconds=config.number("max_agent_timeout_sec"),
        verifier_timeout_seconds=config.number("max_test_timeout_sec"),
        difficulty=config.text("difficulty"),
        category=config.text("category"),
        tags=config.words("tags"),
    )


def _existing(path: Path) -> Path | None:
    return path if path.is_file() else None


def _instruction(text: str, source: str | Path) -> str:
    lines = list(dropwhile(lambda line: len(line) < 500 and _CANARY.fullmatch(line), text.split("\n")))
    if not (instruction := "\n".join(lines).strip()):
        raise InputError(f"{source}: the instruction is empty. Say what the solution must do.")
    return instruction + "\n"


def _workdir(dockerfile: Path | None) -> str:
    """Where the last stage of the Dockerfile ends up."""
    text = read_text(dockerfile) if dockerfile else ""
    last_stage = re.split(r"(?im)^[ \t]*FROM ", text)[-1]
    steps = [step.strip("\"' \t") for step in re.findall(r"(?im)^[ \t]*WORKDIR[ \t]+([^$\n]+)$", last_stage)]
    return posixpath.normpath(posixpath.join("/", *steps)) if steps else DEFAULT_WORKDIR


def read_settings(path: Path) -> Fields:
    """The content of a TOML or YAML file, which is empty if there is none."""
    import tomllib

    import yaml

    kind, load = ("TOML", tomllib.loads) if path.suffix == ".toml" else ("YAML", yaml.safe_load)
    try:
        return Fields((load(read_text(path)) if path.exists() else None) or {}, path)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: not valid {kind} ({cause}). Correct it.") from None
