"""Where a provider's server is, and the key that goes there."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from testgen.support.errors import InputError

OLLAMA_PORT = 11434
MIN_SECRET_CHARS = 12
"""Shorter keys are placeholders such as `EMPTY`, which may well be words in a reply."""

_PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "ollama": (f"http://127.0.0.1:{OLLAMA_PORT}", "OLLAMA_HOST", "OLLAMA_API_KEY"),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str = field(repr=False)
    key_variable: str
    key: str = field(repr=False)

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def address(self) -> str:
        """The URL without a password, for messages."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return ipaddress.ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    def redact(self, text: str, shortest: int = MIN_SECRET_CHARS) -> str:
        """Servers and gateways sometimes quote the key that they were sent."""
        return text.replace(self.key, "[key]") if len(self.key) >= shortest else text


def find_endpoint(provider: str, model: str, base_url: str | None) -> Endpoint:
    """Reads the variables of this provider and of no other."""
    default_url, url_variable, key_variable = _PROVIDERS[provider]
    url = (base_url or os.environ.get(url_variable) or default_url).strip().rstrip("/")
    if provider == "ollama" and "://" not in url:  # OLLAMA_HOST is usually HOST or HOST:PORT
        url = f"http://{url}" if ":" in url else f"http://{url}:{OLLAMA_PORT}"
    if provider in ("ollama", "anthropic"):
        url = url.removesuffix("/v1")
    _check_url(url, "--base-url" if base_url else url_variable)
    key = os.environ.get(key_variable, "").strip()
    if not key and url == default_url and provider != "ollama":
        raise InputError(
            f"{provider}:{model} needs a key. Set {key_variable}, give --base-url for a server "
            "that needs none, or use --model local."
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{key_variable} holds characters that no key has. Copy the key again.")
    return Endpoint(provider, model, url, key_variable, key)


def _check_url(url: str, origin: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise InputError(f"{origin} is not an HTTP address. Write it like http://localhost:8000/v1.")
