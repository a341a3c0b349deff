import os
import subprocess
import sys
import tempfile

import pytest

from testgen.support.scratch import Scratch, clear_abandoned, remove_in_background
from tests.support.cli import cli
from tests.support.sandboxes import wait_until

KILLED = """
import os
from testgen.support.scratch import Scratch
with Scratch() as folder:
    (folder / "copy.py").write_text("")
    os.kill(os.getpid(), 9)
"""


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_the_next_command_clears_what_a_killed_one_left_and_nothing_else(tmp_path):
    (mine := tmp_path / "testgen-notes").mkdir()
    (link := tmp_path / f"testgen-{'0' * 16}").symlink_to(mine)
    with Scratch() as in_use:
        subprocess.run([sys.executable, "-c", KILLED], check=False)
        assert len(list(tmp_path.glob("*/copy.py"))) == 1
        assert cli("--version").code == 0
        assert set(tmp_path.iterdir()) == {mine, link, in_use}


def test_a_folder_that_is_cleared_before_it_is_locked_is_replaced(monkeypatch):
    real = os.open

    def open_as_another_command_starts(*arguments):
        monkeypatch.setattr(os, "open", real)
        descriptor = real(*arguments)
        clear_abandoned()
        return descriptor

    monkeypatch.setattr(os, "open", open_as_another_command_starts)
    with Scratch() as folder:
        clear_abandoned()
        assert folder.is_dir()


def test_a_deep_and_locked_tree_goes_too(tmp_path):
    with Scratch() as folder:
        subprocess.run(["mkdir", "-p", "d/" * 1500], cwd=folder, check=True)
        (folder / "d").chmod(0)
    assert not list(tmp_path.iterdir())


def test_removal_in_the_background_frees_the_place_at_once(tmp_path):
    with Scratch() as folder:
        (folder / "copy").mkdir()
        remove_in_background(folder / "copy")
        assert not list(folder.iterdir())
    wait_until(lambda: not list(tmp_path.iterdir()))
