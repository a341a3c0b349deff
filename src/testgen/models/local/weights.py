"""Find the GGUF file for what follows `local:`, downloading and converting on first use."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from testgen.models.cache import fingerprint
from testgen.models.local import hub
from testgen.support.errors import InputError, ModelError
from testgen.support.events import Listener, Notice
from testgen.support.files import read_json, write_atomic

PREFERRED = "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF"
PREFERRED_FILE = "qwen2.5-coder-1.5b-instruct-q4_k_m.gguf"
FALLBACK = "HuggingFaceTB/SmolLM3-3B"
EARLIER_FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
"""A machine that has it goes on using it, since an upgrade must not start a download of gigabytes."""

FORMAT_VERSION = 1
"""Part of the name of each file that is made here. Raise it when the converter's output changes."""

_REPO = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_QUANTISATIONS = ("q4_k_m", "q4_0", "q4_k_s", "q5_k_m", "q8_0")
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class Weights:
    name: str
    path: Path


def find_weights(source: str, listener: Listener) -> Weights:
    """Weights for a file, a folder, a Hub repository, or for "", the default."""
    try:
        if not source:
            return _default(listener)
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path raises for an unknown user)
        if path.exists():
            return Weights(source, _from_folder(path, listener) if path.is_dir() else _checked(path))
        if _REPO.fullmatch(source) and not re.search(r"\.gguf$|\.\.|--|[.-](/|$)", source, re.IGNORECASE):
            return Weights(source, _ready(source) or _from_repo(source, listener))
    except OSError as error:
        raise ModelError(
            f"The embedded model cannot be prepared: {error.filename or 'writing'}: {error.strerror}. "
            "Check permissions and free space; HF_HOME moves the download folder."
        ) from None
    raise InputError(f"local:{source}: no such file or folder. Name a .gguf file, a folder or OWNER/REPO.")


def needs_download(source: str) -> bool:
    """Whether `find_weights` would go to the Hub. Uses no network."""
    if not source:
        return not (hub.cached(PREFERRED, PREFERRED_FILE) or _ready(FALLBACK) or _ready(EARLIER_FALLBACK))
    return bool(_REPO.fullmatch(source)) and not (Path(source).exists() or _ready(source))


def _default(listener: Listener) -> Weights:
    if path := hub.cached(PREFERRED, PREFERRED_FILE):
        return Weights(PREFERRED, path)
    if path := _ready(FALLBACK):
        return Weights(FALLBACK, path)
    if path := _ready(EARLIER_FALLBACK):
        listener(Notice(f"To move to a larger embedded model, give --model local:{FALLBACK} once."))
        return Weights(EARLIER_FALLBACK, path)
    try:
        with hub.exclusively(_stem(PREFERRED), listener):
            return Weights(PREFERRED, hub.download(PREFERRED, PREFERRED_FILE, listener))
    except hub.UnavailableError:
        listener(Notice(f"Hugging Face will not give {PREFERRED} here, so {FALLBACK} stands in."))
    return Weights(FALLBACK, _from_repo(FALLBACK, listener))


def _stem(name: str) -> str:
    return f"{name.replace('/', '--')}.v{FORMAT_VERSION}"


def _converted(name: str) -> Path:
    return hub.converted_folder() / f"{_stem(name)}.gguf"


def _choice(repo: str) -> Path:
    """Holds the name of the file picked from a repository of GGUF files."""
    return hub.converted_folder() / f"{_stem(repo)}.choice"


def _ready(repo: str) -> Path | None:
    if _converted(repo).exists():
        return _converted(repo)
    return hub.cached(repo, _choice(repo).read_text("utf-8")) if _choice(repo).exists() else None


def _from_repo(repo: str, listener: Listener) -> Path:
    with hub.exclusively(_stem(repo), listener):
        if path := _ready(repo):  # another process got there first
            return path
        names = hub.list_files(repo)
        if chosen := _best_gguf(names):
            path = hub.download(repo, chosen, listener)
            write_atomic(_choice(repo), chosen)
            return path
        from testgen.models.local.convert import check_convertible, convert

        shards = _shards(names, repo)
        files = {name: hub.download(repo, name, listener) for name in _DESCRIPTIONS}
        check_convertible(read_json(files["config.json"]), repo)  # before the large download
        files |= {name: hub.download(repo, name, listener) for name in shards}
        convert(files, _converted(repo), repo, listener)
        return _converted(repo)


def _from_folder(folder: Path, listener: Listener) -> Path:
    names = sorted(path.name for path in folder.iterdir())
    if chosen := _best_gguf(names):
        return _checked(folder / chosen)
    files = {name: folder / name for name in (*_DESCRIPTIONS, *_shards(names, str(folder)))}
    stamps = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in files.values()]
    name = f"folder-{fingerprint(stamps)[:16]}"
    with hub.exclusively(_stem(name), listener):
        if not _converted(name).exists():
            from testgen.models.local.convert import convert

            convert(files, _converted(name), str(folder), listener)
    return _converted(name)


def _best_gguf(names: list[str]) -> str | None:
    """The file that suits a CPU best, leaving out split files and vision adapters."""
    whole = [n for n in names if n.lower().endswith(".gguf") and not re.search(r"-of-\d+\.|mmproj|\.\.", n)]
    ranked = [name for kind in _QUANTISATIONS for name in whole if kind in name.lower()]
    return next(iter(ranked + whole), None)


def _shards(names: list[str], source: str) -> list[str]:
    shards = [name for name in names if re.fullmatch(r"model(-\d+-of-\d+)?\.safetensors", name)]
    if not shards or not set(_DESCRIPTIONS) <= set(names):
        raise InputError(
            f"{source}: no model here. It needs a .gguf file, or model.safetensors with "
            f"{', '.join(_DESCRIPTIONS)}."
        )
    return shards


def _checked(path: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise InputError(f"{path}: not a GGUF file. Name a .gguf file, or the folder of a model.")
    return path.absolute()
