import pytest

from tests.support.hooks import begin, lock


@pytest.fixture(autouse=True)
def outside_any_agent(monkeypatch):
    for name in ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def started(workspace):
    return begin(workspace)


@pytest.fixture
def locked(started):
    return lock(started)
