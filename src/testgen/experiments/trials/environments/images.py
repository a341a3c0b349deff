"""Get a task's image: the one that it names, or one built from its Dockerfile."""

import hashlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from testgen.agent_cli import Finished, run_process
from testgen.experiments.trials.environments.base import Stopped
from testgen.experiments.trials.environments.dockerfile import base_images, read_dockerfile
from testgen.experiments.trials.environments.order import Order, build_context
from testgen.sandbox.container import IMAGE_VARIABLE
from testgen.sandbox.engine import Engine
from testgen.support.errors import SandboxError
from testgen.tasks import HarborTask

DEFAULT_IMAGE = "docker.io/library/python:3.13-slim"
LABEL = "testgen.trial"
_WIND_DOWN_SECONDS = 15


class NoImageError(SandboxError):
    """The engine works, but an image is neither here nor to be had."""


def image_for(order: Order, engine: Engine) -> str:
    task = order.task.folder
    if task and task.dockerfile:
        if task.docker_image and not _why_unavailable(task.docker_image, order, engine):
            return task.docker_image
        for image in base_images(read_dockerfile(task.dockerfile)):
            _require(image, order, engine)
        return _build(task, order, engine)
    image = (task and task.docker_image) or os.environ.get(IMAGE_VARIABLE) or DEFAULT_IMAGE
    _require(image, order, engine)
    return image


def _require(image: str, order: Order, engine: Engine) -> None:
    if reason := _why_unavailable(image, order, engine):
        raise NoImageError(
            f"{engine.name} cannot get the image {image} ({reason}). Pull it, or use --sandbox bubblewrap."
        )


def _why_unavailable(image: str, order: Order, engine: Engine) -> str | None:
    if not _ask(engine, ["image", "inspect", "--", image], order).exit_code:
        return None
    if order.network == "none":
        return "nothing is pulled with --network none"
    pulled = _ask(engine, ["pull", "--", _qualified(image)], order)
    return _cause(pulled) if pulled.exit_code else None


def _qualified(image: str) -> str:
    """Tasks are written for Docker, whose default registry Podman does not assume."""
    first, slash, _ = image.partition("/")
    names_a_registry = slash and ("." in first or ":" in first or first == "localhost")
    return image if names_a_registry else f"docker.io/{image}"


def _build(task: HarborTask, order: Order, engine: Engine) -> str:
    """The image stays, so that the engine's cache makes the task's next trial quick."""
    tag = f"localhost/testgen-task:{hashlib.sha256(os.fsencode(task.folder)).hexdigest()[:16]}"
    network = [f"--network={order.network}"] if order.network else []
    with build_context(task) as context:
        built = _ask(
            engine,
            ["build", "--force-rm", f"--label={LABEL}=1", f"--tag={tag}", *network, str(context)],
            order,
        )
    if built.exit_code:
        raise SandboxError(
            f"{task.dockerfile}: {engine.name} could not build it ({_cause(built)}). Correct it."
        )
    return tag


def _ask(engine: Engine, args: Sequence[str], order: Order) -> Finished:
    finished = run_process(
        [engine.program, *args],
        stdin="",
        cwd=Path("/"),
        env=os.environ,
        timeout=order.task.build_seconds,
        cancelled=order.cancelled,
        wind_down=_fail_the_build if (engine.name, args[0]) == ("podman", "build") else None,
    )
    if finished.stopped == "was cancelled":
        raise Stopped
    return finished


def _fail_the_build(podman: subprocess.Popen[bytes]) -> None:
    """Killed, Podman leaves a RUN line running and its containers behind. If the line fails, it cleans up."""
    deadline = time.monotonic() + _WIND_DOWN_SECONDS
    while podman.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            for listing in Path(f"/proc/{podman.pid}/task").glob("*/children"):
                for child in listing.read_text().split():
                    if Path(f"/proc/{child}/cmdline").read_bytes().startswith(b"buildah-oci-runtime"):
                        os.kill(int(child), signal.SIGTERM)
        time.sleep(0.2)


def _cause(finished: Finished) -> str:
    return finished.stopped or " ".join((finished.stdout + finished.stderr)[-400:].split())
