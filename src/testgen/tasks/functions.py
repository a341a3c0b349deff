"""Find the functions and classes that a description asks for."""

import ast
import builtins
import keyword
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from testgen.support.calls import parse_call, parse_python
from testgen.support.markdown import find_fences
from testgen.tasks.markup import after_brackets, plain_spaces
from testgen.tasks.records import Function

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

CALL_START = re.compile(r"(?<![\w.])([^\W\d]\w{0,80})\(")
BUILTINS = frozenset(dir(builtins)) | {"isclose", "approx", "raises"}
_MAX_CALLS = 3_000
_ASKS = re.compile(
    r"(?:\b(?:def|function|class|implement|write|create|define|add|fix|provide|expose|called|named|signature)"
    r"s?:?[ \t\n]+[`*]*|^#+ [`*]*)\Z",
    re.I | re.M,
)
_NAMED = re.compile(
    r"\b(function|class)(?: called| named)?:? \**`([^\W\d]\w*)`|`([^\W\d]\w*)`\** (function|class)\b"
    r"|\b(function|class) (?:called|named) ['\"]?([^\W\d]\w*)",
    re.I,
)
_GIVEN = re.compile(
    r"\b(?:existing|helper|provided|built-?in|already (?:has|have|provides|defines)|us(?:e|es|ing)|calls"
    r"|like|unlike|similar to)(?: the| a| an)?(?: function| class)?[ \n]+[`*]*\Z",
    re.I,
)
_RETURNS = re.compile(
    r"[ \t]*+(?:->|→)[ \t]*+([^\W\d][\w.]*(?:\[[^\n`:]{0,120}\])?(?: \| [\w.]+(?:\[[^\n`:]{0,80}\])?)*)"
)
_SHOWS_RESULT = re.compile(
    r"[`*) \t]*(?:[-=]+>|[=→➞⇒⟶➔➜↦≈#|:]|(?:should|must|will|returns?|raises?|gives|is|yields|evaluates)\b)"
)
_IMPORT = re.compile(r"\bfrom ([\w.]+) import ([\w, ]+)")


@dataclass(frozen=True)
class Names:
    """What a description says about the names that it calls."""

    wanted: tuple[Function, ...]
    is_stub: bool
    """The whole description is Python, so it defines every function that is wanted."""
    shows_present_code: bool
    """The wanted functions are shown already written, so results shown may be those of today."""
    earlier_name: str | None
    """What the examples call a stub's only function, when it was renamed and they were not."""


def find_functions(text: str) -> tuple[Function, ...]:
    """What the description asks for, the main one first."""
    return read_names(text).wanted


def read_names(text: str) -> Names:
    """Tell wanted names from given ones: by definitions, then by signatures in prose, then by calls."""
    text = plain_spaces(text)
    module = parse_python(text)
    is_stub = bool(_definitions([module]))
    definitions = _definitions([module] if is_stub else [parse_python(f.body) for f in find_fences(text)])
    defined = [node for node in definitions if _is_unwritten(node)] or definitions
    given = {node.name for node in definitions if node not in defined} | set(_library_names(text))
    wanted = {node.name: _describe(node) for node in defined}
    calls = _calls(text)
    if not is_stub:
        given |= _given_in_prose(text, calls) - set(wanted)
        methods = {m.name for node in definitions for m in node.body if isinstance(m, Definition)}
        declared = [f for f in (*_signatures(text, calls), *_named(text)) if f.name not in given | methods]
        for function in (*declared, *_demonstrated(text, calls, any_declared=bool(wanted or declared))):
            if function.name not in given | methods:
                wanted.setdefault(function.name, function)
        if any(function.is_class for function in wanted.values()):
            wanted = {name: f for name, f in wanted.items() if f.is_class or not _reads_as_method(name, text)}
    shown = Counter(name for name, start, end in calls if _is_demonstrated(text, start, end))
    order = reversed(wanted.values()) if is_stub else wanted.values()
    ranked = sorted(order, key=lambda f: (f.name.startswith("_"), not f.is_class, not shown[f.name]))
    is_written = bool(defined) and not any(map(_is_unwritten, defined))
    return Names(
        tuple(ranked), is_stub, is_written, _earlier_name(text, wanted, given, shown) if is_stub else None
    )


def _earlier_name(text: str, wanted: dict[str, Function], given: set[str], shown: Counter[str]) -> str | None:
    others = [name for name in shown if name not in BUILTINS | given]
    if len(wanted) != 1 or len(others) != 1 or others[0] in wanted:
        return None
    is_only_in_examples = re.search(r"(?i)example|>>>", text[: text.index(others[0] + "(")])
    return others[0] if is_only_in_examples and f"import {others[0]}" not in text else None


def _given_in_prose(text: str, calls: list[tuple[str, int, int]]) -> set[str]:
    given = {
        name
        for name, start, end in calls
        if _GIVEN.search(_before(text, start))
        or (re.search(r"(?i)\bcall [`*]*\Z", _before(text, start)) and not parse_call(text[start:end]))
    }
    return given - {
        name
        for name, start, end in calls
        if _ASKS.search(_before(text, start)) or _is_demonstrated(text, start, end, strictly=True)
    }


def _reads_as_method(name: str, text: str) -> bool:
    """Beside a class, a signature is one of its methods unless it is called a function or used as one."""
    return not re.search(rf"(?:(?i:function)\W+|^def |>>> |assert |= ){name}\b", text, re.M)


def _definitions(modules: list[ast.Module | None]) -> list[Definition]:
    nodes = (node for module in modules if module for node in module.body if isinstance(node, Definition))
    return [node for node in nodes if not re.match(r"test_|Test[A-Z]", node.name) and not _is_method(node)]


def _is_method(node: Definition) -> bool:
    return not isinstance(node, ast.ClassDef) and [a.arg for a in node.args.args[:1]] in (["self"], ["cls"])


def _is_unwritten(node: Definition) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(_is_unwritten(method) for method in node.body if isinstance(method, Definition))
    return all(map(_is_placeholder, node.body))


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Import() | ast.ImportFrom():
            return True
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            return name == "NotImplementedError"
    return False


def _describe(node: Definition) -> Function:
    if isinstance(node, ast.ClassDef):
        for method in node.body:
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                listed = ast.unparse(method.args).partition(",")[2].strip()
                return Function(node.name, _parameters(method.args)[1:], f"{node.name}({listed})", True)
        return Function(node.name, (), f"{node.name}(...)", True)
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return Function(node.name, _parameters(node.args), f"{node.name}({ast.unparse(node.args)}){returns}")


def _parameters(arguments: ast.arguments) -> tuple[str, ...]:
    return tuple(a.arg for a in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs))


def _library_names(text: str) -> Iterator[str]:
    for module, names in _IMPORT.findall(text):
        if module.partition(".")[0] in sys.stdlib_module_names:
            yield from re.findall(r"\w+", names)


def _calls(text: str) -> list[tuple[str, int, int]]:
    starts = islice(CALL_START.finditer(text), _MAX_CALLS)
    spans = ((m[1], m.start(), after_brackets(text, m.end() - 1)) for m in starts)
    return [(name, start, end) for name, start, end in spans if end and not keyword.iskeyword(name)]


def _before(text: str, position: int) -> str:
    return text[max(0, position - 50) : position]


def _signatures(text: str, calls: list[tuple[str, int, int]]) -> Iterator[Function]:
    """Signatures in prose, those that follow a word such as "implement" first."""
    found = []
    for name, start, end in calls:
        before, returns = _before(text, start), _RETURNS.match(text, end)
        asked = bool(_ASKS.search(before))
        set_apart = before.endswith("`") or (returns and not before.rpartition("\n")[2].strip(" -*"))
        if asked or (set_apart and name not in BUILTINS and name != "O"):
            header = text[start:end] + (f" -> {returns[1]}" if returns else "")
            module = parse_python(f"def {header}: ...") or parse_python(f"def {text[start:end]}: ...")
            is_class = name[0].isupper() and bool(re.search(rf"class\W+{name}\b|{name}\W+class", text))
            for node in _definitions([module]):
                found.append((not asked, text[end - 2] == "(", replace(_describe(node), is_class=is_class)))
    asked_for = {function.name for unasked, _, function in found if not unasked}
    # `name()` is often a mere mention, so a spelling with parameters wins.
    found.sort(key=lambda entry: (entry[2].name not in asked_for, entry[1], entry[0]))
    for _, is_empty, function in found:
        yield replace(function, signature=f"{function.name}(...)") if is_empty else function


def _named(text: str) -> Iterator[Function]:
    for match in _NAMED.finditer(text):
        kind, name = (match[1] or match[4] or match[5]), (match[2] or match[3] or match[6])
        if not _GIVEN.search(_before(text, match.start())) and not keyword.iskeyword(name):
            yield Function(name, (), f"{name}(...)", kind.lower() == "class")


def _demonstrated(text: str, calls: list[tuple[str, int, int]], any_declared: bool) -> Iterator[Function]:
    """Names that only examples show. A built-in's name counts when nothing else is called.

    Beside declared functions, `gcd(4, 6) = 2` explains a term, unless the prose names `gcd` too.
    """
    shown = [
        name
        for name, start, end in calls
        if _is_demonstrated(text, start, end, strictly=any_declared and f"`{name}`" not in text)
    ]
    own = [name for name in shown if name not in BUILTINS and name != "O"]
    asserted = [name for name in shown if f"assert {name}(" in text]
    for name, _ in Counter(own or asserted).most_common():
        yield Function(name, (), f"{name}(...)", name[0].isupper() and f"= {name}(" in text)


def _is_demonstrated(text: str, start: int, end: int, strictly: bool = False) -> bool:
    """Whether the call is run in an assert or a doctest or, less strictly, is followed by a result."""
    line = text[max(0, start - 200) : start].rpartition("\n")[2].lstrip()
    if line.startswith((">>>", "assert ", "In [")):
        return True
    return not strictly and bool(_SHOWS_RESULT.match(text, end)) and parse_call(text[start:end]) is not None
