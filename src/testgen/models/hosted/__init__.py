"""Models behind an HTTP API: OpenAI and compatible servers, OpenRouter, Anthropic and Ollama."""

from testgen.models.hosted.model import open_hosted

__all__ = ["open_hosted"]
