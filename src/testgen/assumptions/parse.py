"""Read assumptions in any form."""

import re

from testgen.assumptions.from_json import read_json
from testgen.assumptions.from_markdown import read_markdown
from testgen.assumptions.reconcile import reconcile
from testgen.assumptions.records import Assumptions
from testgen.support.errors import InputError

MAX_CHARS = 2_000_000
_JSON_START = re.compile(
    r"\{\s{0,200}\"(?:format_version|entities|constraints|criteria|\$schema)\"|^\{", re.I | re.M
)


def parse_assumptions(text: str, source_name: str = "assumptions") -> Assumptions:
    """Assumptions from Markdown or JSON. `source_name` is how errors refer to the text."""
    if len(text) > MAX_CHARS:
        raise InputError(f"{source_name}: longer than the limit of {MAX_CHARS:,} characters. Split the task.")
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"\x1b\[[\d;]{0,20}m", "", text)  # colours, in text copied from a terminal
    if text.lstrip().startswith("<think>"):
        text = text.rpartition("</think>")[2]
    written = read_json(text, source_name) if text.lstrip().startswith("{") else read_markdown(text)
    if written.is_empty() and (start := _JSON_START.search(text)):
        # Blank lines stand in for the prose, so that an error gives the right line number.
        written = read_json("\n" * text.count("\n", 0, start.start()) + text[start.start() :], source_name)
    if written.is_empty():
        raise InputError(
            f"{source_name}: no assumptions found. Write `### ENTITIES`, `### CONSTRAINTS` and `### MATRIX` "
            "sections, or `### ACCEPTANCE CRITERIA` as a numbered list."
        )
    return reconcile(written, source_name)
