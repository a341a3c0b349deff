"""Make mutants of Python: copies of a source file with one small mistake each, and the formatting kept."""

import ast
import importlib.util
import io
import tokenize
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from testgen.frameworks.mutating import Mutant, SourceFile, Statement, Variants
from testgen.frameworks.python.mutants.edits import Editor
from testgen.frameworks.python.mutants.exempt import Exempt
from testgen.frameworks.python.mutants.sites import walk
from testgen.frameworks.python.mutants.statements import find_statements
from testgen.frameworks.python.mutants.trivial import Trivial
from testgen.frameworks.python.runner import Runner, module_name
from testgen.frameworks.python.runner.variants import ForkedVariants
from testgen.support.errors import InputError
from testgen.support.files import MAX_TEXT_BYTES
from testgen.workspace import Change


@dataclass(frozen=True)
class PythonMutator:
    runner: Runner

    def reads(self, path: str) -> bool:
        return path.endswith(".py")

    def mutants(self, path: str, content: bytes, lines: Collection[int] | None = None) -> list[Mutant]:
        return make_mutants(content, path, lines)

    def statements(self, path: str, content: bytes) -> list[Statement]:
        return find_statements(*_parse(content, path))

    def unloadable(self, change: Change, mutants: Sequence[Mutant]) -> set[Mutant]:
        broken: set[Mutant] = set()
        for path in {mutant.path for mutant in mutants}:
            preamble = f"__import__({module_name(self.runner.project, path)!r})"
            original = change.with_files({path: self.runner.read(change, path)})
            if self.runner.observe(["0"], [original], preamble=preamble)[0][0].kind == "unloaded":
                continue  # a script, whose top level is its behaviour
            own = [mutant for mutant in mutants if mutant.path == path]
            changes = [change.with_files({path: mutant.content()}) for mutant in own]
            loads = self.runner.observe(["0"], changes, preamble=preamble)
            broken |= {mutant for mutant, (seen,) in zip(own, loads, strict=True) if seen.kind == "unloaded"}
        return broken

    def variants(self, change: Change, paths: Sequence[str]) -> Variants:
        return ForkedVariants(self.runner, change, paths)


def make_mutants(content: bytes, path: str, lines: Collection[int] | None = None) -> list[Mutant]:
    """Every mutant of a Python file, or those on some lines, in the order of the source."""
    file, tree = _parse(content, path)
    exempt = Exempt(tree, file)
    editor, trivial = Editor(file.text), Trivial(tree, exempt)
    mutants: dict[tuple[int, int, str], Mutant] = {}
    for node, site in walk(tree, exempt):
        for edit in editor.edits(node):
            line = file.line_at(edit.start)
            if (lines is None or line in lines) and line not in exempt.marked:
                judged = replace(edit, trivial=trivial(node, edit))
                mutants.setdefault(
                    (edit.start, edit.end, edit.text), Mutant(file, judged, site.statement, site.part)
                )
    return [mutants[key] for key in sorted(mutants)]


def _parse(content: bytes, path: str) -> tuple[SourceFile, ast.Module]:
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES:,} bytes. Split it.")
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        text = importlib.util.decode_source(content)
        with warnings.catch_warnings(action="ignore"):
            return SourceFile(path, text.encode(), encoding), ast.parse(text, path)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{path}: cannot be read as Python ({error}). Correct it, or name another file."
        ) from None
