"""Read a task's description from a file, a benchmark task's folder or standard input."""

import keyword
import os
import re
import unicodedata
from pathlib import Path

from testgen.support.errors import InputError
from testgen.support.files import STDIN, display_name, read_text
from testgen.support.markdown import without_fences
from testgen.tasks.functions import find_functions, read_names
from testgen.tasks.records import Description

MAX_DESCRIPTION_BYTES = 200_000
_MAX_NAME_CHARS = 40
_SAYS_NOTHING = re.compile(
    r"(?:(?:task|readme|description|instructions?|prompt|spec|specification|problem|issue|todo|stub|solution"
    r"|main|input|stdin|requirements|statement|examples?|overview|goal|notes|\d+)(?:_|$))*"
)
_TITLE = re.compile(r"\A\s*(\S.*)\n={3,}|^#{1,2} +(\S.*)", re.M)


def read_description(source: str | Path) -> Description:
    """The description in a text file or a Harbor or Terminal-Bench folder. `-` is standard input."""
    path = Path(source)
    if str(source) != STDIN and os.path.isdir(path):  # noqa: PTH112 (`Path.is_dir` raises on a name that is too long)
        from testgen.tasks.sets.harbor import is_harbor_task, read_harbor_task  # Pydantic is slow to import

        if is_harbor_task(path):
            task = read_harbor_task(path)
            return Description(task_name(task.id, task.instruction), task.instruction, path.absolute())
    text = read_text(source, MAX_DESCRIPTION_BYTES)
    if not any(character.isalnum() for character in text):
        raise InputError(f"{display_name(source)}: the description is empty. Say what the solution must do.")
    is_stream = str(source) == STDIN or str(source).startswith(("/dev/std", "/dev/fd/")) or not path.is_file()
    return Description(task_name(path.stem, text), text, None if is_stream else path.absolute())


def task_name(label: str, text: str) -> str:
    """An identifier from the label or, when that says nothing, from the title or the main function."""
    name = _identifier(label)
    if not name and not read_names(text).is_stub and (title := _TITLE.search(without_fences(text))):
        name = _identifier(title[1] or title[2])
    if not name and (functions := find_functions(text)):
        name = _identifier(functions[0].name)
    return name or "task"


def _identifier(label: str) -> str:
    plain = unicodedata.normalize("NFKD", re.sub(r"\(.{0,200}\)|^\W*task\W*:", " ", label, flags=re.I))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain.encode("ascii", "ignore").decode())
    name = "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))
    if len(name) > _MAX_NAME_CHARS:
        name = name[: _MAX_NAME_CHARS + 1].rsplit("_", 1)[0][:_MAX_NAME_CHARS]
    if _SAYS_NOTHING.fullmatch(name):
        return ""
    return f"task_{name}" if name[0].isdigit() or keyword.iskeyword(name) else name
