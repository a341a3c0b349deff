"""How tests reach the solution: its module, its functions, and helpers for programs and data files."""

import ast
import builtins
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from testgen.frameworks.python.drafts.claims import called_function
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.runner import module_name
from testgen.support.calls import render_literal
from testgen.tasks.functions import find_functions
from testgen.tasks.layout import inside
from testgen.tasks.paths import find_outputs, named_files
from testgen.tasks.records import CallExample, Example, Task
from testgen.workspace import Project

PROGRAM = "program_output"
ROW = "output_row"
LINES = "output_lines"

_PROGRAM_SOURCE = '''\
def program_output(*args, stdin="", files=None, read=None):
    """Run the solution in a new folder with the task's input files. Give what it prints, or writes to `read`."""
    import os, subprocess, sys, tempfile

    contents = {{name: (TASK_ROOT / name).read_bytes() for name in {copied}}}
    contents.update({{name: text.encode() for name, text in (files or {{}}).items()}})
    search_path = [str(TASK_ROOT / {import_root}), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryDirectory() as folder:
        for name, content in contents.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        Path(folder, read or ".").parent.mkdir(parents=True, exist_ok=True)
        printed = subprocess.run(
            [sys.executable, {command}, *args],
            cwd=folder,
            env={{**os.environ, "PYTHONPATH": os.pathsep.join(search_path), "PYTHONUTF8": "1"}},
            input=stdin,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            timeout=60,
            check=True,
        ).stdout
        text = Path(folder, read).read_text(encoding="utf-8-sig") if read else printed
    return "\\n".join(line.rstrip() for line in text.splitlines()).strip("\\n")
'''
_LINES_SOURCE = '''\
def output_lines(name):
    """The lines of a file that the task produces."""
    return [line.strip() for line in (TASK_ROOT / name).read_text(encoding="utf-8-sig").splitlines()]
'''
_ROW_SOURCE = '''\
def output_row(name, key):
    """The rows of a table that the task produces whose first cell is `key`, or None."""
    import csv

    with (TASK_ROOT / name).open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, delimiter="\\t" if name.endswith(".tsv") else ",")
        return "\\n".join(",".join(row) for row in rows if row[:1] == [key]) or None
'''


@dataclass(frozen=True)
class Target:
    task: Task
    suite: str
    module: str
    """The solution's import name; "" when it is not Python."""
    functions: Mapping[str, str]
    """The module that each function of the task is imported from."""
    inputs: tuple[str, ...] = ()
    """Files that the task reads."""
    outputs: tuple[str, ...] = ()
    """Files that the task produces, the solution aside."""
    unittest: bool = False
    """The project's runner finds only `TestCase` classes, and pytest may not be installed."""

    @cached_property
    def helpers(self) -> dict[str, str]:
        """Source that a suite includes when it uses the name."""
        if not self.module:
            return {LINES: _LINES_SOURCE, ROW: _ROW_SOURCE}
        packaged = "." in self.module
        program = _PROGRAM_SOURCE.format(
            copied=render_literal([*self.inputs] if packaged else [self.task.solution, *self.inputs]),
            import_root=render_literal(self._import_root),
            command=f'"-m", {render_literal(self.module)}'
            if packaged
            else render_literal(self.task.solution),
        )
        return {PROGRAM: program}

    def knows(self, function: str) -> bool:
        return function in self.functions or function in self.helpers

    def spellings(self, draft: Draft) -> dict[str, str]:
        """The task's functions, by each name that a draft calls them."""
        imported = {
            spelling: name
            for spelling, (module, name) in draft.origins.items()
            if self.functions.get(name) == module
        }
        return {name: name for name in self.functions if name not in draft.origins} | imported

    def preamble(self) -> str:
        """Python that defines everything a call may name, when run in the workspace."""
        imports = [
            f"try:\n    from {module} import {name}\nexcept ImportError:\n    pass"
            for name, module in sorted(self.functions.items())
        ]
        return "\n".join(
            ["from pathlib import Path", "TASK_ROOT = Path.cwd()", *self.helpers.values(), *imports]
        )

    def imports(self, names: Iterable[str]) -> list[str]:
        """The statements that bring in those of the names that are the solution's."""
        by_module: dict[str, list[str]] = {}
        for name in sorted(set(names) - set(self.helpers)):
            by_module.setdefault(self.functions.get(name, self.module), []).append(name)
        return [f"from {module} import {', '.join(found)}" for module, found in by_module.items() if module]

    def free_names(self, code: str) -> set[str]:
        """The names that code uses without defining: the solution's, and helpers."""
        used, bound = set(), {"pytest"}
        for node in ast.walk(ast.parse(code)):
            match node:
                case ast.Name(id=name, ctx=ast.Load()):
                    used.add(name)
                case (
                    ast.Name(id=name)
                    | ast.arg(arg=name)
                    | ast.FunctionDef(name=name)
                    | ast.ClassDef(name=name)
                ):
                    bound.add(name)
                case ast.alias(name=name, asname=alias):
                    bound.add(alias or name.partition(".")[0])
        return {name for name in used - bound if name in self.functions or not hasattr(builtins, name)}

    def root_definition(self) -> str:
        return f"TASK_ROOT = Path(__file__).resolve().parents[{self.suite.count('/')}]"

    def path_setup(self) -> str:
        """A lone module is importable only from a suite beside it. Elsewhere, this makes it so."""
        if (
            not self.module
            or "." in self.module
            or self._import_root == (posixpath.dirname(self.suite) or ".")
        ):
            return ""
        root = f"Path(__file__).resolve().parents[{self.suite.count('/')}]"
        folder = root if self._import_root == "." else f"{root} / {render_literal(self._import_root)}"
        return f"import sys\nfrom pathlib import Path\n\nsys.path.insert(0, str({folder}))\n"

    @property
    def _import_root(self) -> str:
        path = PurePosixPath(self.task.solution)
        depth = self.module.count(".") + (path.name == "__init__.py")
        return path.parents[min(depth, len(path.parents) - 1)].as_posix()


def find_target(
    task: Task, suite: str, project: Project, examples: Iterable[Example], draft: Draft
) -> Target:
    module = module_name(project, task.solution) if task.solution.endswith(".py") else ""
    if module and not all(part.isidentifier() for part in module.split(".")):
        module = PurePosixPath(task.solution).stem  # a script such as word-count.py is run, never imported
    outputs = tuple(path for path in find_outputs(task.description, task.workspace) if path != task.solution)
    named = named_files(task.description, task.workspace)
    inputs = tuple(path for path in named if path not in (*outputs, task.solution) and _is_data(task, path))
    functions = _functions(task, module, examples, draft) if module.replace(".", "_").isidentifier() else {}
    return Target(task, suite, module, functions, inputs, tuple(o for o in outputs if not o.endswith(".py")))


def _functions(task: Task, module: str, examples: Iterable[Example], draft: Draft) -> dict[str, str]:
    names = [function.name for function in find_functions(task.description)]
    names += [called_function(example.call) for example in examples if isinstance(example, CallExample)]
    # A package often hands on what one of its modules defines.
    imported = {
        name: origin for origin, name in draft.origins.values() if f"{module}.".startswith(f"{origin}.")
    }
    return dict.fromkeys(names, module) | {name: origin for name, origin in imported.items() if name != "*"}


def _is_data(task: Task, path: str) -> bool:
    return (
        not path.endswith(".py")
        and inside(task.workspace, path) is not None
        and (task.workspace / path).is_file()
    )
