"""Answers from a person. They are parsed, never evaluated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from testgen.support.calls import RAISES, NotLiteralError, parse_call, parse_literal, render_literal
from testgen.support.errors import InputError
from testgen.support.files import display_name, read_json

MAX_ANSWERS = 1000
YES, NO, SKIP = "yes", "no", "skip"
WITHDRAW = "withdraw"
_RAISES = re.compile(r"raises?\s+(?:[A-Za-z_]\w*\.)*((?-i:[A-Z])\w*)", re.I | re.A)
_WORDS = {"yes": YES, "no": NO, "skip": SKIP, "outside the task": SKIP, "true": "True", "false": "False"}
_WORDS |= {"none": "None", "null": "None", "withdraw": WITHDRAW}


@dataclass(frozen=True)
class Answers:
    """Each maps a canonical call or a test's id to what was said about it."""

    results: dict[str, str] = field(default_factory=dict)
    """A literal or `raises ValueError`."""
    verdicts: dict[str, str] = field(default_factory=dict)
    """`yes`, `no` or `skip`."""
    notes: dict[str, str] = field(default_factory=dict)
    """Free text."""
    became: dict[str, str] = field(default_factory=dict)
    """For a result of a probe, the id of the test that holds code to it."""

    def update(self, more: "Answers") -> None:
        for name, said in vars(more).items():
            getattr(self, name).update(said)

    def __contains__(self, key: object) -> bool:
        return key in self.results or key in self.verdicts or key in self.notes

    def clarify(self, description: str) -> str:
        """The description with the answers added, for models to read."""
        lines = [f"- {key} {r if r.startswith(RAISES) else f'gives {r}'}" for key, r in self.results.items()]
        lines += [
            f"- {key} is outside the task" for key, v in self.verdicts.items() if v == SKIP and "(" in key
        ]
        lines += [
            f"- About {key}: {note}" if parse_call(key) else f"- {note}" for key, note in self.notes.items()
        ]
        return "\n".join([description.rstrip(), "", "The user adds:", *lines, ""]) if lines else description


def parse_answers(raw: Mapping[str, str]) -> Answers:
    answers = Answers()
    for key, text in raw.items():
        word = _plain(text)
        if word in (YES, NO, SKIP):
            answers.verdicts[canonical_key(key)] = word
        elif result := _result(word):
            answers.results[canonical_key(key)] = result
        elif text.strip():
            answers.notes[canonical_key(key)] = " ".join(text.split())
    return answers


def updated(earlier: Mapping[str, str], added: Mapping[str, str]) -> dict[str, str]:
    """A later answer takes the place of an earlier one, and `withdraw` leaves none."""
    kept = {key: text for key, text in earlier.items() if key not in added}
    return kept | {key: text for key, text in added.items() if _plain(text) != WITHDRAW}


def canonical_key(key: str) -> str:
    return str(parse_call(key) or key.strip())


def read_answers(path: str | Path) -> dict[str, str]:
    """An answers file: a JSON object from a call or a test's id to a string."""
    name, content = display_name(path), read_json(path)
    if not isinstance(content, dict):
        raise InputError(f'{name}: not a JSON object. Write it like {{"median([])": "raises ValueError"}}.')
    if len(content) > MAX_ANSWERS:
        raise InputError(f"{name}: more than {MAX_ANSWERS:,} answers. Keep those for this task.")
    for key, value in content.items():
        if isinstance(value, dict | list):
            raise InputError(f"{name}: the answer for {key} is not a string. Put it in quotes.")
    return {key: value if isinstance(value, str) else render_literal(value) for key, value in content.items()}


def _plain(text: str) -> str:
    """An answer without the backticks, odd spaces and full stop that typing and pasting add."""
    bare = text.strip().strip("`")
    words = " ".join(bare.replace("`", "").split()).removesuffix(".")
    return _WORDS.get(words.lower()) or (words if _RAISES.fullmatch(words) else bare)


def _result(text: str) -> str | None:
    if raised := _RAISES.fullmatch(text.strip()):
        return RAISES + raised[1]
    try:
        return render_literal(parse_literal(text))
    except (NotLiteralError, ValueError):
        return None
