"""Names for tests, and the matching of a name to its abbreviations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_MAX_PART_CHARS = 60


class UniqueNames:
    """Hands out valid test names, numbering any that would repeat."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._tries: Counter[str] = Counter()

    def take(self, *parts: str) -> str:
        name = stem = "_".join(["test", *map(slug, parts)])
        while name in self._taken:
            self._tries[stem] += 1
            name = f"{stem}_{self._tries[stem] + 1}"
        self._taken.add(name)
        return name


def slug(text: str) -> str:
    """Lower-case words joined by underscores, in the form to which Python normalises identifiers."""
    joined = "_".join(_words(text))
    if len(joined) > _MAX_PART_CHARS:
        joined = joined[: _MAX_PART_CHARS + 1].rsplit("_", 1)[0][:_MAX_PART_CHARS]
    return joined or "item"


def _words(text: str) -> list[str]:
    lowered = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text[:400]).lower())
    return "".join(c if c != "_" and f"a{c}".isidentifier() else " " for c in lowered).split()


class NameIndex:
    """Finds which declared name a label means."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._words: dict[str, list[str]] = {}
        self._by_key: dict[str, str] = {}
        for name in names:
            self.add(name)

    def add(self, name: str) -> None:
        self._words[name] = _split(name)
        for key in _keys(name):
            self._by_key.setdefault(key, name)

    def same(self, label: str) -> str | None:
        """The name that differs from the label at most in case, punctuation, a plural or a remark."""
        if label in self._words:
            return label
        return next((self._by_key[key] for key in _keys(label) if key in self._by_key), None)

    def abbreviated(self, label: str, taken: Iterable[str | None] = ()) -> str | None:
        """The one name, among those not taken, that the label shortens or lengthens."""
        words, excluded = _split(label), set(taken)
        for fits in (_starts, _shortens, lambda a, b: _shortens(b, a), _is_initials) if words else ():
            found = [
                name
                for name, full in self._words.items()
                if name not in excluded and full and fits(words, full)
            ]
            if found:
                return found[0] if len(found) == 1 else None
        return None


def _split(name: str) -> list[str]:
    return _words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def _keys(name: str) -> list[str]:
    plain, bare = "".join(_words(name)), "".join(_words(re.split(r"\s*[(:]", name[:400])[0]))
    return [key for key in (name.casefold(), plain, bare, bare.removesuffix("s")) if key]


def _starts(short: list[str], full: list[str]) -> bool:
    return [word.removesuffix("s") for word in full[: len(short)]] == [
        word.removesuffix("s") for word in short
    ]


def _shortens(short: list[str], full: list[str]) -> bool:
    """Each short word stands for a later word of the full name: `Addr` or `Qty`, say."""
    remaining = iter(full)
    return all(any(_stands_for(word, whole) for whole in remaining) for word in short)


def _stands_for(word: str, whole: str) -> bool:
    if word == whole or word[0] != whole[0] or not word.isalpha():
        return word == whole
    letters = iter(whole)
    is_contraction = len(word) > 1 and not set(word[1:]) & set("aeiou") and all(c in letters for c in word)
    return is_contraction or (whole.startswith(word) and len(word) >= (3 if word.isascii() else 2))


def _is_initials(short: list[str], full: list[str]) -> bool:
    return len(full) > 1 and short == ["".join(word[0] for word in full)]
