"""Read what a call is said to give: the words that lead to the result, the result, and what trails it."""

import re
from dataclasses import dataclass, replace
from typing import Any

from testgen.tasks.examples.doubt import speaks_of_state
from testgen.tasks.examples.values import Value, holds_float, read_value

ARROW = r"[-=–—]{1,3}>|[→➞⇒⟶⟹➔➜➝➡↦⇨]\ufe0f?|-&gt;|=&gt;"
MODAL = r"(?:should|must|shall|ought to|(?:has|needs|is expected|is supposed) to)"
EXCEPTION = r"(?:\w+\.)*(?P<exception>(?:[A-Z]\w*)?(?:Error|Exception)|StopIteration|SystemExit)\b"

_GAP = r"[ \t\u00a0]*+(?:\n[ \t]*+)?"
_VERB = (
    r"(?:returns?|gives?|yields?|produces?|equals?|evaluates? to|results? in|outputs?|becomes?"
    r"|(?:is|be)(?: equal to)?)"
)
_CONNECTOR = re.compile(
    rf"[`*]{{0,4}},?{_GAP}(?P<comment>(?:#|//)[ \t]*+)?"
    rf"(?P<symbol>{ARROW}|={{1,3}}|(?=[≈~])|:(?=[ \t]))?{_GAP}"
    rf"(?P<words>(?:(?:which|it|this) )?(?P<today>(?:currently|now|wrongly|incorrectly) )?"
    rf"(?:(?P<modal>{MODAL})\s+|(?:will|would)\s+)?"
    rf"(?:{_VERB}\b:?|应?该?返回|(?=raise|throw|fail))"
    rf"|(?P<label>expected|expect)(?: output| result)?\b:?|result:)?{_GAP}",
    re.I,
)
_RAISES = re.compile(
    rf"[`* ]*(?P<verb>(?i:raises?|throws?|fails? with):?\s+(?:an?\s+)?)?[`*]*"
    rf"(?:{EXCEPTION}|(?(verb)(?P<custom>[A-Z][a-z]+(?:[A-Z][a-z]+)+)\b|(?!)))"
    r"(?:\([^()\n]{0,200}\)|: [^\n`|]{0,200})?[`*]*(?:\s+(?:exception|error))?"
    r"(?: with (?:the |a )?message.{0,200})?"
)
_ROUGHLY = re.compile(
    r"[ \t]*+(?:(?:about|approximately|approx\.?|roughly|around|close to)\s+|[≈~]=?[ \t]*+)", re.I
)
_FILLER = re.compile(r"(?:exactly |the (?:string|list|tuple|number|integer|value|dict|set|float) )", re.I)
_EMPTY = re.compile(r"(?:an|the) empty (list|string|dict|tuple|set)(?:ionary)?\b", re.I)
_EMPTY_VALUES: dict[str, Any] = {"list": [], "string": "", "dict": {}, "tuple": (), "set": set()}
_WORKING = re.compile(r"[ \t]*+[-\d(][-+*/×^%()\d. \t!]{1,200}=[ \t]*+(?=[-\d])")
_ENDS = re.compile(
    r"""[`*]*(?:
        [ \t\u00a0]*+(?:
            $ | \.(?:[ \t`*"')]|$) | [,;)][.,;]?[ \t]*+$ | \)[.,;\ ] | [|✓✔✅。；（]  # the statement ends
            | [,;]?[ \t]*+(?:\#|"{3}|'{3})                                    # a comment, or the docstring's end
            | [,;:][ \t]+[`*]*[^\W\d] | [,;]\w+\(                            # a new clause, not a second value
        )
        | [ \t]+(?: \( | (?:--?|[–—])[ \t]+[^\W\d] | [←—] | <- | //[ ][^\W\d] )  # a remark
        | [ \t]+(?:because|since|as|so|but|while|whereas|in[ ](?:any|some)[ ]order)\b
        | [ \t]+and(?:[ \t]*+$|[ \t]+[`*]*\w+\()                              # the next example
    )""",
    re.X,
)
_CONTRASTS = re.compile(r"[`*]*,?[ \t]+(?:and )?(?:not|instead of|rather than)\b")
_QUALIFIED = re.compile(
    r"[`*]*[ \t,;(#/—–-]*(?:or|if|when|unless|only|except|otherwise|then|after|until|plus|minus|times|followed"
    r"|depending|assuming|provided|at (?:most|least)|e\.g|for (?:example|instance)|say|etc|and so on|truncated"
    r"|as (?:an?|the) (?:\w+ )?(?:string|str|set|tuple|list|decimal|fraction)|true|false|none|null)\b"
    r"| \((?:mod\b|[^()]{0,40}\) ?[-+*/] )"
    r"|.{0,120}\b(?:or (?:`|\[|\(|\d)|random|varies|may (?:differ|vary)|one possible"
    r"|also (?:valid|accept|fine|correct|ok))",
    re.I,
)
_ANY_ORDER = re.compile(
    r"\b(?:any|some|no particular) order|order (?:does not|doesn't) matter|unordered", re.I
)
_SAYS_ROUGH = re.compile(r"[`* (#,]*(?:approx|rounded|roughly|about\b|to \d+ (?:decimal|places|d\.?p))", re.I)
_CORRECTION = re.compile(
    rf"[`*]*[ \t,;.(#—–-]*(?:(?:but|when|whereas|while)\s+)?(?:(?:it|this|that|the result)\s+)?"
    rf"(?:{MODAL}\s+(?:{_VERB}\b|(?=raise))|(?:I |we )?expected:?)\s*",
    re.I,
)


@dataclass(frozen=True)
class Outcome:
    """A value or an exception, as the description states it."""

    value: Any = None
    exception: str | None = None
    source: str = ""
    end: int = 0
    rough: bool = False
    unordered: bool = False
    demanded: bool = False
    """It is worded as a requirement, not as an observation."""


def read_claim(text: str, position: int) -> Outcome | None:
    """The outcome that connecting words or an arrow at `position` lead to."""
    link = _CONNECTOR.match(text, position)
    if not link or not (link["comment"] or link["symbol"] is not None or link["words"] is not None):
        return None
    if "\n" in link[0] and not _may_wrap(link):
        return None
    demanded = bool(link["modal"] or link["label"])
    outcome = read_outcome(text, link.end(), demanded)
    return None if outcome and link["today"] and not outcome.demanded else outcome


def _may_wrap(link: re.Match[str]) -> bool:
    """A bare comment, colon or `=` at a line break belongs to something else, such as a derivation."""
    return link["words"] is not None or bool(link["symbol"] and link["symbol"] not in ("=", ":"))


def read_outcome(text: str, position: int, demanded: bool = False) -> Outcome | None:
    """The outcome at `position`, if what trails it leaves its meaning alone."""
    if not (outcome := _read(text, position)):
        return None
    if not demanded and (correction := _CORRECTION.match(text, outcome.end)):
        return read_outcome(text, correction.end(), demanded=True)
    tail = text[outcome.end : outcome.end + 300].partition("\n")[0]
    if _CONTRASTS.match(tail):
        # "returns 3 instead of 4" reports a bug, while "should return 4 instead of 3" states a requirement.
        if not demanded and "not" not in tail[:12]:
            return None
    elif (not _ENDS.match(tail) or _QUALIFIED.match(tail)) and not _gives_the_reason(outcome, tail):
        return None
    rough = outcome.rough or bool(_SAYS_ROUGH.match(tail))
    if rough and not holds_float(outcome.value):
        return None
    return replace(outcome, demanded=demanded, rough=rough, unordered=allows_any_order(tail))


def _gives_the_reason(outcome: Outcome, tail: str) -> bool:
    """In "raises ValueError if nothing is left", the clause describes the arguments and adds no condition."""
    clause = re.match(r"[`*]*,? (?:if|when|with|for) [^.]*", tail)
    is_refusal = outcome.value is None
    return bool(
        clause and is_refusal and not speaks_of_state(clause[0]) and not re.search("else|otherwise", tail)
    )


def allows_any_order(text: str) -> bool:
    return bool(_ANY_ORDER.search(text))


def _read(text: str, position: int) -> Outcome | None:
    if raised := _RAISES.match(text, position):
        return Outcome(exception=raised["exception"] or raised["custom"], end=raised.end())
    if empty := _EMPTY.match(text, position):
        return Outcome(_EMPTY_VALUES[empty[1].lower()], end=empty.end())
    roughly = _ROUGHLY.match(text, position)
    skipped = roughly or _FILLER.match(text, position) or _WORKING.match(text, position)
    if not (value := read_value(text, skipped.end() if skipped else position)):
        return None
    cut = _digits_cut(text, value)
    return Outcome(value.value, None, value.source, value.end + cut, rough=bool(roughly or cut))


def _digits_cut(text: str, value: Value) -> int:
    """The length of the dots in `3.14159...`."""
    dots = re.match(r"\.\.\.|…", text[value.end : value.end + 3])
    return len(dots[0]) if dots and isinstance(value.value, float) else 0
