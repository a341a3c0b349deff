"""Record a run's calls as JSON lines, and replay them without a model.

A line with `profile` begins a run, and each line with `request` is one call of it.
"""

import json
import re
import threading
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from testgen.models.base import Model, Profile, Reply, Request, Wrapper
from testgen.models.cache import fingerprint, reply_from_json, reply_to_json, request_to_json
from testgen.models.concurrency import abandoned
from testgen.support.errors import InputError, ModelError
from testgen.support.files import read_bytes, read_text, write_atomic

FORMAT_VERSION = 2
_QUOTED_SUITE = re.compile(r"^```\w*\n(?:(?!```).*\n)*?def test_(?:(?!```).*\n)*```", re.M)
MAX_RECORDING_BYTES = 500_000_000

_Calls = dict[str, list[Reply | str]]
"""For each request's fingerprint, its replies and error messages in order."""


class Recorded(Wrapper):
    """A model that adds each call to a file as it ends, so that an interrupted run keeps what it had."""

    def __init__(self, model: Model, path: Path) -> None:
        super().__init__(model)
        self._path = path.absolute()
        if path.is_file() and path.stat().st_size:
            _make_appendable(path)
        self._append({"profile": asdict(model.profile)})

    def complete(self, request: Request) -> Reply:
        try:
            reply = self.model.complete(request)
        except ModelError as error:
            if not abandoned():
                self._append({"request": request_to_json(request), "error": str(error)})
            raise
        self._append({"request": request_to_json(request), "reply": reply_to_json(reply)})
        return reply

    def _append(self, entry: dict[str, Any]) -> None:
        line = f"{json.dumps({'version': FORMAT_VERSION} | entry)}\n"
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab", buffering=0) as file:  # one write, so lines never interleave
                file.write(line.encode())
        except OSError as error:
            raise InputError(f"{self._path}: cannot be written ({error.strerror}). Check the path.") from None


class Replay:
    """Finds replies by their request, so concurrent calls may come in any order."""

    def __init__(self, path: Path) -> None:
        runs = _read_runs(path)
        self.profile = runs[-1].profile
        self._path = path
        self._calls = {key: outcomes for run in runs for key, outcomes in run.calls.items()}
        self._lock = threading.Lock()

    def complete(self, request: Request) -> Reply:
        outcomes = self._calls.get(_key(request, FORMAT_VERSION)) or self._calls.get(_key(request, 1))
        if not outcomes:
            raise ModelError(
                f"{self._path} has no reply to the request that begins {request.prompt[:60]!r}. "
                "The task, the settings or TestGen's prompts have changed: record it again."
            )
        with self._lock:
            outcome = outcomes.pop(0) if len(outcomes) > 1 else outcomes[0]
        if isinstance(outcome, str):
            raise ModelError(outcome)
        return outcome

    def close(self) -> None:
        """There is nothing to release."""


@dataclass
class _Run:
    profile: Profile
    calls: _Calls = field(default_factory=dict)


def _key(request: Request, version: int) -> str:
    """A review's prompt quotes the suite, which the release that wrote format 1 laid out otherwise."""
    if version == 1:
        request = replace(request, prompt=_QUOTED_SUITE.sub("", request.prompt))
    return f"{version} {fingerprint(request_to_json(request))}"


def _make_appendable(path: Path) -> None:
    _read_runs(path)  # never add to a file that is something else
    data = read_bytes(path, MAX_RECORDING_BYTES)
    if b"\0" in data or not data.endswith(b"\n"):  # an editor has saved it in its own way
        write_atomic(path, read_text(path, MAX_RECORDING_BYTES) + "\n")


def _read_runs(path: Path) -> list[_Run]:
    runs: list[_Run] = []
    for number, line in enumerate(read_text(path, MAX_RECORDING_BYTES).split("\n"), 1):
        try:
            if line.strip():
                _add(runs, json.loads(line), path)
        except (LookupError, TypeError, ValueError, RecursionError, OverflowError):
            raise InputError(
                f"{path}: line {number} is not part of a TestGen recording. Remove it, or name another file."
            ) from None
    if not runs:
        raise InputError(f"{path}: this recording is empty. Record it again.")
    return runs


def _add(runs: list[_Run], entry: Any, path: Path) -> None:
    if entry["version"] > FORMAT_VERSION:
        raise InputError(f"{path}: recorded by a newer TestGen (format {entry['version']}). Upgrade TestGen.")
    if "profile" not in entry:
        outcome = str(entry["error"]) if "error" in entry else reply_from_json(entry["reply"])
        key = _key(Request(**entry["request"]), entry["version"])
        runs[-1].calls.setdefault(key, []).append(outcome)
    elif not runs or runs[-1].calls:  # of models opened together, the first speaks for the run
        profile = entry["profile"]
        runs.append(_Run(Profile(str(profile["name"]), int(profile["context_tokens"]), profile["small"])))
