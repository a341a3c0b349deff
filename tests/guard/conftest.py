import pytest


@pytest.fixture(autouse=True)
def no_hooks_of_the_developers_own(monkeypatch, testgen_home):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(name, str(testgen_home))
