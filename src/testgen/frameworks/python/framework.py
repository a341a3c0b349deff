"""The part of a framework that is the same for all of Python's."""

import ast
import hashlib
from collections.abc import Collection, Iterator, Sequence

from testgen import roles
from testgen.frameworks.mutating import Mutator
from testgen.frameworks.python.runner import Runner
from testgen.frameworks.python.selection import bearing_on
from testgen.frameworks.records import Run, Selection
from testgen.sandbox import Sandbox
from testgen.support.events import Listener
from testgen.workspace import Change, Project
from testgen.workspace.listing import list_files


class PythonFramework:
    name: str

    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        test_timeout: float,
        listener: Listener,
        leave_out: Collection[str] = (),
    ) -> None:
        self.project, self.test_timeout, self.listener = project, test_timeout, listener
        self.runner = Runner(
            project, sandbox, test_timeout=test_timeout, listener=listener, leave_out=leave_out
        )
        self._leave_out = leave_out

    @property
    def fingerprint(self) -> str:
        return self.runner.fingerprint

    @property
    def mutator(self) -> Mutator:
        from testgen.frameworks.python.mutants.make import PythonMutator

        return PythonMutator(self.runner)

    def read(self, change: Change, path: str) -> bytes | None:
        return self.runner.read(change, path)

    def test_files(self) -> list[str]:
        root = self.project.root
        files = (path for path in list_files(root) if path.endswith(".py") and path not in self._leave_out)
        return [path for path in files if roles.role(root, path) == roles.TESTS]

    def bearing_on(self, before: Change, after: Change) -> list[str]:
        return bearing_on(self, before, after)

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        try:
            tree = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            return {}
        return dict(_tests(tree.body, f"{path}::"))

    def run(self, changes: Sequence[Change], selection: Selection) -> list[Run]:
        return self.runner.run_tests(
            selection.files,
            changes,
            select=selection.tests,
            hash_seed=selection.seed,
            timeout=selection.seconds,
            plain=selection.exact,
            outputs=selection.outputs,
        )

    def close(self) -> None:
        self.runner.__exit__()


def _tests(body: Sequence[ast.stmt], prefix: str) -> Iterator[tuple[str, str]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from _tests(node.body, f"{prefix}{node.name}::")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            parts = [*node.decorator_list, node.args, *node.body[ast.get_docstring(node) is not None :]]
            yield (
                prefix + node.name,
                hashlib.sha256(ascii(list(map(ast.dump, parts))).encode()).hexdigest()[:12],
            )
