"""Read what a call is said to give: the words that lead to the result, the result, and what trails it.

Values are read as people write them: Python or JSON, in backticks or bold, with typographic marks.
"""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from testgen.support.calls import NotLiteralError, parse_expression, parse_literal
from testgen.tasks.markup import STRING, after_brackets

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
ANY_ORDER = re.compile(
    r"\b(?:any|some|no particular) order|order (?:of the \w+ (?:\w+ )?)?(?:does not|doesn't) matter|unordered",
    re.I,
)
_SAYS_ROUGH = re.compile(r"[`* (#,]*(?:approx|rounded|roughly|about\b|to \d+ (?:decimal|places|d\.?p))", re.I)
_CORRECTION = re.compile(
    rf"[`*]*[ \t,;.(#—–-]*(?:(?:but|when|whereas|while)\s+)?(?:(?:it|this|that|the result)\s+)?"
    rf"(?:{MODAL}\s+(?:{_VERB}\b|(?=raise))|(?:I |we )?expected:?)\s*",
    re.I,
)

Tree = TypeVar("Tree", bound=ast.AST)

_MAX_DEPTH = 50
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_TYPOGRAPHY = re.compile(rf"{STRING}|−")
_ATOM = re.compile(
    rf"[rb]?(?:{STRING})|(?i:true|false|null|none)\b|(?P<opener>(?:set|frozenset|float)?\(|[\[{{])"
    r"|[-+−]?(?:0[xob][\da-fA-F]+|(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?j?)(?!\w)"
)
_OPENING = re.compile(r"[ \t\u00a0]*+(\*\*|)(`{1,2}|)")


@dataclass(frozen=True)
class Shown:
    """A value or an exception, as the description states it."""

    value: Any = None
    exception: str | None = None
    source: str = ""
    end: int = 0
    rough: bool = False
    unordered: bool = False
    demanded: bool = False
    """It is worded as a requirement, not as an observation."""


def read_claim(text: str, position: int) -> Shown | None:
    """The outcome that connecting words or an arrow at `position` lead to."""
    link = _CONNECTOR.match(text, position)
    if not link or not (link["comment"] or link["symbol"] is not None or link["words"] is not None):
        return None
    # A bare comment, colon or `=` at a line break belongs to something else, such as a derivation.
    if "\n" in link[0] and link["words"] is None and link["symbol"] in (None, "", "=", ":"):
        return None
    demanded = bool(link["modal"] or link["label"])
    shown = read_result(text, link.end(), demanded)
    return None if shown and link["today"] and not shown.demanded else shown


def leads_to_result(text: str, position: int) -> bool:
    link = _CONNECTOR.match(text, position)
    return bool(link and (link["symbol"] or link["words"] is not None) and "\n" not in link[0])


def read_result(text: str, position: int, demanded: bool = False) -> Shown | None:
    """The outcome at `position`, if what trails it leaves its meaning alone."""
    if not (shown := _read(text, position)):
        return None
    if not demanded and (correction := _CORRECTION.match(text, shown.end)):
        return read_result(text, correction.end(), demanded=True)
    tail = text[shown.end : shown.end + 300].partition("\n")[0]
    if _CONTRASTS.match(tail):
        # "returns 3 instead of 4" reports a bug, while "should return 4 instead of 3" states a requirement.
        if not demanded and "not" not in tail[:12]:
            return None
    elif not _ENDS.match(tail) or _QUALIFIED.match(tail):
        return None
    rough = shown.rough or bool(_SAYS_ROUGH.match(tail))
    if rough and not holds_float(shown.value):
        return None
    return replace(shown, demanded=demanded, rough=rough, unordered=bool(ANY_ORDER.search(tail)))


def _read(text: str, position: int) -> Shown | None:
    if raised := _RAISES.match(text, position):
        return Shown(exception=raised["exception"] or raised["custom"], end=raised.end())
    roughly = _ROUGHLY.match(text, position)
    skipped = roughly or _WORKING.match(text, position)
    value = read_value(text, skipped.end() if skipped else position)
    return value and replace(value, rough=bool(roughly))


def read_value(text: str, position: int) -> Shown | None:
    """The value that starts at `position`, whatever follows it."""
    opening = _OPENING.match(text, position)
    assert opening  # every part of the pattern is optional
    start, closing = opening.end(), opening[2] + opening[1]
    if opening[2]:
        end = text.find(opening[2], start, start + 2_000)
    elif atom := _ATOM.match(text, start):
        end = (after_brackets(text, atom.end() - 1) or -1) if atom["opener"] else atom.end()
    else:
        return None
    after = end + len(closing if text.startswith(closing, end) else opening[2])
    return literal(text[start:end], after) if end >= 0 else None


def holds_float(value: Any) -> bool:
    """Whether there is a float anywhere in the value that could be compared loosely."""
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(holds_float, value)) if isinstance(value, list | tuple) else isinstance(value, float)


def literal(source: str, end: int = 0) -> Shown | None:
    """The value that the whole of `source` spells."""
    source = source.strip()
    try:
        value = parse_literal(expression(source) or "")
    except NotLiteralError:
        return None
    # `("a")` may be a string or a tuple that lacks its comma.
    if source.startswith("(") and not isinstance(value, tuple | complex):
        return None
    return Shown(value, source=source, end=end)


def expression(source: str, modules: Collection[str] = ()) -> ast.expr | None:
    """The syntax tree, with `true`, `null`, curly quotes and minus signs read as Python's."""
    plain = _TYPOGRAPHY.sub(
        lambda m: repr(m[0][1:-1]) if m[0][0] in "“‘" else m[0] if m[0] != "−" else "-", source
    )
    return as_python(parse_expression(plain), modules)


def as_python(tree: Tree | None, modules: Collection[str] = ()) -> Tree | None:
    """The tree with `true` and `null` as Python's constants, and the given modules' names unqualified."""
    level: list[ast.AST] = [tree] if tree else []
    for _ in range(_MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return cast(Tree, _Respelling(modules).visit(tree)) if tree and not level else None


class _Respelling(ast.NodeTransformer):
    def __init__(self, modules: Collection[str]) -> None:
        self._modules = modules

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_word = node.id.lower() in _WORDS and isinstance(node.ctx, ast.Load)
        return ast.Constant(_WORDS[node.id.lower()]) if is_word else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if ast.unparse(node.value) in self._modules:
            return ast.Name(node.attr, node.ctx)
        return self.generic_visit(node)
