"""Show questions, and ask them in a terminal."""

import sys
from collections.abc import Callable

from testgen.cli.output import clip, say
from testgen.cli.progress import Display
from testgen.support.errors import InputError
from testgen.support.text import count
from testgen.vetting.questions.answers import SKIP
from testgen.vetting.questions.question import Question
from testgen.vetting.questions.question import headline as full_headline
from testgen.vetting.questions.spelling import check_exceptions

_MAX_CONTEXT_LINES = 14


def headline(question: Question) -> str:
    return clip(full_headline(question), 220)


def context_lines(question: Question) -> list[str]:
    """What is asked about is at the end, so a long context loses its middle."""
    lines, half = question.context.splitlines(), _MAX_CONTEXT_LINES // 2
    shown = [*lines[:half], "...", *lines[-half:]] if len(lines) > _MAX_CONTEXT_LINES + 1 else lines
    return [f"| {clip(line)}" for line in shown]


def before_lines(question: Question) -> list[str]:
    return [f"The old code: {clip(question.before, 200)}"] if question.before else []


def option_lines(question: Question) -> list[str]:
    return [
        f"{clip(option, 200)}  ({count(votes, 'witness') if votes else _claimant(question)})"
        for option, votes in zip(question.options, question.votes, strict=True)
    ]


def terminal_asker(display: Display, *, as_json: bool) -> Callable[[Question], str | None] | None:
    """Something that asks the user, or None where nothing may prompt."""
    if as_json or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None

    def ask(question: Question) -> str | None:
        with display.paused():
            try:
                return _ask(question)
            except EOFError:
                return None

    return ask


def _claimant(question: Question) -> str:
    return "no witness" if question.call is None else "the description, as the test reads it"


def _ask(question: Question) -> str | None:
    choices = [*option_lines(question), "something else", "outside the task"]
    say(f"\n{headline(question)}", "bold", stream=sys.stderr)
    for line in [
        *context_lines(question),
        *before_lines(question),
        *(f"{n}. {choice}" for n, choice in enumerate(choices, start=1)),
    ]:
        say(f"  {line}", stream=sys.stderr)
    answers = dict(enumerate([*question.options, "", SKIP], start=1))
    while reply := _prompt(f"Choose 1 to {len(choices)}, or press Enter to answer later: "):
        if reply in map(str, answers):
            return answers[int(reply)] or _typed(question)
    return None


def _typed(question: Question) -> str | None:
    while answer := _prompt("A literal, `raises SomeError`, or your own words: "):
        try:
            check_exceptions({question.key: answer}, [question.context, *question.options])
        except InputError as error:
            say(str(error), "bad", stream=sys.stderr)
        else:
            return answer
    return None


def _prompt(text: str) -> str:
    print(text, end="", file=sys.stderr, flush=True)
    return input().strip()
