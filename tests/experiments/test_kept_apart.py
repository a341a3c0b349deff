"""Nobody who only writes and checks tests pays for loading the experiments."""

import ast
from pathlib import Path

import testgen

ROOT = Path(testgen.__file__).parent
COMMANDS = ("audit", "bench", "config", "curves", "dashboard", "evolve", "run", "stats", "wrap")


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_only_the_experiments_own_commands_import_them_and_only_when_they_run():
    """The layers of `lint-imports` settle this for everything below the API."""
    offenders = []
    for path in [
        ROOT / "api.py",
        ROOT / "__init__.py",
        *ROOT.glob("cli/**/*.py"),
        *ROOT.glob("install/**/*.py"),
    ]:
        tree = ast.parse(path.read_bytes())
        names = imported(tree.body if path.stem in COMMANDS else ast.walk(tree))
        heavy = ("testgen.experiments", "testgen.dashboard", "testgen.cli.evolving")
        offenders += [
            (path.name, name) for name in names if name.startswith(heavy) and path.stem != "evolving"
        ]
    assert offenders == []
