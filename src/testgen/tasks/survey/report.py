"""What a workspace holds, and how a prompt says it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from testgen.support.markdown import fenced
from testgen.tasks.survey.previews import InputFile

_LAYOUT_ENTRIES = 40
_CUT = "\n…"


@dataclass(frozen=True)
class Survey:
    """What is in a task's workspace before any work is done."""

    python_version: str | None
    packages: Mapping[str, str]
    """Each installed distribution's version, by name."""
    files: tuple[str, ...]
    solution: str
    solution_text: str | None
    """None when the solution's file does not exist yet, or may not be shown."""
    inputs: tuple[InputFile, ...]
    """Those that the description names come first."""

    @property
    def names(self) -> tuple[str, ...]:
        """The columns and keys of the input files. Names defined in source files are not among them."""
        data = (file for file in self.inputs if not file.path.endswith(".py"))
        return tuple(dict.fromkeys(name for file in data for name in file.names))

    @property
    def layout(self) -> tuple[str, ...]:
        """The files, with folders summed up below the greatest depth that keeps the list short."""
        for depth in (6, 3, 2, 1):
            counts = Counter(_shortened(path, depth) for path in self.files)
            if len(counts) <= _LAYOUT_ENTRIES:
                break
        entries = [
            f"{name} ({count:,} files)" if name.endswith("/") else name for name, count in counts.items()
        ]
        more = len(entries) - _LAYOUT_ENTRIES
        return (*entries[:_LAYOUT_ENTRIES], f"and {more:,} more") if more > 0 else tuple(entries)

    def render(self, max_chars: int) -> str:
        """Text for a prompt, never longer than `max_chars`. What matters least is cut first."""
        named = [_input(file) for file in self.inputs if file.named]
        others = [_input(file) for file in self.inputs if not file.named]
        current = [(f"Current {self.solution}:", self.solution_text)] if self.solution_text else []
        layout = [(f"Files: {', '.join(self.layout)}", "")] if self.files else []
        packages = [(f"Installed: {', '.join(self.packages)}", "")] if self.packages else []
        first = [(f"Python {self.python_version or '3'}", ""), *named, *current]
        text = _fitted(first, max_chars)
        for parts in (layout, others, packages):
            text = "\n\n".join(filter(None, (text, _fitted(parts, max_chars - len(text) - 2))))
        return text


def _shortened(path: str, depth: int) -> str:
    parts = path.split("/", depth)
    return path if len(parts) <= depth else "/".join(parts[:depth]) + "/"


def _input(file: InputFile) -> tuple[str, str]:
    names = f"; names: {', '.join(file.names)}" if file.names else ""
    withheld = f"; not shown: {file.withheld}" if file.withheld else ""
    return f"File {file.path} ({file.size:,} bytes{names}{withheld})", file.preview


def _fitted(parts: list[tuple[str, str]], room: int) -> str:
    """Short parts are kept whole, and the long ones share what is left."""
    blocks = [""] * len(parts)
    order = sorted(range(len(parts)), key=lambda index: len("".join(parts[index])))
    for done, index in enumerate(order):
        blocks[index] = _block(*parts[index], room // (len(parts) - done) - 2)
        room -= len(blocks[index]) + 2 if blocks[index] else 0
    return "\n\n".join(filter(None, blocks))


def _block(title: str, body: str, room: int) -> str:
    if len(title) > room:
        kept = title[: max(room - 3, 0)].rpartition(", ")[0]
        return f"{kept}, …" if kept else ""
    room -= len(title) + 1 + len(fenced(body)) - len(body)
    if len(body) > room:
        kept = body[: max(room - len(_CUT), 0)].rpartition("\n")[0]
        body = kept + _CUT if kept else ""
    return f"{title}\n{fenced(body.rstrip())}" if body else title
