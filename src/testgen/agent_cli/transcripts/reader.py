"""Open a transcript, and the files of its subagents, whatever their format and encoding."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from testgen.agent_cli.transcripts import atif
from testgen.agent_cli.transcripts.dialects import claude_events, codex_events, gemini_events, join_deltas
from testgen.agent_cli.transcripts.events import Event, Position
from testgen.agent_cli.transcripts.records import read_records
from testgen.support.errors import InputError
from testgen.support.files import STDIN, display_name

_DIALECTS = (claude_events, codex_events, gemini_events, atif.events)
"""No record fits two of them, so a file's format never has to be guessed."""
_GZIP_MARK = b"\x1f\x8b"


def read_events(source: str | Path) -> Iterator[Event]:
    """The events of a file, or of standard input for `-`, then those of the files that belong to it."""
    waiting = [(Path(source), ""), *_subagent_logs(Path(source))]
    seen, found = {Path(source).resolve()}, False
    for path, owner in waiting:
        with _opened(path) as stream:
            name = display_name(path)
            for record in join_deltas(read_records(stream)):
                place = Position(name, record.line)
                for dialect in _DIALECTS:
                    for event in dialect(record.fields, place, record.owner or owner):
                        found = True
                        yield event
                waiting += _linked(record.fields, path, owner, seen)
    if not found:
        raise InputError(
            f"{display_name(source)}: not a transcript. Give Claude Code's stream-json or session log, "
            "the output of `codex exec --json`, Gemini CLI's stream-json, an ATIF trajectory or a trial's folder."
        )


def _subagent_logs(log: Path) -> list[tuple[Path, str]]:
    logs = sorted((log.parent / log.stem / "subagents").rglob("agent-*.jsonl"))
    return [(path, path.stem.removeprefix("agent-")) for path in logs]


def _linked(record: dict[str, Any], source: Path, owner: str, seen: set[Path]) -> Iterator[tuple[Path, str]]:
    """A transcript is untrusted, so it can only name files in or below its own folder."""
    for name, child in atif.linked_files(record):
        for path in (source.parent / name, source.parent / Path(name).name):
            try:
                real = path.resolve()
                usable = real.is_file() and source.parent.resolve() in real.parents
            except (OSError, ValueError, RuntimeError):
                continue
            if usable and real not in seen:
                seen.add(real)
                yield path, child or owner


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with ExitStack() as stack:
            data: Any = sys.stdin.buffer if str(path) == STDIN else stack.enter_context(path.open("rb"))
            if not hasattr(data, "peek"):
                data = io.BufferedReader(data)
            if data.peek(2).startswith(_GZIP_MARK):
                data = gzip.GzipFile(fileobj=data)
            text = io.TextIOWrapper(data, json.detect_encoding(data.peek(4)), "replace")
            stack.callback(text.detach)
            yield text
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{display_name(path)}: cannot be read ({cause}). Check the file.") from None
