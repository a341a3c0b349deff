"""Read text however it was saved, and write files so that an interruption loses nothing."""

import codecs
import json
import os
import stat
import sys
from pathlib import Path
from typing import Any

from testgen.support.errors import InputError

MAX_TEXT_BYTES = 2_000_000
STDIN = "-"

# UTF-32 comes first because its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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


def decode(data: bytes, name: str) -> str:
    """Text from UTF-8, UTF-16, UTF-32 or Windows-1252 bytes, with `\\n` line ends."""
    for encoding in encodings_of(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if len(text) - len(text.translate(_CONTROLS)) <= len(text) // 100 and "\0" not in text:
            return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{name}: this is not a text file. Save it as UTF-8 text.")


def encodings_of(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    # Unmarked UTF-16 shows as a zero in every other byte.
    head = data[:400]
    if head[1::2].count(0) > len(head) // 4:
        return ("utf-16-le",)
    if head[0::2].count(0) > len(head) // 4:
        return ("utf-16-be",)
    return ("utf-8", "cp1252")


def read_json(source: str | Path, limit: int = MAX_TEXT_BYTES) -> Any:
    """The value in a JSON file."""
    text, name = read_text(source, limit), display_name(source)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}: not valid JSON ({error.msg}, line {error.lineno}). Correct it.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{name}: nested too deeply or holds a huge number. Simplify it.") from None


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
