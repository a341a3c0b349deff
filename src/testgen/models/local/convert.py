"""Convert a checkpoint of SmolLM2, SmolLM3 or Granite 3 to a quantised GGUF file, without PyTorch."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from testgen.support.errors import InputError
from testgen.support.events import Listener, Progress
from testgen.support.files import read_json

MAX_HEADER_BYTES = 100_000_000
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
MAX_TOKENIZER_BYTES = 100_000_000
HEADS_PER_STEP = 2
"""Rows are quantised a few attention heads at a time, which keeps the work in the processor's cache."""

_Type = gguf.GGMLQuantizationType
_USE_GGUF = "Use a GGUF build of it: --model local:OWNER/REPO-GGUF or local:FILE.gguf."

# All are laid out like Llama, and llama.cpp knows what sets each apart.
_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "smollm3": gguf.MODEL_ARCH.SMOLLM3,
    "granite": gguf.MODEL_ARCH.GRANITE,
}
# llama.cpp knows pre-tokenizers by name, and the wrong one gives nonsense rather than an error.
_PRE_TOKENIZERS = {
    ("llama", "Digits", "ByteLevel"): "smollm",
    ("smollm3", "Split", "ByteLevel"): "llama-bpe",
    ("granite", "ByteLevel"): "gpt-2",
}
# SmolLM3's own template thinks first, and adds today's date, so that no reply could be had again.
_SMOLLM3_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role + '\\n' + message.content }}<|im_end|>{{ '\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' }}{% endif %}"
)


@dataclass(frozen=True)
class Tensor:
    """Read a few rows at a time. The `safetensors` package has no bfloat16 for NumPy."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    path: Path
    offset: int

    def rows(self, start: int, count: int) -> NDArray[np.float32]:
        """Up to `count` rows. They are read rather than mapped, which would count as memory in use."""
        stored, width = np.dtype(_STORED_AS[self.dtype]), math.prod(self.shape[1:])
        count = min(count, self.shape[0] - start)
        offset = self.offset + start * width * stored.itemsize
        values = np.fromfile(self.path, stored, count * width, offset=offset).reshape(count, *self.shape[1:])
        if self.dtype == "BF16":  # the upper half of a float32
            values = (values.astype(np.uint32) << 16).view(np.float32)
        return np.asarray(values, np.float32)


def list_tensors(path: Path) -> list[Tensor]:
    """Raises `ValueError` for a file that is damaged or cut short."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > MAX_HEADER_BYTES:
            raise ValueError(f"{path.name} is not a safetensors file")
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    if 8 + length + max(entry["data_offsets"][1] for entry in header.values()) > path.stat().st_size:
        raise ValueError(f"{path.name} is cut short")
    return [
        Tensor(name, tuple(entry["shape"]), entry["dtype"], path, 8 + length + entry["data_offsets"][0])
        for name, entry in header.items()
    ]


def check_convertible(config: Any, source: str) -> None:
    is_known = isinstance(config, dict) and str(config.get("model_type")) in _ARCHITECTURES
    if not is_known or config.get("rope_scaling"):
        raise InputError(f"{source}: only SmolLM2, SmolLM3 and Granite 3 can be converted. {_USE_GGUF}")


def convert(files: Mapping[str, Path], target: Path, source: str, listener: Listener) -> None:
    """Write `target` in one step from a checkpoint's files, given by name. The caller holds a lock."""
    config = read_json(files["config.json"])
    check_convertible(config, source)
    unfinished = target.with_suffix(".incomplete")
    writer = gguf.GGUFWriter(unfinished, config["model_type"])
    try:
        _describe_layout(writer, config)
        _describe_tokenizer(writer, files, config, source)
        shards = [path for name, path in files.items() if name.endswith(".safetensors")]
        _write_tensors(writer, [t for path in shards for t in list_tensors(path)], config, listener)
        writer.close()
        unfinished.replace(target)
    except (AttributeError, KeyError, TypeError, ValueError, gguf.QuantError) as error:
        raise InputError(f"{source}: cannot be converted ({error!r}). {_USE_GGUF}") from None
    finally:
        writer.close()
        unfinished.unlink(missing_ok=True)


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _describe_layout(writer: Any, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads", config["num_attention_heads"]))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base((config.get("rope_parameters") or config)["rope_theta"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(writer: Any, files: Mapping[str, Path], config: dict[str, Any], source: str) -> None:
    tokenizer = read_json(files["tokenizer.json"], MAX_TOKENIZER_BYTES)
    settings = read_json(files["tokenizer_config.json"])
    kind, first = config["model_type"], tokenizer["pre_tokenizer"] or {}
    steps = [step.get("type") for step in first.get("pretokenizers", [first])]
    if not (splitting := _PRE_TOKENIZERS.get((kind, *steps))):
        raise InputError(f"{source}: its tokenizer cannot be converted. {_USE_GGUF}")
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = {number: token for token, number in (tokenizer["model"]["vocab"] | added).items()}
    listed = [tokens.get(number, f"[PAD{number}]") for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitting)
    writer.add_token_list(listed)
    writer.add_token_types([gguf.TokenType.CONTROL if t in added else gguf.TokenType.NORMAL for t in listed])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if template := _SMOLLM3_TEMPLATE if kind == "smollm3" else settings.get("chat_template"):
        writer.add_chat_template(template)


def _write_tensors(writer: Any, tensors: list[Tensor], config: dict[str, Any], listener: Listener) -> None:
    names = gguf.get_tensor_name_map(_ARCHITECTURES[config["model_type"]], config["num_hidden_layers"])
    for tensor in tensors:
        name, kind = names.get_name(tensor.name, try_suffixes=(".weight",)), _stored_type(tensor)
        if name is None:
            raise ValueError(f"unknown tensor {tensor.name}")
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(tensors, 1):
        writer.write_tensor_data(_quantised(tensor, _head_size(config)))
        listener(Progress("Converting the model", done, len(tensors), "tensors"))


def _stored_type(tensor: Tensor) -> Any:
    """Q4_0, because llama.cpp repacks it for the CPU's fastest kernels, except where 4 bits hurt most."""
    if len(tensor.shape) == 1:
        return _Type.F32
    return _Type.Q8_0 if "embed_tokens" in tensor.name or "lm_head" in tensor.name else _Type.Q4_0


def _quantised(tensor: Tensor, head_size: int) -> NDArray[Any]:
    step, parts = HEADS_PER_STEP * head_size, []
    for start in range(0, tensor.shape[0], step):
        rows = tensor.rows(start, step)
        if tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
            rows = _interleave(rows, head_size)
        parts.append(gguf.quantize(rows, _stored_type(tensor)))
    return np.concatenate(parts)


def _interleave(rows: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """Checkpoints pair row i of a head with row i + size/2 for rotation; llama.cpp pairs neighbours."""
    return rows.reshape(-1, 2, head_size // 2, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
