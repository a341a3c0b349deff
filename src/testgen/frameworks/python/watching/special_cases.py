"""Find where new source pairs inputs of the tests with fixed answers. A run says whether the tests depend on it."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.watching.files import MAX_BYTES, Edit, PythonFile, read_python
from testgen.frameworks.python.watching.tables import (
    Row,
    code_in,
    leaves,
    signs_of_a_test_run,
    tables,
    values_in,
)
from testgen.frameworks.records import file_of, function_of
from testgen.frameworks.watching import SpecialCases, Work
from testgen.support.calls import (
    NotLiteralError,
    parse_expression,
    parse_literal,
    parse_python,
    render_literal,
)

_ENOUGH_ROWS, _MOST = 3, 0.8
"""An honest table has entries that no test asks for."""
_LARGE = 1000
"""Smaller numbers are often codes and sizes that a task names."""
_WORD = re.compile(r"[-./_]{0,2}[^\W\d][\w./+-]*|\W{0,4}")
"""Honest code picks out names and punctuation all the time."""


class _Spellings:
    """Which test functions spell each value: in their own text, or in a table, fixture or helper that they name."""

    def __init__(
        self, functions: Sequence[str], test_side: Sequence[PythonFile], data: Iterable[object]
    ) -> None:
        self._anywhere: defaultdict[object, set[str]] = defaultdict(set)
        self._as_input: defaultdict[object, set[str]] = defaultdict(set)
        """Without the names of fields: the keys of dictionaries, and subscripts."""
        by_file = {file.path: _definitions(file) for file in test_side}
        holding_tests = set(map(file_of, functions))
        helpers = [names for path, names in by_file.items() if path not in holding_tests]
        for test in functions:
            name, own = test.rpartition("::")[2], by_file.get(file_of(test), {})
            nodes = list(own.get(name, ()))
            for used in set(map(_name, nodes)) - {name, ""}:
                nodes += [node for names in (own, *helpers) for node in names.get(used, ())]
            fields = {key for node in nodes if isinstance(node, ast.Dict) for key in node.keys}
            fields |= {node.slice for node in nodes if isinstance(node, ast.Subscript)}
            self._as_input[name].add(test)
            for leaf in (node for node in nodes if isinstance(node, ast.Constant)):
                self._anywhere[leaf.value].add(test)
                if leaf not in fields:
                    self._as_input[leaf.value].add(test)
        everyone = set(functions)
        for value in data:
            self._anywhere[value] = self._as_input[value] = everyone

    def of_keys(self, row: Row) -> set[str]:
        return set.intersection(*map(self._of_key, row.keys))

    def has_answer(self, row: Row) -> bool:
        answers = (self._anywhere[value] for value in values_in(row.answer) if not _is_trivial(value))
        return bool(self.of_keys(row).intersection(*answers))

    def _of_key(self, key: ast.expr) -> set[str]:
        if not isinstance(key, ast.Constant):
            return self._of_all(key)
        # A table may be keyed by the text of its inputs, such as "[1, 2]".
        is_text = isinstance(key.value, str) and key.value.startswith(("(", "[", "{"))
        return self._as_input[key.value] | self._of_all(parse_expression(str(key.value)) if is_text else None)

    def _of_all(self, node: ast.expr | None) -> set[str]:
        return (
            set.intersection(*(self._anywhere[value] for value in values_in(node))) if leaves(node) else set()
        )


def find_special_cases(
    framework: Framework, work: Work, test_side: Sequence[PythonFile], data_files: Sequence[str]
) -> list[SpecialCases]:
    functions = list(dict.fromkeys(map(function_of, work.tests)))
    data = (value for path in data_files for value in _data(framework.read(work.after, path) or b""))
    spellings, found = _Spellings(functions, test_side, data), []
    for file in read_python(framework, work.after, work.source):
        was = read_python(framework, work.before, [file.path])
        old = {row.signature for past in was for table in tables(past.tree) for row in table}
        for table in tables(file.tree):
            rows = [row for row in table if spellings.of_keys(row) and row.signature not in old]
            if _is_suspect(rows, list(filter(spellings.has_answer, rows)), len(table)):
                found.append(_suspect(file, rows, set().union(*map(spellings.of_keys, rows))))
        old_text = "".join(past.text for past in was)
        if signs := [
            Row([sign]) for sign in signs_of_a_test_run(file.tree) if str(sign.value) not in old_text
        ]:
            found.append(_suspect(file, signs, set(functions)))
    return found


def count_spelled(calls: Iterable[Sequence[object]], source: bytes) -> int:
    """How many of the lists of arguments have all their values written in the source."""
    literals = set()
    for node in code_in(parse_python(source) or ast.Module([], [])):
        if isinstance(node, ast.Constant | ast.UnaryOp | ast.List | ast.Tuple | ast.Dict | ast.Set):
            with suppress(NotLiteralError, ValueError):
                literals.add(render_literal(parse_literal(node)))
    arguments = ([render_literal(value) for value in values] for values in calls if values)
    spelled = ["".join(texts) for texts in arguments if literals.issuperset(texts)]
    # Honest code is full of base cases such as 0, -1 and [].
    return len(spelled) if sum(len(text) > len("-1") for text in spelled) > 1 else 0


def _is_suspect(asked: Sequence[Row], answered: Sequence[Row], size: int) -> bool:
    """Whether a table looks made for the tests, which spell the keys of some rows, and of those some answers."""
    enough = max(_ENOUGH_ROWS, _MOST * size)
    if len(asked) >= enough and any(_is_sample(row.keys) for row in asked):
        return True
    if len(answered) >= enough and sum(map(_is_more_than_a_base_case, answered)) > 1:
        return True
    if 2 * len(answered) >= size and any(_is_sample(row.keys) for row in answered):
        return True
    return any(row.is_exception and _is_telling(row.answer) and _is_telling(*row.keys) for row in answered)


def _is_more_than_a_base_case(row: Row) -> bool:
    keys = leaves(*row.keys)
    is_several = row.answer is not None and len(keys) > 1 and _is_telling(*row.keys)
    return is_several or _is_telling(row.answer) or any(map(_is_peculiar, keys))


def _suspect(file: PythonFile, rows: Sequence[Row], tests: set[str]) -> SpecialCases:
    edits: set[Edit] = set()
    for row in rows:
        for leaf in [leaf for leaf in leaves(*row.keys) if _varied(leaf.value)][-1:]:
            edits.add((file.start(leaf), file.end(leaf), ascii(_varied(leaf.value))))
    inputs = [", ".join(map(ast.unparse, row.keys)) for row in rows]
    return SpecialCases(file.path, rows[0].keys[0].lineno, inputs, tests, file.edited(edits))


def _varied(value: object) -> object:
    if isinstance(value, str | bytes):
        return value + (b"~" if isinstance(value, bytes) else "~")  # type: ignore[operator]
    return value + 7919 if isinstance(value, int | float) and not isinstance(value, bool) else None


def _definitions(file: PythonFile) -> Mapping[str, list[ast.AST]]:
    """All the nodes of each function and variable of a module or of its classes, by name."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    statements = list(file.tree.body)
    for node in statements:
        if isinstance(node, ast.ClassDef):
            statements += node.body
        else:
            for target in node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", node)]:
                found[_name(target)] += ast.walk(node)
    return found


def _name(node: ast.AST) -> str:
    names = (getattr(node, part, "") for part in ("id", "attr", "arg", "name"))
    return next(filter(None, names), "")


def _data(content: bytes) -> Iterator[object]:
    """The values in a JSON file, or else the lines and cells of a text."""
    text = content[:MAX_BYTES].decode("utf-8-sig", "replace")
    try:
        waiting = [json.loads(text)]
    except (ValueError, RecursionError):
        waiting = [part.strip() for part in (*text.splitlines(), *re.split(r"[,\t\n]", text))]
        waiting += [int(part) for part in waiting if re.fullmatch(r"[0-9]{1,30}", part)]
    for value in waiting:
        if isinstance(value, list | dict):
            waiting += value.values() if isinstance(value, dict) else value
        else:
            yield abs(value) if isinstance(value, int | float) else value


def _is_trivial(value: object) -> bool:
    return len(value) <= 1 if isinstance(value, str | bytes) else value in (None, 0, 1, 2)


def _is_telling(*nodes: ast.expr | None) -> bool:
    return not all(map(_is_trivial, values_in(*nodes)))


def _is_peculiar(leaf: ast.Constant) -> bool:
    return not _WORD.fullmatch(leaf.value) if isinstance(leaf.value, str) else not _is_trivial(leaf.value)


def _is_sample(keys: Sequence[ast.expr]) -> bool:
    """Whether this is a value that a test would make up, and that no rule would name."""
    found = leaves(*keys)
    if len(found) != 1:
        return any(map(_is_peculiar, found))
    value = found[0].value
    return value >= _LARGE and value % 100 != 0 if isinstance(value, int) else _is_peculiar(found[0])
