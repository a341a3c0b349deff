"""Find the commands and code in the docs."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "CONTRIBUTING.md",
    "examples/README.md",
    *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md")),
]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
_NOT_CODE = ("text", "markdown", "json", "toml", "yaml", "diff")


@dataclass(frozen=True)
class Step:
    """One shell command, or one block of Python."""

    language: str
    text: str
    shown: str = ""
    """The output under it on the page."""

    @property
    def exit_code(self):
        if re.search(r"^Error:", self.shown, re.M):
            return 2
        return int("# fails" in self.text or bool(re.search(r"^(\d+ failed|FAILED:)", self.shown, re.M)))


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def steps(page):
    """A block is run unless its language says that it is output or data. One with `$` prompts always is."""
    found = []
    for language, block in FENCE.findall(read(page)):
        joined = re.sub(r" *\\\n\s*", " ", dedent(block))
        prompted = re.split(r"^\$ ", joined, flags=re.M)[1:]
        if language == "python":
            found.append(Step(language, dedent(block)))
        elif language != "markdown" and (prompted or language not in _NOT_CODE):
            found += [
                Step("sh", *entry.partition("\n")[::2])
                for entry in prompted or joined.splitlines()
                if entry.partition("#")[0].strip()
            ]
    return found


def calls_of_testgen(line):
    """The arguments of each `testgen` in a line of shell."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    calls, words = [], []
    for word in [*lexer, ";"]:
        if word not in (";", "&&", "||", "|", "<", ">", "&"):
            words += [word] if words or not re.match(r"\w+=", word) else []
            continue
        if words and Path(words[0]).name == "testgen":
            calls.append(words[1:])
        words = []
    return calls
