"""Models behind an HTTP API: OpenAI and compatible servers, OpenRouter, Anthropic and Ollama."""
