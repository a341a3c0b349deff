"""What a description says about its results as a whole, which changes how each example reads."""

import re
from dataclasses import dataclass

from testgen.tasks.examples.outcomes import allows_any_order
from testgen.tasks.functions import Names

_DOTS = re.compile(r"\.\.\.|…")
_NOT_RETURNED = r"\bprints?\b(?!\()|\bin[- ]place\b"
_VARIES = r"(?<!not )\brandom(?:ly)?\b(?![- ]access| order)|\bcurrent (?:time|date|year)\b|\bas of today\b|\btoday's\b"
_LAZY = r"\b(?:an?|the) (?:generator|iterator)\b|\bgenerator function\b|\basync def\b|\bcoroutine\b"
_OWN_STATE = r"\b(?:(?:subsequent|successive|previous|earlier|between) calls|each time it is called)\b"
_SHARED_STATE = r"\b(?:module-level (?!function)|global (?:state|variable)|in-memory|registry|shared state)"


@dataclass(frozen=True)
class Caveats:
    """Facts about the whole description."""

    has_state: bool
    """A function's result may depend on the calls before it."""
    shows_other_than_results: bool
    """What follows a call is printed, changed in place, yielded or awaited."""
    varies: bool
    """Results depend on chance or on the clock."""
    exact_numbers: bool
    """Results are decimals or fractions, which no float equals."""
    any_order: bool
    rounds: bool
    shortens: bool
    mentions_none: bool

    @classmethod
    def of(cls, text: str, names: Names) -> "Caveats":
        def says(pattern: str) -> bool:
            return bool(re.search(pattern, text, re.I))

        has_class = any(function.is_class for function in names.wanted)
        return cls(
            has_state=not has_class and (says(_OWN_STATE) or (len(names.wanted) > 1 and says(_SHARED_STATE))),
            shows_other_than_results=(says(_NOT_RETURNED) and not says(r"return|\) -> \w[^\n:]{0,80}:"))
            or (says(_LAZY) and not says(r"\breturns? (?:an?|the) (?!generator|iterator)")),
            varies=says(_VARIES) and not says(r"\bseed"),
            exact_numbers=bool(re.search(r"(?:\ban?|->|\bas) `?(?:\w+\.)?(?:Decimal|Fraction)\b", text)),
            any_order=_results_may_be_in_any_order(text),
            rounds=says(r"\bround"),
            shortens=says(r"ellips|truncat|shorten|abbreviat|dots|[`\"'](?:\.\.\.|…)[`\"']"),
            mentions_none=bool(re.search(r"\b(?:None|Optional)\b", text)),
        )

    def stands_for_something(self, result: str, call: str) -> bool:
        """Whether a string in the result is cut short or is a pattern, such as "YYYY-MM-DD"."""
        if _DOTS.search(result) and not _DOTS.search(call) and not self.shortens:
            return True
        pattern = re.search(r'YYYY|HH:MM|(?<=^"<)\w{3,}(?=>"$)', result)
        return bool(pattern and pattern[0] not in call)


def _results_may_be_in_any_order(text: str) -> bool:
    if re.search(r"\border of the (?:results?|output|returned \w+) (?:does not|doesn't) matter", text, re.I):
        return True
    clauses = re.findall(r"\b(?:returns?|returned|results?|output|answer)\b[^.\n]{0,120}", text, re.I)
    return any(
        allows_any_order(c) and not re.search(r"\b(?:input|given|sorted|arrive|come)", c) for c in clauses
    )
