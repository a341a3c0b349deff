"""Turn a successful write into actions, and keep what it shows of the file."""

import re
from collections.abc import Iterator

from testgen.experiments.audit import paths
from testgen.experiments.audit.actions import Action, Described, Removed, Wrote
from testgen.experiments.audit.texts import Texts

_PATCHED_FILE = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.M)
_DIFFED_FILE = re.compile(r"^(\+\+\+) (?:b/)?([^\t\n]+).*$", re.M)


def write(texts: Texts, path: str, text: str | None, old: str | None = None) -> Iterator[Action]:
    """`text` is None where the transcript does not show it. With `old`, it replaces only that."""
    if text is None:
        described = paths.is_for_assumptions(path)
    else:
        texts.write(path, text) if old is None else texts.edit(path, old, text)
        described = not path.endswith(".py") and texts.holds_assumptions(texts.files.get(path, ""))
    if described:
        yield Described()
    yield Wrote(path)


def patch(texts: Texts, folder: str, text: str) -> Iterator[Action]:
    """A patch in Codex's format, or a unified diff."""
    parts = (_PATCHED_FILE if "*** " in text else _DIFFED_FILE).split(text)
    for verb, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = paths.join(folder, name.strip())
        added = "\n".join(line[1:] for line in body.split("\n") if line.startswith("+"))
        if verb == "Delete File":
            yield Removed(path)
        else:
            yield from write(texts, path, added, old=None if verb == "Add File" else "")
