"""GBNF grammars that keep a small model to the job, and to the types that the examples show."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from testgen.frameworks.python.drafts.claims import leaves
from testgen.support.calls import Call

_MAX_DEPTH = 3
_BRACKETS = {list: ('"["', '"]"'), tuple: ('"("', '","? ")"'), set: ('"{"', '"}"')}
_SCALARS = r"""
int ::= "-"? [0-9]{1,7}
float ::= int ("." [0-9]{1,8})?
str ::= "\"" [^"\\\n]{0,60} "\"" | "'" [^'\\\n]{0,60} "'"
bool ::= "True" | "False"
any ::= float | str | bool | "None" | "[" items? "]" | "(" items? ","? ")" | "{" pairs? "}"
items ::= any (", " any){0,7}
pairs ::= any ": " any (", " any ": " any){0,4}
"""
# Comments, docstrings and blank lines cost as much time as code does.
_BODY = r"""
statement ::= "    " [a-z_] [^\n#]* "\n"
step ::= "    " (([a-qs-z] [a-z0-9_]{0,20} | "result") " = " | "for " | "if " | "while ") [^\n#]+ "\n"
line ::= ("def " | " "{4,40} [^ \n#"']) [^\n#]* "\n"
rest ::= ("\n"{0,2} line)* "\n"{0,2} ("```" | "#" | "print(" | "assert ")
imports ::= (("import " | "from ") [a-zA-Z_., ]{1,50} "\n"){0,3} "\n"{0,2}
name ::= [a-zA-Z_] [a-zA-Z0-9_]{0,20}
"""


SIGNATURE = 'root ::= "def " name "(" name (", " name){0,4} "):"' + _BODY


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def function_source(name: str, signature: str | None, arity: int | None, *, stepwise: bool) -> str:
    """A fenced definition with this signature or, failing that, this many parameters.

    A `stepwise` one cannot open with `return`, so it differs from the one-liner that the model prefers.
    """
    parameters = ' ", " '.join(["name"] * arity) if arity is not None else "[^)\\n]*"
    header = literal(signature) if signature else f'{literal(name + "(")} {parameters} ")"'
    first = "step" if stepwise else "statement"
    return f'root ::= "```python\\n" imports "def " {header} ":\\n" {first} rest{_BODY}'


def test_source(name: str, lines: int) -> str:
    """One short test function that ends in an assert."""
    header = literal(f"```python\ndef {name}():\n")
    check = '"    assert " [^\\n#]+ "\\n"'
    return f'root ::= {header} statement{{0,{lines}}} {check} "```"{_BODY}'


def asserts(function: str, calls: Sequence[Call], results: Sequence[Any], count: int, *, tiny: bool) -> str:
    """`count` lines of `assert f(...) == ...`, with arguments and results shaped like those given.

    No argument is an empty collection, which vetting tries at no cost. `tiny` ones have one or two items.
    """
    alike = [call.args for call in calls if len(call.args) == len(calls[0].args)]
    sizes = _Sizes(1, 2) if tiny else _Sizes(2, 7)
    shapes = (_shape(values, sizes) for values in zip(*alike, strict=True))
    arguments = _unlike(' ", " '.join(shapes), [args[0] for args in alike if args]) if calls else "items?"
    line = f'{literal(f"assert {function}(")} {arguments} ") == " {_shape(results, _Sizes(0, 12))}'
    return f'root ::= (line "\\n"){{{count}}}\nline ::= {line}{_SCALARS}'


@dataclass(frozen=True)
class _Sizes:
    fewest: int
    most: int

    def several(self, item: str) -> str:
        some = f'{item} (", " {item}){{{max(self.fewest - 1, 0)},{self.most - 1}}}'
        return some if self.fewest else f"({some})?"

    @property
    def inner(self) -> "_Sizes":
        return _Sizes(min(self.fewest, 1), max(self.most, 4))


def _unlike(arguments: str, known: Sequence[Any]) -> str:
    """Make the first number or string begin unlike the examples', or the model just repeats them."""
    starts = {str(leaf).lstrip("-")[:1] for value in known[:3] for leaf, _ in islice(leaves(value), 1)}
    digits = "".join(sorted(set("123456789") - starts))
    letters = "".join(sorted(start for start in starts if start.isascii() and start.isalnum()))
    others = {
        "int": f'("-"? [{digits}] [0-9]{{0,3}})',
        "str": rf'("\"" [^"\\\n {letters}] [^"\\\n]{{0,60}} "\"")',
    }
    return re.sub(r"\b(?:int|str)\b", lambda match: others[match[0]], arguments, count=1)


def _shape(values: Sequence[Any], sizes: _Sizes, depth: int = 0) -> str:
    by_type: dict[type, list[Any]] = {}
    for value in values:
        by_type.setdefault(type(value), []).append(value)
    if not by_type or depth > _MAX_DEPTH:
        return "any"
    return "(" + " | ".join(_of_type(kind, alike, sizes, depth + 1) for kind, alike in by_type.items()) + ")"


def _of_type(kind: type, values: list[Any], sizes: _Sizes, depth: int) -> str:
    def inner(items: Iterable[Any]) -> str:
        return _shape(list(items), sizes.inner, depth)

    if kind in (int, float, str, bool):
        return kind.__name__
    if kind is dict:
        pair = f'{inner(chain(*values))} ": " {inner(chain(*(value.values() for value in values)))}'
        return f'"{{" {sizes.several(pair)} "}}"'
    if kind is tuple and _are_records(values, depth):
        return '"(" ' + ' ", " '.join(map(inner, zip(*values, strict=True))) + ' ")"'
    if kind in _BRACKETS:
        opening, closing = _BRACKETS[kind]
        return f"{opening} {sizes.several(inner(chain(*values)))} {closing}"
    return '"None"' if values[0] is None else "any"


def _are_records(values: list[tuple[Any, ...]], depth: int) -> bool:
    """Tuples of one length that are items of something, or mix types, are records and not sequences."""
    lengths = {len(value) for value in values}
    mixed = len({type(item) for item in values[0]}) > 1
    return len(lengths) == 1 and len(values[0]) > 1 and (mixed or (depth > 1 and len(values) > 1))
