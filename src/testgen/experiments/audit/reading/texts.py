"""What the transcript shows of files and prompts. Each kind has a cap, so a long one costs no more than a short one."""

import re
from collections.abc import Iterator

from testgen.experiments.audit import paths
from testgen.experiments.audit.reading.actions import Action, Described, Removed, Wrote
from testgen.support.errors import InputError

_MAX_FILES_CHARS = 8_000_000
_MAX_PILE_CHARS = 2_000_000
_MAX_ASSUMPTIONS_CHARS = 100_000
_ASSUMPTIONS_MARK = re.compile(
    r"^[^a-z\n]{0,12}(?:(?:step|part) \d+\W+)?(?:entit|constraint|acceptance|criteri)|\"(?:entities|criteria)\"\s*:",
    re.I | re.M,
)
_PATCHED_FILE = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.M)
_DIFFED_FILE = re.compile(r"^(\+\+\+) (?:b/)?([^\t\n]+).*$", re.M)


class Pile:
    """The first texts added."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._size = 0

    def add(self, text: str) -> None:
        if text and self._size < _MAX_PILE_CHARS:
            self.parts.append(text)
            self._size += len(text) + 50


class Texts:
    def __init__(self) -> None:
        self.told = Pile()
        """Prompts and skills."""
        self.read = Pile()
        """Files that the agent read and was free to read."""
        self.files: dict[str, str] = {}
        """What the transcript shows of each file written, the latest last."""
        self._size = 0

    def _keep(self, path: str, text: str) -> None:
        self._size += len(text) - len(self.files.pop(path, ""))
        self.files[path] = text
        while self._size > _MAX_FILES_CHARS:
            oldest = next((name for name in self.files if "test" not in name), next(iter(self.files)))
            self._size -= len(self.files.pop(oldest))

    def _edit(self, path: str, old: str, new: str) -> None:
        text = self.files.get(path, "")
        self._keep(path, text.replace(old, new, 1) if old and old in text else f"{text}\n{new}".lstrip("\n"))

    def holds_assumptions(self, text: str) -> bool:
        """Whether a text has assumptions in either form that are not just those of the instructions."""
        text = text[:_MAX_ASSUMPTIONS_CHARS]
        if not _ASSUMPTIONS_MARK.search(text):
            return False
        from testgen.assumptions import parse_assumptions

        try:
            found = parse_assumptions(text)
        except InputError:
            return False
        if not (found.criteria or (found.entities and found.constraints)):
            return False
        statements = [*found.criteria, *(entity.description for entity in found.entities)]
        statements = list(filter(None, [*statements, *(rule.description for rule in found.constraints)]))
        return not statements or not all(any(s in told for told in self.told.parts) for s in statements)

    def wrote(self, path: str, text: str | None, old: str | None = None) -> Iterator[Action]:
        """`text` is None where the transcript does not show it. With `old`, it replaces only that."""
        if text is None:
            described = paths.is_for_assumptions(path)
        else:
            self._keep(path, text) if old is None else self._edit(path, old, text)
            described = not path.endswith(".py") and self.holds_assumptions(self.files.get(path, ""))
        if described:
            yield Described()
        yield Wrote(path)

    def patched(self, folder: str, text: str) -> Iterator[Action]:
        """A patch in Codex's format, or a unified diff."""
        parts = (_PATCHED_FILE if "*** " in text else _DIFFED_FILE).split(text)
        for verb, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            path = paths.join(folder, name.strip())
            added = "\n".join(line[1:] for line in body.split("\n") if line.startswith("+"))
            if verb == "Delete File":
                yield Removed(path)
            else:
                yield from self.wrote(path, added, old=None if verb == "Add File" else "")
