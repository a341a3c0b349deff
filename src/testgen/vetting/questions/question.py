"""Put a question into words, for the terminal and the dashboard alike."""

import hashlib
from dataclasses import dataclass

from testgen.frameworks.python.drafts.target import PROGRAM, ROW
from testgen.support.calls import parse_call


@dataclass(frozen=True)
class Question:
    """An input with its competing results or, when `call` is None, whether `test` should hold."""

    call: str | None
    test: str | None
    options: tuple[str, ...]
    votes: tuple[int, ...]
    """How many witnesses gave each option."""
    why: str
    context: str = ""
    """What a person needs to see: input rows, or the test's source."""
    before: str | None = None
    """What the old code gave, for a probe."""
    is_probe: bool = False
    """It asks what some lines of a test should give. `test` names the probe, and `call` is what is observed."""

    @property
    def key(self) -> str:
        """How an answers file refers to it."""
        return (self.test if self.is_probe else self.call or self.test) or ""

    @property
    def id(self) -> str:
        """Depends on the question alone, so that it still holds after other questions are answered."""
        return "q" + hashlib.sha256(self.key.encode(errors="replace")).hexdigest()[:4]


def headline(question: Question) -> str:
    if question.is_probe:
        return f"What should {question.call} give here?" if question.call else "What should happen here?"
    if question.call is None:
        return f"Should {question.test} hold?"
    call = parse_call(question.call)
    if call and call.function == ROW:
        return f"What should the row for {call.args[1]!r} in {call.args[0]} be?"
    if call and call.function == PROGRAM:
        written, arguments = dict(call.keywords).get("read"), " ".join(map(str, call.args))
        what = f"write to {written}" if written else "print"
        return f"What should the program {what}{f', run with `{arguments}`' if arguments else ''}?"
    return f"What should {question.call} give?"
