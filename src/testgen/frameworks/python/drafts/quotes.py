"""Check that the words a test cites really are in the description."""

import re
from functools import lru_cache

_MIN_WORDS = 3
_MIN_UNSPACED_CHARS = 6  # for scripts that put no spaces between words
_LABELLED = re.compile(
    r"^\W*(?:quote|quotes|example|spec|requirement|task|description)\s*:\s*(.+)$", re.I | re.M
)
_IN_MARKS = re.compile(r'"([^"]{6,600})"|“([^”]{6,600})”|(?<!\w)\'([^\']{6,600})\'(?!\w)')


@lru_cache(maxsize=64)
def plain_words(text: str) -> str:
    """Markup, case, wrapping and sentence punctuation do not make a quote false. A sign does."""
    return " ".join(re.findall(r"-?\d+(?:\.\d+)?|[^\W_]+|[<>=!]=|[<>]", text.casefold()))


def is_quote(words: str, description: str) -> bool:
    """Whether these words stand in the description, and are enough of it to mean something."""
    wanted = plain_words(words)
    if wanted.count(" ") + 1 >= _MIN_WORDS:
        return f" {wanted} " in f" {plain_words(description)} "
    unspaced = sum(ord(char) >= 0x2E80 for char in wanted)
    return unspaced >= _MIN_UNSPACED_CHARS and wanted in plain_words(description)


def find_quote(notes: str, description: str) -> str:
    """The first passage of a test's docstring and comments that quotes the description, or ""."""
    candidates = [
        *_LABELLED.findall(notes),  # first, since the passage may have quotation marks of its own
        *("".join(groups) for groups in _IN_MARKS.findall(notes)),
        notes,
        *notes.splitlines(),
    ]
    found = next((text for text in candidates if is_quote(text, description)), "")
    return " ".join(found.split()).strip('"“”')
