"""Print for people and for scripts. Text from users and models is never read as markup or escape codes."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Literal, TextIO

from testgen.support.text import clipped, encoded, printable

Style = Literal["bold", "dim", "good", "bad", "note"]
_CODES: dict[Style, str] = {"bold": "1", "dim": "2", "good": "32", "bad": "31", "note": "33"}


def emit_json(document: object) -> None:
    print(json.dumps(document, indent=2), flush=True)


def emit_text(text: str) -> None:
    """Write a file's worth of text exactly, as UTF-8 whatever the locale."""
    sys.stdout.flush()
    sys.stdout.buffer.write(encoded(text))
    sys.stdout.buffer.flush()


def say(text: str = "", style: Style | None = None, *, stream: TextIO | None = None) -> None:
    """Print a line on standard output. Control characters in it are shown, not obeyed."""
    stream = stream or sys.stdout
    shown = (
        printable(text, "\n\t")
        .encode(stream.encoding or "utf-8", "backslashreplace")
        .decode(stream.encoding or "utf-8")
    )
    coloured = (
        style and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    print(f"\x1b[{_CODES[style]}m{shown}\x1b[0m" if style and coloured else shown, file=stream, flush=True)


def warn(text: str, label: str = "Warning") -> None:
    say(f"{label}: {text}" if label else text, "bad" if label == "Error" else "note", stream=sys.stderr)


def section(title: str, lines: Sequence[str], limit: int = 8) -> None:
    """A heading over indented lines, cut short past `limit`. With no lines, nothing."""
    if lines:
        say()
        say(title, "bold")
        more = [f"... and {len(lines) - limit} more (--json lists them all)"] if lines[limit:] else []
        for line in [*lines[:limit], *more]:
            say("  " + line.replace("\n", "\n  "))


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Rows as lines with their columns lined up."""
    cells = [[printable(str(cell), "\n\t") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def clip(text: str, width: int = 100) -> str:
    return clipped(text.replace("\n", " "), width)
