import subprocess
import sys

import pytest

from testgen.models import open_model
from testgen.models.hosted.endpoint import find_endpoint
from testgen.support.errors import InputError, ModelError


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("", "Use one of: local, "),
        ("gpt-5", "Did you mean openai:gpt-5?"),
        ("claude", "Did you mean cli:claude?"),
        ("cli:codx", "Did you mean cli:codex?"),
        ("antropic:opus", "Did you mean anthropic:opus?"),
        ("openai", "Did you mean openai:NAME?"),
        ("local:", "Did you mean local?"),
        ("Tiny.gguf", "Did you mean local:Tiny.gguf?"),
        ("local:models/missing.gguf", "no such file"),
        ("replay:missing.jsonl", "no such file"),
        ("openai:gpt-5", "Set OPENAI_API_KEY"),
        ("anthropic:opus", "Set ANTHROPIC_API_KEY"),
    ],
)
def test_a_bad_name_gets_a_hint(name, hint):
    with pytest.raises(InputError) as raised:
        open_model(name)
    assert hint in str(raised.value)


def test_the_key_of_another_provider_does_not_stand_in(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    with pytest.raises(InputError, match="Set OPENROUTER_API_KEY"):
        open_model("openrouter:some/model")


def test_a_mangled_key_is_refused_without_showing_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abc\ndef")
    with pytest.raises(InputError, match=r"^OPENAI_API_KEY holds characters that no key has\. Copy"):
        open_model("openai:gpt-5")


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://", "http://localhost:port"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(InputError, match="--base-url is not an HTTP address"):
        open_model("openai:m", base_url=url)


@pytest.mark.parametrize("host", ["localhost", "localhost:11434", "http://localhost:11434/v1/"])
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert find_endpoint("ollama", "m", None).url == "http://localhost:11434"


@pytest.mark.parametrize(
    ("name", "small"),
    [("qwen2.5-coder:1.5b", True), ("SmolLM2-135M", True), ("qwen3:30b-a3b", False), ("llama", False)],
)
def test_a_small_model_is_known_by_the_size_in_its_name(name, small):
    profile = open_model(f" Ollama:{name}").profile
    assert (profile.name, profile.small) == (f"ollama:{name}", small)


def test_a_missing_program_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ModelError, match="npm install -g @openai/codex"):
        open_model("cli:codex")


def test_no_provider_is_imported_until_it_is_named():
    code = "import sys, testgen.models; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"openai", "anthropic", "httpx2", "numpy", "xllamacpp", "huggingface_hub", "pydantic"}
