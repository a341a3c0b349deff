"""Read text however it was saved, and write files so that an interruption loses nothing."""

import fcntl
import json
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import decode_source
from pathlib import Path
from typing import IO, Any

from testgen.support.errors import InputError

MAX_TEXT_BYTES = 2_000_000
STDIN = "-"
_KEPT, _SECONDS_IN_USE = 20, 24 * 3600

# The likeliest first, which settles ties. Given every code page, the detector misread 80 of 199 short Western texts.
_ENCODINGS = [
    "cp1252",
    "cp932",
    "gb18030",
    "cp1251",
    "cp949",
    "big5",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
]
_DECLARED_CODING = re.compile(r"\A((?:.*\n)??[ \t]*#.*?coding[:=][ \t]*+)(?!(?i:utf-?8))[-\w.]+")
_CONTROLS = dict.fromkeys(set(range(32)) - set(b"\t\n\r\f\v\x1b\x1a"))


def display_name(source: str | Path) -> str:
    """How messages refer to a file argument."""
    return "standard input" if str(source) == STDIN else str(source)


def read_bytes(source: str | Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """The content of a file, or of standard input for `-`."""
    name = display_name(source)
    try:
        if str(source) == STDIN:
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with Path(source).open("rb") as file:
                data = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(f"{name}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{name}: this is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > limit:
        raise InputError(f"{name}: larger than the limit of {limit:,} bytes. Shorten or split it.")
    return data


def read_text(source: str | Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file, or of standard input for `-`, with `\\n` line ends."""
    return decode(read_bytes(source, limit), display_name(source))


def text_or_empty(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Nothing for a file that is missing, unreadable, binary or too large."""
    try:
        return read_text(path, limit) if path.is_file() else ""
    except (InputError, OSError):
        return ""


def decode(data: bytes, name: str) -> str:
    """Text with `\\n` line ends. A `.py` file is read as Python reads it, and may be saved again as UTF-8."""
    is_python, text = name.endswith(".py"), None
    if is_python and b"\0" not in data:
        with suppress(SyntaxError, UnicodeError, LookupError):
            text = decode_source(data)
    text = text or _prose(data)
    if text is None or "\0" in text or len(text) - len(text.translate(_CONTROLS)) > len(text) // 100:
        raise InputError(f"{name}: this is not a text file. Save it as UTF-8 text.")
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return _DECLARED_CODING.sub(r"\1utf-8", text) if is_python else text


def _prose(data: bytes) -> str | None:
    # UTF-8 is not put to the detector, which takes a table of ticks, or `café` beside one bad byte, for a code page.
    valid = data.decode(errors="ignore")
    if b"\0" not in data and len(data) - len(valid.encode()) <= len(valid) - len(
        valid.encode("ascii", "ignore")
    ):
        return data.decode(errors="replace")
    from charset_normalizer import from_bytes

    readings = [
        (round(match.chaos, 1), _ENCODINGS.index(encoding), str(match))
        for match in from_bytes(data, cp_isolation=_ENCODINGS)
        for encoding in match.could_be_from_charset
        if "\0" not in str(match)
    ]
    return min(readings)[2] if readings else None


def read_json(source: str | Path, limit: int = MAX_TEXT_BYTES) -> Any:
    """The value in a JSON file."""
    text = read_text(source, limit)
    with json_errors(display_name(source)):
        return json.loads(text)


@contextmanager
def json_errors(name: str) -> Iterator[None]:
    """Turn what `json` raises into an error that names the file."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise InputError(f"{name}: not valid JSON ({error.msg}, line {error.lineno}). Correct it.") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{name}: nested too deeply, or holds a huge number or half a character. Simplify it."
        ) from None


def write_json(path: Path, value: object) -> None:
    """Replace a file with indented JSON."""
    write_atomic(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, keeping its permissions. Missing folders are made."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("xb") as file:
                file.write(data)
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Check the path, permissions and free space."
        ) from None


def try_to_lock(path: Path) -> IO[bytes] | None:
    """None while somebody else holds the lock. Closing the file lets go of it, as does any end of the process."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def forget_unused(cache: Path) -> None:
    """Remove a cache's folders, but for the latest and any that may still be in use."""
    with suppress(OSError):
        latest_first = sorted(((path.stat().st_mtime, path) for path in cache.iterdir()), reverse=True)
        for used, path in latest_first[_KEPT:]:
            if time.time() - used > _SECONDS_IN_USE:
                shutil.rmtree(path)
