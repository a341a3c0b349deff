"""Whether hooks are set up, so that the verdict can tell when they never fired."""

import os

from testgen.hook.task import HEARTBEAT, read
from testgen.hook.wire import loads, table

__all__ = ["HEARTBEAT", "hooks_installed", "plugin_enabled"]


def hooks_installed(workspace: str | os.PathLike[str]) -> bool:
    """For any of the three agents, in the project or for the user."""
    user = os.path.expanduser("~")
    files = [
        *_claude_settings(workspace),
        os.path.join(workspace, ".codex", "hooks.json"),
        os.path.join(workspace, ".gemini", "settings.json"),
        os.path.join(os.environ.get("CODEX_HOME") or os.path.join(user, ".codex"), "hooks.json"),
        os.path.join(os.environ.get("GEMINI_CLI_HOME") or user, ".gemini", "settings.json"),
    ]
    return any("testgen hook" in str(_section(file, "hooks")) for file in files) or plugin_enabled(workspace)


def plugin_enabled(workspace: str | os.PathLike[str]) -> bool:
    plugins = {
        name: on
        for file in _claude_settings(workspace)
        for name, on in _section(file, "enabledPlugins").items()
    }
    return any(name.startswith("testgen@") and on is True for name, on in plugins.items())


def _claude_settings(workspace: str | os.PathLike[str]) -> list[str]:
    """A later one overrides an earlier one."""
    user = os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")
    project = os.path.join(workspace, ".claude")
    return [f"{user}/settings.json", f"{project}/settings.json", f"{project}/settings.local.json"]


def _section(file: str, key: str) -> dict[str, object]:
    return table(loads(read(file) or b""), key)
