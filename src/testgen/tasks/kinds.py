"""A task's type: the one that was declared, or a guess from its description."""

import re

from testgen.support.errors import InputError
from testgen.support.markdown import without_fences

_OPENING_CHARS = 600
_CUES = {
    "debugging": r"(?:^\W*|please |[.:] |and )(?:fix|debug|repair)\b|\bbug(?:gy)?\b|\bis broken\b"
    r"|\bto reproduce\b|\bcrashes\b|\b(?:incorrectly|wrongly|mishandles|is wrong|does(?: not|n't) work)\b"
    r"|\b(?:wrong|incorrect|actual) (?:result|answer|output|behaviou?r)",
    "refactoring": r"\b(?:refactor|restructure)",
    "optimization": r"\b(?:optimi[sz]e|speed up|too slow)\b|\bmake\b[^.\n]{1,40}\bfaster\b",
    "conversion": r"\b(?:convert|translat|transpil|migrat|port\b)[^\n]{0,80}\b(?:to|into)\b|\bconver(?:ter|sion)\b",
    "analysis": r"\b(?:analy[sz]e|summari[sz]e|aggregate)\b|\b(?:write|produce|generate"
    r"|create) an? (?:\w+ )?(?:report|summary)\b",
    "configuration": r"(?:^\W*|[.:] )(?:configure|set up|install|deploy)\b",
}
TASK_TYPES = ("implementation", *_CUES)
REFACTORING = "refactoring"
"""The one type that changes how work is judged, and so the one that only a declaration gives."""


def known_type(name: str | None) -> str | None:
    if name is not None and name.strip().lower() not in TASK_TYPES:
        raise InputError(f"--task-type {name}: not a task type. Use one of: {', '.join(TASK_TYPES)}.")
    return name and name.strip().lower()


def task_type(text: str) -> str:
    """One of `TASK_TYPES`: the one whose cue comes first in the opening, or else "implementation"."""
    opening = re.sub(r"\n{2,}", "\n", without_fences(text)).lstrip()[:_OPENING_CHARS]
    found = [
        (cue.start(), kind)
        for kind, pattern in _CUES.items()
        if (cue := re.search(pattern, opening, re.I | re.M))
    ]
    return min(found)[1] if found else "implementation"
