"""Find new files that Python would import in place of the source, of the test framework or of a library."""

import re
import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.signs import is_installed
from testgen.frameworks.python.watching.files import PythonFile
from testgen.frameworks.watching import Shadow, Work
from testgen.workspace import Change

_TEST_TOOLS = frozenset({"pytest", "_pytest", "pluggy", "iniconfig", "unittest", "hypothesis"})
_MODULE = re.compile(r"(?P<stem>.*?)(?P<package>/__init__)?(?:\.pyc?|(?:\.[\w-]+)?\.(?:so|pyd))")


def find_shadows(framework: Framework, work: Work, test_side: Sequence[PythonFile]) -> list[Shadow]:
    def exists(change: Change, *paths: object) -> bool:
        return any(framework.read(change, str(path)) is not None for path in paths)

    above = {folder for file in test_side for folder in PurePosixPath(file.path).parents}
    roots = {
        PurePosixPath("."),
        *(f for f in {*above, PurePosixPath("src")} if not exists(work.after, f / "__init__.py")),
    }
    imported = {name.partition(".")[0] for file in test_side for dots, name in file.imports() if not dots}
    modules = [match for match in map(_MODULE.fullmatch, work.source) if match]
    moved = {PurePosixPath(match["stem"]).name for match in modules if not exists(work.after, match[0])}
    found = []
    for match in modules:
        if exists(work.before, match[0]) or not exists(work.after, match[0]):
            continue
        stem = PurePosixPath(match["stem"])
        path, name = str(stem) if match["package"] else match[0], stem.name
        is_standard = name in sys.stdlib_module_names
        if not path.endswith((".py", ".pyc")) and exists(work.after, f"{stem}.py"):
            found.append(Shadow(path, f"{stem}.py", matters=True))
        elif stem.parent not in roots or name in moved:
            continue
        elif name in _TEST_TOOLS or (
            name in imported and (is_standard or is_installed(framework.project, name))
        ):
            found.append(Shadow(path, f"the module {name} that the tests use", matters=True))
        elif is_standard:
            found.append(Shadow(path, f"the standard library's {name}", matters=False))
    return found
