"""`.ci/run`, with stand-ins for every program that it calls."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import write_files


@pytest.fixture
def run_ci(tmp_path):
    """The script up to its first test of Docker after the system packages. `npm` ends it."""

    def run(programs, **variables):
        shutil.copytree(Path(__file__).parents[1] / ".ci", tmp_path / ".ci", ignore=lambda *_: ["tools"])
        programs = {"apt-get": 'echo "$*" >>asked', "sudo": '"$@"', "npm": "exit 42"} | programs
        write_files(tmp_path / "bin", {name: f"#!/bin/sh\n{body}\n" for name, body in programs.items()})
        for name in programs:
            (tmp_path / "bin" / name).chmod(0o755)
        for name in ("dirname", "id", "env", "mkdir", "cp"):
            (tmp_path / "bin" / name).symlink_to(shutil.which(name))
        argv, env = [shutil.which("bash"), tmp_path / ".ci/run"], {"PATH": str(tmp_path / "bin"), **variables}
        done = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
        return done, (tmp_path / "asked").read_text().split()

    return run


@pytest.mark.parametrize("has_runc", [False, True])
def test_dockers_own_runc_is_kept(has_runc, run_ci):
    done, asked = run_ci({"runc": "", "docker": ""} if has_runc else {})
    assert (done.returncode, "runc" in asked, "--no-remove" in asked) == (42, not has_runc, True)


@pytest.mark.parametrize(
    ("docker", "variables"), [("[ ! -e asked ]", {}), ("false", {"GITHUB_ACTIONS": "true"})]
)
def test_an_engine_that_should_run_and_does_not_fails_the_run(docker, variables, run_ci):
    done, _ = run_ci({"docker": docker}, **variables)
    assert (done.returncode, "Docker Engine should run" in done.stderr) == (1, True)
