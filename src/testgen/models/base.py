"""What every model provider promises."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol


@dataclass(frozen=True)
class Request:
    """One job for a model, in a fresh context."""

    prompt: str
    system: str = ""
    temperature: float = 0.3
    max_tokens: int = 2048
    n: int = 1
    """How many independent texts to return."""
    seed: int = 0
    """Tells otherwise equal requests apart, in the cache too."""
    schema: Mapping[str, Any] | None = None
    """A flat, closed JSON Schema for the reply. Not every provider enforces it, so parse with care."""
    grammar: str | None = None
    """A GBNF grammar for the reply. Only the embedded model enforces it. `stop` and `max_tokens` may count on it."""
    stop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Text:
    """One completion."""

    content: str
    truncated: bool = False


@dataclass(frozen=True)
class Reply:
    """The completions of a request and what they cost."""

    texts: tuple[Text, ...]
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached: bool = False
    thought: bool = field(default=False, compare=False)
    """The provider said that some of the tokens went on thinking. It is not stored."""


@dataclass(frozen=True)
class Profile:
    """What callers need to know to write prompts for a model."""

    name: str
    """Names the model that really answers, such as `local:HuggingFaceTB/SmolLM2-1.7B-Instruct`."""
    context_tokens: int = 100_000
    small: bool = False
    """Needs short prompts with one job each."""

    @property
    def prompt_chars(self) -> int:
        """How much of a project a prompt may show: half the context, at three characters to a token, or 40,000."""
        return min(40_000, self.context_tokens * 3 // 2)


class Model(Protocol):
    """Safe to call from several threads. A broken model raises `ModelError`."""

    @property
    def profile(self) -> Profile: ...

    def complete(self, request: Request) -> Reply: ...

    def close(self) -> None: ...


class Wrapper:
    """A model that adds something to another's `complete`."""

    def __init__(self, model: Model) -> None:
        self.model, self.profile = model, model.profile

    def close(self) -> None:
        self.model.close()
