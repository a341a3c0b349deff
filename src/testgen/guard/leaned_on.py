"""Find the changed files that belong to the test side, although their names and places do not say so."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.frameworks.languages import SCRIPTS, language_of
from testgen.frameworks.protocol import Framework
from testgen.frameworks.sides import Sides
from testgen.guard.cheats.looking import read_by_tests
from testgen.workspace.base import content
from testgen.workspace.listing import list_files
from testgen.workspace.set_up import is_named_as_set_up

_WATCHED_SECONDS = 15


def completed(framework: Framework, sides: Sides) -> Sides:
    """With the tests that the project's settings collect, and the helpers and data that old tests lean on."""
    base, changed = sides.base, [path for path in sides.source if path not in sides.free]
    collected = set(framework.test_files(also=changed)) if changed else set()
    versions = {path: (base.read(path), content(base.root, path)) for path in changed}
    tests = [
        path
        for path in changed
        if path in collected and any(framework.list_tests(path, data or b"") for data in versions[path])
    ]
    if "listing" in framework.lacks:  # it cannot read them, so its word has to do
        tests = [path for path in framework.test_files(also=sides.changed) if path in sides.changed]
        tests = [path for path in tests if path not in sides.free]
    old = [path for path in changed if path not in tests and versions[path][0] is not None]
    helpers = [path for path in old if language_of(path).alters_a_check(path, *versions[path])]
    helpers = [path for path in helpers if _serves_only_tests(base.root, path)]
    helpers += [path for path in old if path.endswith(SCRIPTS) and is_named_as_set_up(base.root, path)]
    data = _read_by_old_tests(framework, sides, [path for path in old if not roles.is_code(path)])
    return replace(sides, fixed={*sides.fixed, *helpers, *data}, named_tests=tests)


def named_by_tests(root: Path, words: Collection[str]) -> bool:
    """Whether the test side spells any of these. If not, there is no need to run it to see what it reads."""
    files = (path for path in list_files(root) if roles.can_steer_tests(root, path)) if words else ()
    texts = (content(root, path) or b"" for path in files)
    return any(word.encode(errors="replace") in text for text in texts for word in words)


def importers(root: Path, module: str, among: Iterable[str]) -> list[str]:
    stem = re.escape(PurePosixPath(module).stem.encode(errors="replace"))
    likely = re.compile(rb"(?:import|from) [^\n]*\b%b\b" % stem)
    found = (path for path in among if likely.search(content(root, path) or b""))
    return [path for path in found if module in language_of(path).imported_files(root, path)]


def _serves_only_tests(root: Path, module: str) -> bool:
    source = (path for path in list_files(root) if roles.is_code(path) and not roles.is_test_side(root, path))
    return not importers(root, module, source)


def _read_by_old_tests(framework: Framework, sides: Sides, data: Sequence[str]) -> set[str]:
    words = {word for path in data for word in (*PurePosixPath(path).parts, PurePosixPath(path).stem)}
    if not named_by_tests(sides.base.root, words):
        return set()
    files = framework.bearing_on(sides.before, sides.old_tests)
    tests = [test for path in files for test in framework.list_tests(path, sides.base.read(path) or b"")]
    return read_by_tests(framework, sides.before, tests, _WATCHED_SECONDS).intersection(data)
