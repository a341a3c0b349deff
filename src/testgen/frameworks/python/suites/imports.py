"""Keep a suite loadable: drop the imports that it no longer uses, and defer those that may fail."""

import ast
import copy
import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass

from testgen.frameworks.python.drafts.target import Target
from testgen.frameworks.python.suites.edits import Edits
from testgen.frameworks.python.syntax import Function, Import, bound_name, functions_in, name_of


@dataclass(frozen=True)
class ImportRules:
    target: Target
    original: bytes | None
    """The solution file in the untouched workspace."""
    doubtful: Set[str]
    """Test functions with no blocking case."""
    drafted: Set[str]
    """Names that the draft used. An import that it never used may be there for its side effects."""
    missing: Set[str]
    """Names that could not be imported in the untouched workspace."""

    def leaves_the_top(self, node: Import, alias: ast.alias, users: Sequence[Function]) -> bool:
        module = (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        whole = self.target.module in (alias.name, f"{module}.{alias.name}")
        member = bool(module) and module in (self.target.module, self.target.functions.get(alias.name))
        if not users:
            return whole or member or bound_name(alias) in self.drafted
        mentioned = re.compile(rf"\b{re.escape(alias.name)}\b")
        only_doubtful = {user.name for user in users} <= self.doubtful
        foreign = isinstance(node, ast.ImportFrom) and bound_name(alias) in self.missing
        if (member or foreign) and only_doubtful and not mentioned.search(self.target.task.description):
            return True  # a correct solution need not define it
        # In a project, one file that cannot be imported yet stops a bare `pytest` from running any test.
        defined = mentioned.search((self.original or b"").decode(errors="replace"))
        absent = (
            (member and not defined) or (whole and self.original is None) or bound_name(alias) in self.missing
        )
        return "/" in self.target.suite and absent


def move_imports(source: str, leaves: Callable[[Import, ast.alias, Sequence[Function]], bool]) -> str:
    """An import that `leaves` the top of the file goes into the functions that use it, if any do."""
    edits, tree = Edits(source), ast.parse(source)
    functions = {function: _names(function.body) for _, function in functions_in(tree.body)}
    in_bodies = {id(node) for function in functions for part in function.body for node in ast.walk(part)}
    at_load = {name_of(node) for node in ast.walk(tree) if id(node) not in in_bodies}
    for node in (node for node in tree.body if isinstance(node, Import)):
        movable = [alias for alias in node.names if alias.name != "*" and bound_name(alias) not in at_load]
        users = {
            alias: [f for f, names in functions.items() if bound_name(alias) in names] for alias in movable
        }
        leaving = [alias for alias in movable if leaves(node, alias, users[alias])]
        for function in functions:
            if needed := [alias for alias in leaving if function in users[alias]]:
                _insert(edits, function, _only(node, needed))
        if len(leaving) == len(node.names):
            edits.delete(node)
        elif leaving:
            edits.replace(node, _only(node, [alias for alias in node.names if alias not in leaving]))
    return edits.apply()


def _names(body: Sequence[ast.stmt]) -> set[str]:
    return {node.id for statement in body for node in ast.walk(statement) if isinstance(node, ast.Name)}


def _only(node: Import, aliases: list[ast.alias]) -> str:
    narrowed = copy.copy(node)
    narrowed.names = aliases
    return ast.unparse(narrowed)


def _insert(edits: Edits, function: Function, statement: str) -> None:
    first = function.body[ast.get_docstring(function) is not None]
    if edits.starts_its_line(first):
        edits.insert_lines(edits.first_line(first), f"{edits.indent_of(first)}{statement}\n\n")
    else:
        edits.insert_before(first, f"{statement}; ")
