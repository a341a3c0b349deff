"""Follow each page from top to bottom in a scratch folder, as a reader would."""

import os
import re
import shlex
import signal
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.docs import scenes
from tests.docs.exceptions import NOT_RUN, OUTPUT_IS_EXACT, SCRIPTED, STAND_INS
from tests.docs.pages import PAGES, steps
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.slow


def runnable(page):
    return [step for step in steps(page) if not step.text.startswith(tuple(NOT_RUN))]


class Terminal:
    """Runs one command at a time, and remembers its folder."""

    def __init__(self, folder, home, url):
        self.folder, self._note = folder, home / "folder"
        self._env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "HOME": str(home),
            "TESTGEN_HOME": str(home / "testgen"),
            "TESTGEN_MODEL": "openai:scripted",
            "TESTGEN_BASE_URL": url,
        }

    def run(self, line, exit_code=0):
        if line.startswith("testgen dashboard"):
            self._visit(line)
            return ""
        with self._start(f"{line}\nstatus=$?; pwd > {shlex.quote(str(self._note))}; exit $status") as shell:
            shown = shell.stdout.read()
        assert shell.returncode == exit_code, f"$ {line}\n{shown}"
        self.folder = Path(self._note.read_text().strip())
        print(f"$ {line}\n{shown}")
        return shown

    def _visit(self, line):
        with self._start(f"exec {line}") as server:
            try:
                ports = (re.search(r"http://127\.0\.0\.1:(\d+)/#token", shown) for shown in server.stdout)
                port = next(filter(None, ports), None)
                assert port, f"`{line}` printed no address"
                connection = HTTPConnection("127.0.0.1", int(port[1]))
                connection.request("GET", "/")
                assert b"TestGen" in connection.getresponse().read()
                connection.close()
            finally:
                server.send_signal(signal.SIGINT)
                server.communicate()
        assert server.returncode == 0

    def _start(self, script):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = ["bash", "-o", "pipefail", "-c", script]
        return subprocess.Popen(command, cwd=self.folder, env=self._env, text=True, **streams)


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page) and page not in SCRIPTED])
def test_the_page_works_as_written(page, workspace, testgen_home):
    scenes.common(workspace)
    before = dict(scenes.BEFORE.get(page, {}))
    with ModelServer(scenes.scripted_model()) as server:
        terminal = Terminal(workspace, testgen_home, server.url)
        for step in runnable(page):
            for start in [start for start in before if step.text.startswith(start)]:
                prepare = before.pop(start)
                if callable(prepare):
                    prepare(terminal.folder)
                else:
                    terminal.run(prepare)
            text = step.text
            for pattern, stand_in in STAND_INS.items():
                text = re.sub(pattern, stand_in, text)
            line = f"python -c {shlex.quote(text)}" if step.language == "python" else text
            printed = terminal.run(line, step.exit_code)
            if page in OUTPUT_IS_EXACT:
                pieces = (piece for shown in step.shown.splitlines() for piece in shown.split("..."))
                assert [piece for piece in pieces if piece.strip() not in printed] == [], (
                    f"$ {line}\n{printed}"
                )
    assert not before, "a scene waits for a step that the page no longer has"
