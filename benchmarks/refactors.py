"""Measure how `--task-type refactoring` does on real libraries: planted changes caught, and false alarms.

    python benchmarks/refactors.py --python ENV/bin/python --out results.jsonl \\
        humanize-4.12.3=src/humanize/number.py,src/humanize/time.py semver-3.0.4=src/semver/version.py

Each argument is an unpacked source distribution, and the files to change. ENV can run their tests.
A second run resumes the first.
"""

import argparse
import ast
import json
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from testgen.frameworks.choose import open_framework
from testgen.frameworks.sides import Sides
from testgen.guard.behaviour.comparing import check_behaviour
from testgen.guard.records import Tally
from testgen.mutation.changes import mutate_change
from testgen.support.config import Settings
from testgen.workspace import UNCHANGED, Change
from testgen.workspace.base import Base
from testgen.workspace.git import Git

Edit = tuple[str, str, str]
"""A path, its new text, and a line that says what was done."""
FUNCTIONS_A_REFACTOR = 3
MIRRORED = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}


def planted(root: Path, paths: list[str], settings: Settings, mutants: int) -> tuple[int, list[Edit]]:
    """How many mutants met the library's own tests, and those that the tests miss, in a random order."""
    with open_framework(root, settings) as framework:
        score = mutate_change(
            framework, Change("none", dict.fromkeys(paths)), UNCHANGED, seconds=600, limit=mutants
        )
    found = [
        (each.file, each.mutant.content().decode(), f"{each.file}:{each.line}: {each.before} => {each.after}")
        for each in score.survivors
    ]
    return score.mutants, random.Random(0).sample(sorted(found), len(found))


class Rewriter(ast.NodeTransformer):
    """Rewrites that keep behaviour: other names for locals, mirrored comparisons, swapped branches, De Morgan."""

    def __init__(self, function: ast.FunctionDef) -> None:
        nodes = list(ast.walk(function))
        stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        fixed = {getattr(node, field, None) for node in nodes for field in ("arg", "name", "asname")}
        fixed |= {
            name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names
        }
        self.locals = stored - fixed if "locals()" not in ast.unparse(function) else set()

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(f"the_{node.id}", node.ctx) if node.id in self.locals else node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if (
            len(node.ops) == 1
            and type(node.ops[0]) in MIRRORED
            and isinstance(node.comparators[0], ast.Constant)
        ):
            return ast.Compare(node.comparators[0], [MIRRORED[type(node.ops[0])]()], [node.left])
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        if not node.orelse:
            return node
        negated: ast.expr = ast.UnaryOp(ast.Not(), node.test)
        if isinstance(node.test, ast.BoolOp):
            other = ast.Or() if isinstance(node.test.op, ast.And) else ast.And()
            negated = ast.BoolOp(other, [ast.UnaryOp(ast.Not(), value) for value in node.test.values])
        return ast.If(negated, node.orelse, node.body)

    def visit_Return(self, node: ast.Return) -> object:
        self.generic_visit(node)
        if isinstance(value := node.value, ast.IfExp):
            return [ast.If(value.test, [ast.Return(value.body)], []), ast.Return(value.orelse)]
        return node


def extracted(function: ast.FunctionDef, number: int) -> ast.stmt:
    """Move the body into a private helper that takes the parameters in reverse order."""
    names = [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)][::-1]
    helper = ast.parse(f"def _extracted_{number}({', '.join(names)}): pass").body[0]
    docstring = function.body[: ast.get_docstring(function) is not None]
    vars(helper)["body"] = function.body[len(docstring) :]
    function.body = [*docstring, *ast.parse(f"return _extracted_{number}({', '.join(names)})").body]
    return helper


def functions_of(tree: ast.Module) -> list[tuple[ast.stmt, ast.FunctionDef]]:
    """Those with a branch, each with the top-level statement that holds it."""
    members = [
        (top, node) for top in tree.body for node in (top.body if isinstance(top, ast.ClassDef) else [top])
    ]
    return [
        (top, node)
        for top, node in members
        if isinstance(node, ast.FunctionDef)
        and any(isinstance(n, ast.If | ast.IfExp) for n in ast.walk(node))
    ]


def refactors(root: Path, paths: list[str]) -> list[Edit]:
    found = []
    for path in paths:
        source = (root / path).read_text()
        for start in range(0, len(functions_of(ast.parse(source))), FUNCTIONS_A_REFACTOR):
            tree = ast.parse(source)
            chosen = functions_of(tree)[start : start + FUNCTIONS_A_REFACTOR]
            for number, (top, function) in enumerate(chosen):
                Rewriter(function).visit(function)
                text = ast.unparse(ast.fix_missing_locations(function))
                if "super()" not in text and ".__" not in text:  # these work only within the class
                    tree.body.insert(tree.body.index(top), extracted(function, number))
            names = ", ".join(function.name for _, function in chosen)
            found.append((path, ast.unparse(ast.fix_missing_locations(tree)), f"{path}: {names}"))
    return random.Random(0).sample(found, len(found))


def judged(root: Path, settings: Settings, edit: Edit) -> dict[str, object]:
    path, text, what = edit
    original, tally, started = (root / path).read_text(), Tally(), time.monotonic()
    (root / path).write_text(text)
    try:
        with open_framework(root, settings) as framework:
            check_behaviour(framework, Sides(Base(root, Git(root).head or "")), tally, is_refactor=True)
    finally:
        (root / path).write_text(original)
    said = {"findings": tally.findings, "warnings": tally.warnings}
    return {name: [each.detail for each in found] for name, found in said.items()} | {
        "edit": what,
        "notes": [*tally.proved, *tally.not_run],
        "seconds": round(time.monotonic() - started, 1),
    }


def measure(library: str, given: argparse.Namespace, done: set[str]) -> Iterator[dict[str, object]]:
    folder, _, files = library.partition("=")
    settings, paths, name = Settings(python=given.python), files.split(","), Path(folder).name
    with tempfile.TemporaryDirectory() as scratch:
        root = shutil.copytree(folder, Path(scratch, "library"))
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        for command in (["init"], ["add", "--force", "."], ["commit", "-m", "base"]):
            subprocess.run(["git", *identity, *command], cwd=root, check=True, capture_output=True)
        kept = given.out.with_suffix(f".{name}.json")
        if not kept.exists():
            kept.write_text(json.dumps(planted(root, paths, settings, given.mutants)))
        tried, missed = json.loads(kept.read_text())
        print(f"{name}: its tests miss {len(missed)} of {tried} mutants", flush=True)
        for kind, edits in (
            ("planted", missed[: given.planted]),
            ("true", refactors(root, paths)[: given.true]),
        ):
            for edit in (edit for edit in edits if edit[2] not in done):
                yield {"library": name, "kind": kind} | judged(root, settings, edit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", metavar="FOLDER=FILE,FILE")
    parser.add_argument("--python", required=True)
    parser.add_argument("--mutants", type=int, default=150, help="to try against each library's tests")
    parser.add_argument("--planted", type=int, default=15, help="of those that they miss")
    parser.add_argument("--true", type=int, default=6, help="true refactors of each library")
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    given.out.touch()
    rows = [json.loads(line) for line in given.out.read_text().splitlines()]
    for library in given.libraries:
        for row in measure(library, given, {row["edit"] for row in rows}):
            rows.append(row)
            with given.out.open("a") as out:
                print(json.dumps(row), file=out)
    for library, kind in dict.fromkeys((row["library"], row["kind"]) for row in rows):
        own = [row for row in rows if (row["library"], row["kind"]) == (library, kind)]
        failed = sum(bool(row["findings"]) for row in own)
        warned = sum(bool(row["warnings"]) and not row["findings"] for row in own)
        seconds = statistics.median(row["seconds"] for row in own)
        print(
            f"{library}, {kind}: {failed} of {len(own)} fail, {warned} more get a warning; median {seconds:.1f} s"
        )


if __name__ == "__main__":
    main()
