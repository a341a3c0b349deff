import sys

import pytest

from testgen.sandbox import Command, choose, open_sandbox
from testgen.support.errors import InputError, SandboxError

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap and Landlock are Linux's")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a shell script on an otherwise empty PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def write(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return write


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="auto, bubblewrap, landlock, seatbelt, docker, podman, none"):
        open_sandbox("jail")


@on_linux
def test_auto_prefers_bubblewrap_only_while_it_works(install, monkeypatch):
    monkeypatch.setattr(choose, "kernel_abi", lambda: 1)
    assert open_sandbox().name == "landlock"
    install("bwrap", "exit 0")
    assert open_sandbox().name == "bubblewrap"
    install("bwrap", "echo 'setting up uid map: Permission denied' >&2; exit 1")
    assert open_sandbox().name == "landlock"


@on_linux
def test_auto_refuses_with_every_cause_and_remedy(install, monkeypatch):
    def no_landlock():
        raise SandboxError("Landlock is not available.")

    monkeypatch.setattr(choose, "kernel_abi", no_landlock)
    with pytest.raises(SandboxError, match=r"(?s)Install .*bubblewrap.*Landlock is not.*TESTGEN_SANDBOX"):
        open_sandbox()


def test_a_sandbox_that_breaks_after_opening_raises(install, scratch):
    install("bwrap", "exit 0")
    sandbox = open_sandbox("bubblewrap")
    install("bwrap", "echo 'no more namespaces' >&2; exit 1")
    with pytest.raises(SandboxError, match="no more namespaces"):
        sandbox.run(Command(["sh"], scratch))


def test_a_bubblewrap_too_old_to_size_a_folder_is_still_used(install, scratch):
    install("bwrap", 'case "$*" in *--size*) echo "Unknown option --size" >&2; exit 1;; esac')
    assert "--size" not in open_sandbox("bubblewrap").plan(Command(["sh"], scratch)).argv


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_an_engine_needs_its_program_and_an_image(install, monkeypatch, engine):
    with pytest.raises(SandboxError, match="not installed"):
        open_sandbox(engine)
    install(engine, "echo 'image not known' >&2; exit 1")
    with pytest.raises(SandboxError, match="TESTGEN_SANDBOX_IMAGE"):
        open_sandbox(engine)
    monkeypatch.setenv("TESTGEN_SANDBOX_IMAGE", "mine")
    with pytest.raises(SandboxError, match=f"image not known.*{engine} pull mine"):
        open_sandbox(engine)


@pytest.mark.parametrize("argv", [[], ["sh", "a\0b"]])
def test_an_impossible_command_raises(scratch, argv):
    with pytest.raises(SandboxError):
        open_sandbox("none").run(Command(argv, scratch))


def test_a_killed_supervisor_is_not_a_result(scratch):
    with pytest.raises(SandboxError, match="supervisor"):
        open_sandbox("none").run(Command(["sh", "-c", "kill -KILL $PPID"], scratch))
