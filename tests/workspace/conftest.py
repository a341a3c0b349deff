import pytest


@pytest.fixture(autouse=True)
def nothing_activated(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "WORKON_HOME", "POETRY_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
