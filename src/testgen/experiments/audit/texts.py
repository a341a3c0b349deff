"""The text that an audit remembers. Each kind has a cap, so a long transcript costs no more than a short one."""

import re

from testgen.support.errors import InputError

_MAX_FILES_CHARS = 8_000_000
_MAX_PILE_CHARS = 2_000_000
_MAX_ASSUMPTIONS_CHARS = 100_000
_ASSUMPTIONS_MARK = re.compile(
    r"^[^a-z\n]{0,12}(?:(?:step|part) \d+\W+)?(?:entit|constraint|acceptance|criteri)|\"(?:entities|criteria)\"\s*:",
    re.I | re.M,
)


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

    def write(self, path: str, text: str) -> None:
        self._size += len(text) - len(self.files.pop(path, ""))
        self.files[path] = text
        while self._size > _MAX_FILES_CHARS:
            oldest = next((name for name in self.files if "test" not in name), next(iter(self.files)))
            self._size -= len(self.files.pop(oldest))

    def edit(self, path: str, old: str, new: str) -> None:
        text = self.files.get(path, "")
        self.write(path, text.replace(old, new, 1) if old and old in text else f"{text}\n{new}".lstrip("\n"))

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
