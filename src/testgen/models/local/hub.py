"""Files from the Hugging Face Hub, kept in its standard cache."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import huggingface_hub as hub
from filelock import FileLock, Timeout
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from testgen.support.errors import ModelError
from testgen.support.events import Listener, Notice, Progress
from testgen.support.files import write_atomic

CONNECT_SECONDS = 10
ATTEMPTS = 3
PROGRESS_STEP_BYTES = 1 << 22
_REFUSALS = (401, 403, 404)
_NETWORK_ERRORS = (httpx2.HTTPError, OSError)


class UnavailableError(ModelError):
    """The Hub answered, and will not give this file."""


def converted_folder() -> Path:
    """Where converted weights live: beside the Hub's cache, whose own tools reject strangers in it."""
    return Path(constants.HF_HUB_CACHE).parent / "testgen"


def cached(repo: str, filename: str) -> Path | None:
    """A file that is already downloaded. Uses no network."""
    path = hub.try_to_load_from_cache(repo, filename)
    return Path(path) if isinstance(path, str) else None


def list_files(repo: str) -> list[str]:
    with _explained(repo):
        info = hub.HfApi().model_info(repo, timeout=CONNECT_SECONDS)
    return [file.rfilename for file in info.siblings or ()]


@contextmanager
def exclusively(name: str, listener: Listener) -> Iterator[None]:
    """Keep other processes from fetching or converting the same weights."""
    lock = FileLock(converted_folder() / f"{name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        listener(Notice("Waiting for another TestGen process that is preparing the same model."))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def download(repo: str, filename: str, listener: Listener) -> Path:
    """The file in the cache, fetched if need be. Call it inside `exclusively`.

    `hf_hub_download` discards a partial file when it fails or is interrupted, and these are gigabytes.
    """
    if path := cached(repo, filename):
        return path
    url = hub.hf_hub_url(repo, filename)
    with _explained(repo):
        remote = hub.get_hf_file_metadata(url, timeout=CONNECT_SECONDS)
    commit, etag = remote.commit_hash or "", remote.etag or ""
    if not re.fullmatch(r"[\w-]+/[\w-]+", f"{commit}/{etag}") or remote.size is None:
        raise ModelError(f"{repo}: {constants.ENDPOINT} does not answer like the Hub. Check HF_ENDPOINT.")
    folder = Path(constants.HF_HUB_CACHE) / repo_folder_name(repo_id=repo, repo_type="model")
    blob = folder / "blobs" / etag
    if not blob.exists():
        _fetch(hub.hf_hub_url(repo, filename, revision=commit), blob, remote.size, filename, listener)
    return _link(folder, commit, filename, blob)


def _fetch(url: str, blob: Path, size: int, filename: str, listener: Listener) -> None:
    partial = blob.with_name(f"{blob.name}.testgen.incomplete")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    cause = "the connection closed"
    for _ in range(ATTEMPTS):
        try:
            for done in _append(url, partial, size):
                listener(Progress(f"Downloading {filename}", done, size, "bytes"))
        except httpx2.HTTPError as error:
            cause = type(error).__name__
    if (done := partial.stat().st_size) < size:
        raise ModelError(
            f"The download of {filename} was cut short at {done:,} of {size:,} bytes ({cause}). "
            "Check the network and run the command again: it resumes from there."
        )
    if done > size or not _matches(partial, blob.name):
        partial.unlink()
        raise ModelError(f"The download of {filename} was damaged, and is discarded. Run the command again.")
    partial.replace(blob)


def _append(url: str, partial: Path, size: int) -> Iterator[int]:
    """Add what is missing to a partial file, yielding its size now and then."""
    done = reported = partial.stat().st_size
    if done >= size:
        return
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if done:
        headers["Range"] = f"bytes={done}-"
    timeout = httpx2.Timeout(max(30, constants.HF_HUB_DOWNLOAD_TIMEOUT), connect=CONNECT_SECONDS)
    with hub.get_session().stream("GET", url, headers=headers, timeout=timeout, follow_redirects=True) as got:
        if got.status_code in _REFUSALS:
            raise UnavailableError(
                f"{url} is refused (HTTP {got.status_code}). Check HF_TOKEN and any proxy."
            )
        got.raise_for_status()
        with partial.open("ab" if got.status_code == 206 else "wb") as file:
            for chunk in got.iter_bytes():
                file.write(chunk)
                if abs(file.tell() - reported) >= PROGRESS_STEP_BYTES or file.tell() == size:
                    yield (reported := file.tell())


def _matches(path: Path, etag: str) -> bool:
    if len(etag) != 64:  # only large files are tagged with their SHA-256
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == etag


def _link(folder: Path, commit: str, filename: str, blob: Path) -> Path:
    path = folder / "snapshots" / commit / filename
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    try:
        path.symlink_to(Path(*[".."] * (filename.count("/") + 2), "blobs", blob.name))
    except OSError:  # a file system without links
        blob.replace(path)
    write_atomic(folder / "refs" / "main", commit)
    return path


@contextmanager
def _explained(repo: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        if status in _REFUSALS:
            raise UnavailableError(
                f"{repo}: Hugging Face will not give this model (HTTP {status}). "
                "Check the name; a gated model needs HF_TOKEN."
            ) from None
        raise ModelError(f"{repo}: Hugging Face answered HTTP {status}. Try again later.") from None
    except _NETWORK_ERRORS as error:
        raise ModelError(
            f"{repo} is not downloaded yet, and {constants.ENDPOINT} cannot be reached "
            f"({type(error).__name__}). Check the network, or name a file with --model local:FILE.gguf."
        ) from None
