"""What differs between the agent programs. All of them take their prompt on standard input."""

import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from testgen.agent_cli.streams import ProgramReply, read_claude, read_codex, read_gemini
from testgen.support.errors import AgentError

_ANSWER_ONLY = "Answer the request directly, in the format that it asks for. You have no tools."
_CODEX_TOOLS = (
    *("apps", "browser_use", "code_mode_host", "computer_use", "goals", "hooks", "image_generation"),
    *("memories", "multi_agent"),
    *("plugins", "shell_snapshot", "shell_tool", "sleep_tool", "tool_suggest", "unified_exec", "view_image"),
)


@dataclass(frozen=True)
class SandboxSetup:
    """What a program needs in a sandbox, where it has none of the user's settings, to talk to its model alone."""

    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """By path in its home folder."""


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    """The npm package that installs it."""
    credentials: tuple[str, ...]
    """Variables that can hold its key. It may also have a stored login."""
    endpoint: str
    """The variable that holds the address of its model."""
    edit_args: tuple[str, ...]
    """Arguments for working in the user's own folder: it may edit files there, and never prompts."""
    sandbox_setup: Callable[[Mapping[str, str]], SandboxSetup]
    """From the variables that it is given."""
    work_args: tuple[str, ...]
    """Arguments for working with every tool and no prompts. The caller provides the sandbox."""
    answer_args: Callable[[Path], Sequence[str]]
    """Arguments for answering with no tools. Files that they name are written to the given folder."""
    read: Callable[[str], ProgramReply]
    """Reads the standard output of either kind of run."""
    answer_env: Mapping[str, str] = field(default_factory=dict)

    def locate(self) -> str:
        if not (path := shutil.which(self.name)):
            raise AgentError(f"{self.name} is not on PATH. Install it with `npm install -g {self.package}`.")
        return str(Path(path).absolute())


_CLAUDE = ("--print", "--output-format", "stream-json", "--verbose")
_CODEX = ("exec", "--json", "--skip-git-repo-check")
_GEMINI = ("--output-format", "stream-json", "--skip-trust")


def _claude_answers(_: Path) -> Sequence[str]:
    # --bare would also drop the user's subscription login; --safe-mode drops only their customisations.
    fresh = ("--safe-mode", "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence")
    return (*_CLAUDE, *fresh, "--tools", "", "--system-prompt", _ANSWER_ONLY)


def _codex_answers(_: Path) -> Sequence[str]:
    # The user's configuration stays, for it names their provider. `--disable` fails on a feature that
    # the installed release does not know, and `--config` does not.
    settings = [
        'web_search="disabled"',
        "agents.enabled=false",
        "project_doc_max_bytes=0",
        "features.unbounded_connection_retries=false",
        *(f"features.{feature}=false" for feature in _CODEX_TOOLS),
        *(f"mcp_servers.{server}.enabled=false" for server in _codex_mcp_servers()),
    ]
    options = [part for setting in settings for part in ("--config", setting)]
    return (*_CODEX, "--ephemeral", "--sandbox", "read-only", *options, "-")


def _codex_mcp_servers() -> list[str]:
    config = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    try:
        names = tomllib.loads(config.read_text("utf-8")).get("mcp_servers", {})
        return [name for name in names if re.fullmatch(r"[\w-]+", name)]
    except (OSError, TypeError, ValueError):
        return []  # Codex reports a broken file itself


def _gemini_answers(folder: Path) -> Sequence[str]:
    policy = folder / "no-tools.toml"
    policy.write_text('[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n', "utf-8")
    return (*_GEMINI, "--policy", str(policy), "--extensions", "none", "--allowed-mcp-server-names", "none")


def _claude_setup(variables: Mapping[str, str]) -> SandboxSetup:
    return SandboxSetup(
        env={
            "IS_SANDBOX": "1",  # as root, it will not skip permissions without this
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
    )


def _codex_setup(variables: Mapping[str, str]) -> SandboxSetup:
    """Codex takes its model's address from its settings alone."""
    url = variables.get("OPENAI_BASE_URL", "https://api.openai.com/v1")
    key = "CODEX_API_KEY" if "CODEX_API_KEY" in variables else "OPENAI_API_KEY"
    settings = (
        'model_provider = "sandbox"',
        f'model_providers.sandbox = {{ name = "sandbox", base_url = {json.dumps(url)}, env_key = "{key}" }}',
        "check_for_update_on_startup = false",
        "analytics.enabled = false",
        "features = { plugins = false, apps = false, unbounded_connection_retries = false }",
    )
    return SandboxSetup(files={".codex/config.toml": "\n".join(settings) + "\n"})


def _gemini_setup(variables: Mapping[str, str]) -> SandboxSetup:
    method = "gemini-api-key" if "GEMINI_API_KEY" in variables else "vertex-ai"
    settings = {
        "security": {"auth": {"selectedType": method}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    return SandboxSetup(files={".gemini/settings.json": json.dumps(settings)})


PROGRAMS = {
    program.name: program
    for program in (
        Program(
            name="claude",
            package="@anthropic-ai/claude-code",
            credentials=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
            endpoint="ANTHROPIC_BASE_URL",
            edit_args=(*_CLAUDE, "--permission-mode", "acceptEdits"),
            sandbox_setup=_claude_setup,
            work_args=(*_CLAUDE, "--dangerously-skip-permissions"),
            answer_args=_claude_answers,
            read=read_claude,
            # Even with no tools, an @path in the prompt would send that file to the model.
            answer_env={"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1"},
        ),
        Program(
            name="codex",
            package="@openai/codex",
            credentials=("CODEX_API_KEY", "OPENAI_API_KEY"),
            endpoint="OPENAI_BASE_URL",
            edit_args=(*_CODEX, "--sandbox", "workspace-write", "-"),
            sandbox_setup=_codex_setup,
            work_args=(*_CODEX, "--dangerously-bypass-approvals-and-sandbox", "-"),
            answer_args=_codex_answers,
            read=read_codex,
        ),
        Program(
            name="gemini",
            package="@google/gemini-cli",
            credentials=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            endpoint="GOOGLE_GEMINI_BASE_URL",
            edit_args=(*_GEMINI, "--approval-mode", "auto_edit"),
            sandbox_setup=_gemini_setup,
            work_args=(*_GEMINI, "--approval-mode", "yolo"),
            answer_args=_gemini_answers,
            read=read_gemini,
        ),
    )
}


def user_environment(name: str) -> dict[str, str]:
    """The user's own, which holds logins and proxies. An agent program does not get the others' keys."""
    others = [other for other in PROGRAMS.values() if other.name != name and name in PROGRAMS]
    withheld = {variable for other in others for variable in other.credentials}
    withheld.add("CLAUDECODE")  # set inside Claude Code, where it stops another from starting
    return {variable: value for variable, value in os.environ.items() if variable not in withheld}
