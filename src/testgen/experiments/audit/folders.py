"""Find things in the folders that TestGen and Harbor keep for trials."""

from collections.abc import Iterator
from pathlib import Path

from testgen.support.errors import InputError
from testgen.tasks.layout import DEFAULT_SUITE

_LOG_FOLDERS = ("agent", "logs/agent", ".")
# A program's own stream comes first: a conversion to ATIF can only lose detail.
_TRANSCRIPTS = (
    "claude-code.txt",
    "claude.txt",
    "codex.txt",
    "gemini-cli.txt",
    "gemini.txt",
    "trajectory.json",
    "sessions/projects/*/*.jsonl",
)
_MAX_DEPTH = 4


def transcript_in(trial: Path) -> Path:
    for path in _transcripts(trial):
        return path
    raise InputError(
        f"{trial}: no transcript in this folder. Name a trial's folder, or the transcript itself."
    )


def suite_in(trial: Path) -> Path | None:
    places = (*_LOG_FOLDERS, "app", "artifacts", "artifacts/app", "artifacts/logs/artifacts")
    return next((path for place in places if (path := trial / place / DEFAULT_SUITE).is_file()), None)


def instruction_in(trial: Path) -> Path | None:
    return path if (path := trial / "instruction.md").is_file() else None


def is_trial(folder: Path) -> bool:
    has_logs = any((folder / name).is_dir() for name in ("agent", "logs/agent", "verifier"))
    marks = ("trial.log", "trajectory.json", "claude-code.txt", "instruction.md")
    is_task = (folder / "task.toml").is_file()
    return has_logs or (not is_task and any((folder / name).is_file() for name in marks))


def trials_in(folder: Path, depth: int = 0) -> list[Path]:
    """The folder itself if it is a trial, and otherwise the trials of the jobs in it."""
    if is_trial(folder):
        return [folder]
    below = sorted(folder.glob("*/")) if depth < _MAX_DEPTH else []
    return [
        trial for child in below if not child.name.startswith(".") for trial in trials_in(child, depth + 1)
    ]


def _transcripts(trial: Path) -> Iterator[Path]:
    for pattern in _TRANSCRIPTS:
        for folder in _LOG_FOLDERS:
            yield from filter(_holds_json, sorted((trial / folder).glob(pattern)))


def _holds_json(path: Path) -> bool:
    """Harbor saves Gemini CLI's plain text under the name of its stream."""
    try:
        with path.open("rb") as file:
            head = file.read(100_000)
    except OSError:
        return False
    return path.suffix != ".txt" or b'{"type"' in head
