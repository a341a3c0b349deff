"""Choosing, downloading and converting weights, against a loopback stand-in for the Hub."""

import hashlib
import json
import socket

import gguf
import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants

from testgen.models import open_model
from testgen.models.local.weights import EARLIER_FALLBACK, FALLBACK, PREFERRED, PREFERRED_FILE, find_weights
from testgen.support.errors import InputError, ModelError
from testgen.support.events import Notice, Progress, ignore
from tests.support.model_server import ModelServer, Response, json_response

GGUF = b"GGUF" + bytes(range(256)) * 400
QUERY = np.repeat(np.arange(1, 65, dtype=np.float32), 64).reshape(64, 64)


def checkpoint(**changes):
    """A tiny checkpoint. Row i of its query matrix is filled with i + 1."""
    config = {
        "model_type": "llama",
        "vocab_size": 3,
        "max_position_embeddings": 64,
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 8,
        "rms_norm_eps": 1e-5,
        "rope_theta": 1e4,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        "added_tokens": [{"id": 0, "content": "<end>"}],
        "model": {"vocab": {"a": 1, "aa": 2}, "merges": [["a", "a"]]},
    }
    data = (QUERY.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [64, 64], "data_offsets": [0, len(data)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode()
    return {
        "config.json": json.dumps(config | changes).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b"{}",
        "model.safetensors": len(header).to_bytes(8, "little") + header + data,
    }


class Hub(ModelServer):
    def __init__(self):
        super().__init__(self.answer)
        self.repos = {}
        self.cut_at = None
        self.damage = False

    def answer(self, got):
        repo, _, rest = got.path.removeprefix("/api/models").lstrip("/").partition("/resolve/")
        if repo not in self.repos:
            return Response(status=403)
        if not rest:
            return json_response({"id": repo, "siblings": [{"rfilename": name} for name in self.repos[repo]]})
        content = self.repos[repo][rest.partition("/")[2]]
        headers = {"ETag": hashlib.sha256(content).hexdigest(), "X-Repo-Commit": "c" * 40}
        start = int(got.headers.get("range", "bytes=0-")[6:-1])
        sent = content[::-1] if self.damage else content
        return Response(sent[start:], 206 if start else 200, headers, self.cut_at)


def point_at(url, monkeypatch):
    monkeypatch.setattr(constants, "ENDPOINT", url)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with Hub() as server:
        point_at(server.url, monkeypatch)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hf" / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server


def folder_of(files, tmp_path):
    (folder := tmp_path / "model").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return str(folder)


def test_the_preferred_model_goes_into_the_standard_cache_with_progress(hub):
    hub.repos[PREFERRED] = {PREFERRED_FILE: GGUF}
    events = []
    assert open_model("local", listener=events.append).profile.name == f"local:{PREFERRED}"
    assert events == [
        Progress(f"Downloading {PREFERRED_FILE}", len(GGUF), len(GGUF), "bytes"),
        Notice(f"Using the embedded model {PREFERRED}."),
    ]
    assert huggingface_hub.hf_hub_download(PREFERRED, PREFERRED_FILE, local_files_only=True)


def test_the_fallback_is_announced_converted_once_and_then_needs_no_network(hub, monkeypatch, tmp_path):
    hub.repos[FALLBACK] = checkpoint()
    events = []
    open_model("local", listener=events.append)
    assert "stands in" in events[0].text
    hub.requests.clear()
    events.clear()
    monkeypatch.setenv("TESTGEN_HOME", str(tmp_path / "new home"))
    assert open_model("local", listener=events.append).profile.name == f"local:{FALLBACK}"
    assert (hub.requests, events) == ([], [Notice(f"Using the embedded model {FALLBACK}.")])


def test_a_machine_that_has_the_earlier_fallback_keeps_it_until_the_user_moves(hub):
    hub.repos = {EARLIER_FALLBACK: checkpoint(), FALLBACK: checkpoint()}
    find_weights(EARLIER_FALLBACK, ignore)
    assert find_weights("", ignore).name == EARLIER_FALLBACK
    find_weights(FALLBACK, ignore)
    assert find_weights("", ignore).name == FALLBACK


@pytest.mark.parametrize(
    ("kind", "steps", "expected"),
    [
        ("smollm3", ["Split", "ByteLevel"], {"tokenizer.ggml.pre": "llama-bpe"}),
        ("granite", ["ByteLevel"], {"tokenizer.ggml.pre": "gpt-2", "granite.logit_scale": 8}),
    ],
)
def test_each_family_is_described_as_llama_cpp_knows_it(tmp_path, kind, steps, expected):
    scales = dict.fromkeys((f"{part}_multiplier" for part in ("attention", "embedding", "residual")), 2.0)
    files = checkpoint(model_type=kind, logits_scaling=8.0, **scales)
    splitting = {"pre_tokenizer": {"pretokenizers": [{"type": step} for step in steps]}}
    files["tokenizer.json"] = json.dumps(json.loads(files["tokenizer.json"]) | splitting).encode()
    fields = gguf.GGUFReader(find_weights(folder_of(files, tmp_path), ignore).path).fields
    expected = {"general.architecture": kind, **expected}
    assert {name: fields[name].contents() for name in expected} == expected


def test_a_download_cut_short_says_so_and_resumes(hub):
    hub.repos[PREFERRED], hub.cut_at = {PREFERRED_FILE: GGUF}, 10_000
    with pytest.raises(ModelError, match=r"cut short at 30,000 of 102,404 bytes.*resumes"):
        find_weights("", ignore)
    hub.cut_at = None
    assert find_weights("", ignore).path.read_bytes() == GGUF
    assert hub.requests[-1].headers["range"] == "bytes=30000-"


def test_a_damaged_download_is_never_used(hub):
    hub.repos[PREFERRED], hub.damage = {PREFERRED_FILE: GGUF}, True
    with pytest.raises(ModelError, match="damaged"):
        find_weights("", ignore)
    hub.damage = False
    assert find_weights("", ignore).path.read_bytes() == GGUF


def test_no_network_is_explained(monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        point_at(f"http://127.0.0.1:{unheard.getsockname()[1]}", monkeypatch)
        with pytest.raises(ModelError, match=r"not downloaded yet.*cannot be reached"):
            find_weights("", ignore)


def test_one_file_is_picked_from_a_repository_and_remembered(hub):
    hub.repos["a/b"] = dict.fromkeys(["m-f16.gguf", "mmproj-Q4_K_M.gguf", "small/m-Q4_K_M.gguf"], GGUF)
    path = find_weights("a/b", ignore).path
    assert (path.name, path.read_bytes()) == ("m-Q4_K_M.gguf", GGUF)
    hub.repos.clear()
    assert find_weights("a/b", ignore).path == path


def test_a_model_that_cannot_be_converted_is_refused_before_its_weights_are_fetched(hub):
    hub.repos["a/b"] = checkpoint(model_type="bert")
    with pytest.raises(InputError, match="Use a GGUF build"):
        find_weights("a/b", ignore)
    assert not [got for got in hub.requests if "safetensors" in got.path]


def test_conversion_pairs_the_rows_of_each_head_as_llama_cpp_expects(tmp_path):
    [tensor] = gguf.GGUFReader(find_weights(folder_of(checkpoint(), tmp_path), ignore).path).tensors
    rows = gguf.dequantize(tensor.data, tensor.tensor_type)[:, 0].round().tolist()
    assert (tensor.name, tensor.tensor_type.name) == ("blk.0.attn_q.weight", "Q4_0")
    assert rows == [head * 8 + row for head in range(8) for row in (1, 5, 2, 6, 3, 7, 4, 8)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no model here"),
        ({"page.gguf": b"<html>"}, "not a GGUF file"),
        (checkpoint() | {"model.safetensors": checkpoint()["model.safetensors"][:-9]}, "cut short"),
        (checkpoint() | {"model.safetensors": b"version https://git-lfs"}, "not a safetensors file"),
    ],
)
def test_a_bad_folder_is_explained_and_leaves_nothing_behind(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        find_weights(folder_of(files, tmp_path), ignore)
    assert not [path for path in (tmp_path / "hf").rglob("*.*") if path.suffix != ".lock"]


def test_an_interrupted_conversion_leaves_no_model(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find_weights(folder_of(checkpoint(), tmp_path), interrupt)
    assert not [path for path in (tmp_path / "hf").rglob("*.*") if path.suffix != ".lock"]
