"""Open every sandbox back end for the conformance suite, and watch what it leaves behind."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import time
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent

import pytest

from testgen.sandbox import Command, Limits, interpreter_paths, open_sandbox
from testgen.sandbox.landlock import Landlock, kernel_abi
from testgen.support.errors import SandboxError
from tests.support import unavailable

PYTHON_PATHS = interpreter_paths(Path(sys.executable))
ENGINES = ("docker", "podman")
# The first version of Landlock leaves the most to seccomp.
OLDEST_LANDLOCK = "landlock-1"


def python_command(source, scratch, *arguments, readable=(), limits=None, **options):
    """A command that runs Python source under this interpreter."""
    argv = [sys.executable, "-c", dedent(source), *map(str, arguments)]
    limits = Limits(**(limits or {}))
    return Command(argv, scratch, readable=[*PYTHON_PATHS, *readable], limits=limits, **options)


def open_back_end(name):
    if name == OLDEST_LANDLOCK:
        return Landlock(min(kernel_abi(), 1))
    return open_sandbox(name)


@contextmanager
def back_end(name, folder):
    """The back end, or a skip where this machine cannot have it."""
    if name in ENGINES:
        with _image(name, folder) as image, pytest.MonkeyPatch.context() as patch:
            patch.setenv("TESTGEN_SANDBOX_IMAGE", image)
            sandbox = open_back_end(name)
            sandbox.image = image
            patch.undo()
            yield sandbox
        return
    try:
        sandbox = open_back_end(name)
    except SandboxError as error:
        unavailable(str(error))
    yield sandbox


def running_with(token):
    """The command lines on this machine that hold the token."""
    lines = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, check=True).stdout
    return [line for line in lines.splitlines() if token.encode() in line]


def wait_until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.02)


@contextmanager
def _image(engine, folder):
    """An image made of this machine's own programs, so that nothing has to be pulled."""
    if sys.platform != "linux" or not shutil.which(engine) or _fails(engine, "info"):
        unavailable(f"{engine} is not running on this machine")
    name = f"localhost/testgen-conformance:{os.urandom(4).hex()}"
    archive = folder / "image.tar"
    with tarfile.open(archive, "w", dereference=True) as tar:
        for path in _image_files():
            tar.add(path)
    subprocess.run([engine, "import", archive, name], capture_output=True, check=True)
    archive.unlink()
    try:
        yield name
    finally:
        _fails(engine, "rmi", name)


def _image_files():
    wanted = ("/bin/sh", "/usr/bin/env", "/usr/bin/git", "/usr/bin/node", os.path.realpath(sys.executable))
    programs = list(filter(os.path.exists, wanted))
    modules = [*Path(sysconfig.get_config_var("DESTSHARED")).glob("*.so")]
    modules += Path(sysconfig.get_path("platlib")).glob("numpy/*/*.so")
    needs = subprocess.run(["ldd", *programs, *modules], capture_output=True, text=True, check=False).stdout
    data = ("/usr/lib/locale/C.utf8", "/usr/share/nodejs", sysconfig.get_path("stdlib"))
    paths = {*programs, *re.findall(r"(/\S+) \(0x", needs), *filter(os.path.exists, data)}
    return sorted(path for path in paths if path.startswith(("/usr/", "/lib", "/bin/")))


def _fails(*argv):
    return subprocess.run(argv, capture_output=True, check=False).returncode != 0
