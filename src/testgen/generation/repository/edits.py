"""Turn a model's reply into changed files.

Models write diffs whose line numbers and counts are wrong, so `git apply` refuses most. Here a hunk is taken for what
a search-and-replace block is: lines to find, and lines to put in their place.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from testgen import roles
from testgen.frameworks.languages import language_of
from testgen.generation.modules import merge_definitions
from testgen.generation.repository.excerpts import DEFINITION, GAP
from testgen.support.calls import parse_python
from testgen.support.markdown import blank, find_fences

_BLOCK = re.compile(r"^ *<{5,9} ?SEARCH.*\n((?:.*\n)*?) *={5,9} *\n((?:.*\n)*?) *>{5,9}.*", re.M)
_DIFF_HEADER = re.compile(
    r"^--- (?P<old>[^\t\n]+).*\n\+\+\+ (?P<new>[^\t\n]+).*$|^\*\*\* (?P<verb>Add|Update|Delete) File: (?P<path>.+)$",
    re.M,
)
_HUNK_HEADER = re.compile(r"^@@(?: -(\d+))?.*\n", re.M)
_HUNK_LINES = re.compile(r"(?:[-+ \\].*\n|\n)*")
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]{0,300}\w\.[A-Za-z]\w{0,9}(?![\w/(])")
_NAMING_COMMENT = re.compile(r"\s*(?:#|//) *(?:file(?:name|path)?:|path:)? *(\S+\.\w+) *\n", re.I)
_ELISION = re.compile(rf"^\s*(?:{GAP}|(?:#|//).*(?:\.\.\.|…|left out\)).*|\.\.\.)$")
_NO_FILES = ("bash", "sh", "shell", "console", "output", "diff")


class BadEditError(Exception):
    """Its message tells the model what to mend."""


@dataclass(frozen=True)
class _Edit:
    position: int
    """In the reply."""
    path: str
    old: str | None
    """None where `new` is the whole file."""
    new: str | None
    """None removes the file."""
    line: int | None = None
    """Where the model thinks that `old` is."""


def read_edits(
    reply: str,
    read: Callable[[str], bytes | None],
    shown: Collection[str],
    wanted: Callable[[str], bool],
    default: str = "",
) -> dict[str, bytes | None]:
    """The `wanted` files that the reply changes. A block that names no file goes in `default`, if that is given."""
    reply = reply.rpartition("</think>")[2].replace("\r\n", "\n") + "\n"
    named = _Names(read, shown)
    edits = [*_replacements(reply, named), *_hunks(reply, named)]
    # Beside edits, a block for a file that exists only quotes it.
    edits += [e for e in _whole_files(reply, named, wanted, default) if not edits or read(e.path) is None]
    if not edits:
        raise BadEditError("it has no edit in any of the forms asked for")
    texts: dict[str, str | None] = {}
    for edit in sorted(edits, key=lambda edit: edit.position):
        path = edit.path or _sole_holder(edit, read, shown)
        if wanted(path):
            texts[path] = _apply(edit, path, texts[path] if path in texts else _text(read(path)))
    files = {path: _saved_like(text, read(path)) for path, text in texts.items()}
    return {path: data for path, data in files.items() if data != read(path)}


@dataclass(frozen=True)
class _Names:
    """Finds the project's file behind a name as a model spells it."""

    read: Callable[[str], bytes | None]
    shown: Collection[str]

    def resolve(self, name: str) -> str:
        parts = posixpath.normpath(name.strip().strip('`"').replace("\\", "/")).split("/")
        if ".." in parts or ".git" in parts:
            raise BadEditError(f"{name} is outside the project")
        # With a/ or /home/me/project/ before it, or without its folders.
        tails = [
            "/".join(parts[at:])
            for at in range(len(parts) if not parts[0] else 2)
            if parts[at:] and parts[at]
        ]
        known = [tail for tail in tails if self.read(tail) is not None]
        if not parts[0] and not known:
            raise BadEditError(f"{name} is outside the project")
        if known and (not parts[0] or parts[0] in ("a", "b") or known[0] == tails[0]):
            return known[0]
        plain = tails[-1] if parts[0] in ("a", "b") else tails[0]
        return next((path for path in self.shown if path.endswith(f"/{plain}")), plain)

    def before(self, text: str) -> Iterator[str]:
        """The files that the end of the text names, as the lines above a block do. The nearest comes first."""
        for line in [line for line in text.split("\n") if line.strip()][::-1][:3]:
            for name in _FILE_NAME.findall(re.sub(r"\w://\S+", "", line[:500]))[::-1]:
                is_plainly_one = "/" in name or roles.is_code(name) or name == line.strip(" #*`:")
                if is_plainly_one or self.read(self.resolve(name)) is not None:
                    yield self.resolve(name)


def _replacements(reply: str, named: _Names) -> Iterator[_Edit]:
    path, end = "", 0
    for block in _BLOCK.finditer(reply) if "SEARCH" in reply and ">>>>>" in reply else ():
        path, end = next(named.before(reply[end : block.start()]), path), block.end()
        yield _Edit(block.start(), path, block[1], block[2])


def _hunks(reply: str, named: _Names) -> Iterator[_Edit]:
    """Of unified diffs, and of patches in Codex's format."""
    reply = blank(reply, [block.span() for block in _BLOCK.finditer(reply)]) if "SEARCH" in reply else reply
    headers = list(_DIFF_HEADER.finditer(reply))
    for header, end in zip(headers, [*(header.start() for header in headers[1:]), None], strict=False):
        removes = header["verb"] == "Delete" or (header["new"] or "").strip() == "/dev/null"
        path = named.resolve(header["path"] or header["old" if removes else "new"])
        if removes:
            yield _Edit(header.start(), path, None, None)
            continue
        opening, *rest = _HUNK_HEADER.split(reply[header.end() + 1 : end])
        for number, body in zip([None, *rest[::2]], [opening, *rest[1::2]], strict=True):
            lines = "".join(_HUNK_LINES.findall(body)[:1]).rstrip("\n").split("\n")
            old, new = (
                "".join(f"{line[1:]}\n" for line in lines if line[:1] in signs) for signs in (" -", " +")
            )
            if old != new:
                yield _Edit(header.start(), path, old, new, int(number) if number else None)


def _whole_files(reply: str, named: _Names, wanted: Callable[[str], bool], default: str) -> Iterator[_Edit]:
    end = 0
    for fence in find_fences(reply):
        above, end = reply[end : reply.index("\n", fence.start)], fence.end
        if fence.language in _NO_FILES or _BLOCK.search(fence.body) or _DIFF_HEADER.search(fence.body):
            continue
        comment = _NAMING_COMMENT.match(fence.body)
        body = fence.body[comment.end() if comment else 0 :]
        path = named.resolve(comment[1]) if comment else next(filter(wanted, named.before(above)), "")
        if path or (default and _belongs_in(default, body)):
            yield _Edit(fence.start, path or default, None, f"{body}\n")


def _belongs_in(path: str, block: str) -> bool:
    """Tests belong in a file of tests, and definitions in any other."""
    if path.endswith(".py"):
        return bool(re.search(r"\btest", block) and parse_python(block))
    is_of_tests = roles.is_named_as_test(posixpath.basename(path)) or "/tests/" in f"/{path}"
    holds = (
        language_of(path).list_tests(path, block.encode(errors="replace"))
        if is_of_tests
        else DEFINITION.search(block)
    )
    return bool(holds)


def _sole_holder(edit: _Edit, read: Callable[[str], bytes | None], shown: Collection[str]) -> str:
    holders = [path for path in shown if edit.old and edit.old in (_text(read(path)) or "")]
    if len(holders) != 1:
        raise BadEditError("a block does not say which file it is for")
    return holders[0]


def _apply(edit: _Edit, path: str, text: str | None) -> str | None:
    if edit.new is None or (text is None and not (edit.old or "").strip()):
        return edit.new
    if text is None:
        raise BadEditError(f"there is no file {path}")
    if edit.old is None:
        return _in_place_of(text, edit.new, path)
    lines = text.removesuffix("\n").split("\n") if text else []
    old, new = edit.old.split("\n")[:-1], edit.new.split("\n")[:-1]
    if not edit.old.strip():
        at = len(lines) if edit.line is None else edit.line
        return "\n".join([*lines[:at], *new, *lines[at:], ""])
    for edge in (0, -1):  # models seldom get the blank lines around a passage right
        while not old[edge].strip():
            del old[edge]
            if new and not new[edge].strip():
                del new[edge]
    at = _place(old, lines, edit.line, path)
    return "\n".join([*lines[:at], *_indented(new, old[0], lines[at]), *lines[at + len(old) :], ""])


def _place(old: list[str], lines: list[str], hint: int | None, path: str) -> int:
    """Where the lines are: as written or, failing that, with other indentation."""
    for plain in (str.rstrip, str.strip):
        wanted, present = [*map(plain, old)], [*map(plain, lines)]
        places = [
            at
            for at, line in enumerate(present)
            if line == wanted[0] and present[at : at + len(old)] == wanted
        ]
        if places[1:] and hint is None:
            raise BadEditError(
                f"the lines from `{old[0].strip()}` are in {path} {len(places)} times. Quote more"
            )
        if places:
            return min(places, key=lambda at: abs(at + 1 - (hint or 0)))
    absent = next((line for line in wanted if line not in present), wanted[0])
    raise BadEditError(f"the lines at `{absent}` are not in {path} as they were quoted")


def _indented(new: list[str], quoted: str, actual: str) -> list[str]:
    theirs, ours = (line[: len(line) - len(line.lstrip())] for line in (quoted, actual))
    shift = len(ours) - len(theirs)
    return [
        (ours[:shift] + line if shift >= 0 else line.removeprefix(theirs[:-shift])) if line else ""
        for line in new
    ]


def _in_place_of(text: str, block: str, path: str) -> str:
    """Asked for a whole file, a model often gives only what it changed."""
    before, after = ({line.strip() for line in each.split("\n")} - {""} for each in (text, block))
    elides = any(map(_ELISION.match, after - before))
    if not elides and (len(block) >= 0.8 * len(text) and len(before & after) >= len(before) // 2):
        return block
    definitions = "\n".join(line for line in block.split("\n") if line.strip() != GAP)
    if not path.endswith(".py") or not parse_python(definitions):
        raise BadEditError(f"the block for {path} is only a part of that file. Use SEARCH and REPLACE")
    return merge_definitions(text, definitions)


def _text(data: bytes | None) -> str | None:
    """Bytes that are not UTF-8 go back as they came."""
    return None if data is None else data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def _saved_like(text: str | None, original: bytes | None) -> bytes | None:
    if text is None or text == _text(original):
        return text if text is None else original
    text = re.sub("[\ud800-\udc7f\udd00-\udfff]", "?", text)
    return (text.replace("\n", "\r\n") if b"\r\n" in (original or b"") else text).encode(
        errors="surrogateescape"
    )
