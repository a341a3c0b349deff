import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=50, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# A shell starts a background job with Ctrl-C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def testgen_home(tmp_path_factory, monkeypatch):
    """Every test gets its own user folder and none of the developer's settings or keys."""
    for name in list(os.environ):
        if name.startswith(("TESTGEN_", "OPENAI_", "OPENROUTER_", "ANTHROPIC_", "OLLAMA_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TESTGEN_HOME", str(home))
    return home


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty folder that is also the current one."""
    folder = tmp_path / "workspace"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
