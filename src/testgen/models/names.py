"""From a model's name to a model. Providers are imported on use."""

import difflib
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from testgen.models.base import Model
from testgen.models.cache import Cached
from testgen.models.recording import Recorded, Replay
from testgen.models.replies import WithoutGrammar
from testgen.support.errors import InputError, MissingLibraryError
from testgen.support.events import Listener, Notice, ignore

_HOSTED = ("ollama", "openai", "openrouter", "anthropic")
_PROGRAMS = ("claude", "codex", "gemini")
_LIBRARIES = {
    "local": ("xllamacpp", "huggingface_hub", "gguf"),
    "ollama": ("httpx2",),
    "openai": ("openai",),
    "openrouter": ("openai",),
    "anthropic": ("anthropic",),
}
_FORMS = (
    "local",
    "local:PATH_OR_REPO",
    *(f"{provider}:NAME" for provider in _HOSTED),
    *(f"cli:{program}" for program in _PROGRAMS),
    "replay:FILE",
)


class _Provided(Model, Protocol):
    origin: str
    """Tells apart models of one name in the cache."""


def open_model(
    name: str,
    *,
    base_url: str | None = None,
    cache: bool = True,
    record: Path | None = None,
    listener: Listener = ignore,
) -> Model:
    """The model of a name such as `local` or `openai:NAME`. Close it when done.

    `local` is downloaded here if need be, and loaded on its first uncached call.
    """
    provider, target = split_name(name)
    if base_url and provider not in _HOSTED:
        listener(Notice(f"{name} does not use --base-url. To call that server, use --model openai:NAME."))
    model: Model
    if provider == "replay":
        model = Replay(Path(os.path.expanduser(target)))  # noqa: PTH111 (Path raises for an unknown user)
    else:
        provided = _open_provider(provider, target, base_url, listener)
        model = Cached(provided, provided.origin) if cache else provided
        if provider in _HOSTED:  # outside the cache, whose key must be the request as it is sent
            model = WithoutGrammar(model)
    return model if record is None else Recorded(model, record)


def require_libraries(provider: str) -> None:
    """Before anything is downloaded."""
    own = ["testgen.models.local" if provider == "local" else "testgen.models.hosted"]
    needed = [*_LIBRARIES[provider], *own] if provider in _LIBRARIES else []
    if missing := next((name for name in needed if not find_spec(name)), None):
        raise MissingLibraryError.of(missing)


def _open_provider(provider: str, target: str, base_url: str | None, listener: Listener) -> _Provided:
    require_libraries(provider)
    if provider == "local":
        from testgen.models.local.model import open_local

        return open_local(target, listener)
    if provider == "cli":
        from testgen.models.agent_program import AgentProgramModel

        return AgentProgramModel(target.lower())
    from testgen.models.hosted.endpoint import find_endpoint
    from testgen.models.hosted.model import HostedModel

    return HostedModel(find_endpoint(provider, target, base_url), listener)


def split_name(name: str) -> tuple[str, str]:
    provider, colon, target = (part.strip() for part in name.partition(":"))
    provider = provider.lower()
    if provider == "cli":
        known = target.lower() in _PROGRAMS
    else:
        known = provider in ("local", "replay", *_HOSTED) if target else provider == "local" and not colon
    if not known or not name.strip().isprintable():
        guess = _guess(name.strip(), provider, target)
        hint = f" Did you mean {guess}?" if guess else ""
        raise InputError(f"{name!r} is not a model's name.{hint} Use one of: {', '.join(_FORMS)}.")
    return provider, target


def _guess(name: str, provider: str, target: str) -> str | None:
    if provider in _PROGRAMS and not target:
        return f"cli:{provider}"
    for prefix, owner in (("gpt-", "openai"), ("claude-", "anthropic")):
        if provider.startswith(prefix):
            return f"{owner}:{name}"
    if provider.endswith(".gguf"):
        return f"local:{name}"
    if target and (close := difflib.get_close_matches(provider, ("local", "replay", *_HOSTED), 1, 0.7)):
        return f"{close[0]}:{target}"
    return next(iter(difflib.get_close_matches(name.lower(), _FORMS, 1)), None)
