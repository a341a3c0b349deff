"""Check that a test's quote shows the test's own input and result, which makes it an example."""

from collections.abc import Iterator, Sequence
from typing import Any

from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.quotes import plain_words
from testgen.support.calls import parse_call, parse_literal


def cites(quote: str, claims: Sequence[Claim], description: str) -> bool:
    """`quote` is known to stand in the description. How its values are spelled there does not matter."""
    return bool(quote and claims) and all(_shows(quote, claim, description) for claim in claims)


def _shows(quote: str, claim: Claim, description: str) -> bool:
    call = parse_call(claim.call)
    if not call or not call.values:
        return False
    result = claim.exception or parse_literal(claim.result)
    # A quote is compared without case or punctuation, and a string has both.
    texts = (part for part in _parts([*call.values, result]) if isinstance(part, str))
    if not all(" ".join(text.split()) in " ".join(description.split()) for text in texts):
        return False
    *inputs, shown = (plain_words(" ".join(map(str, _parts(value)))) for value in (*call.values, result))
    before, found, _ = f" {plain_words(quote)} ".rpartition(f" {shown} ")
    before += " "
    for words in inputs:
        if not words or f" {words} " not in before:
            return False
        before = before.replace(f" {words} ", " \0 ", 1)
    return bool(shown and found)


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | set | frozenset | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _parts(item)
    else:
        yield value
