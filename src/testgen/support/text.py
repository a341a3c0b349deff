"""Spell counts and times, and fit text from users, models and other tools into a message."""

from datetime import UTC, datetime


def one_line(text: str) -> str:
    return " ".join(text.split())


def plain_line(text: str) -> str:
    """One line, with spaces for control characters."""
    return one_line("".join(char if char.isprintable() else " " for char in text))


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def printable(text: str, keep: str = "") -> str:
    """With escapes for control characters, other than those to `keep`."""
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)


def count(number: int, noun: str) -> str:
    plural = "" if number == 1 else "es" if noun.endswith(("s", "x")) else "s"
    return f"{number:,} {noun}{plural}"


def encoded(text: str) -> bytes:
    """Models and file names can hold lone surrogates, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace")


def timestamp(moment: datetime | None = None) -> str:
    """A time as records hold it; by default, now."""
    moment = (moment or datetime.now(UTC)).astimezone(UTC)
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z")
