"""How each agent program is set up in a sandbox."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Setup:
    """What a program needs in a sandbox, where it has none of the user's settings, to talk to its model alone."""

    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """By path in its home folder."""


def claude_setup(variables: Mapping[str, str]) -> Setup:
    return Setup(
        env={
            "IS_SANDBOX": "1",  # as root, it will not skip permissions without this
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        }
    )


def codex_setup(variables: Mapping[str, str]) -> Setup:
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
    return Setup(files={".codex/config.toml": "\n".join(settings) + "\n"})


def gemini_setup(variables: Mapping[str, str]) -> Setup:
    method = "gemini-api-key" if "GEMINI_API_KEY" in variables else "vertex-ai"
    settings = {
        "security": {"auth": {"selectedType": method}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    return Setup(files={".gemini/settings.json": json.dumps(settings)})
