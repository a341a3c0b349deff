"""Run probes on the old version and on the new, in the sandbox."""

import ast
import posixpath
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from testgen.frameworks.comparing import Versions
from testgen.frameworks.python.comparing.calls import Probe, as_code
from testgen.frameworks.python.comparing.definitions import Definition
from testgen.frameworks.python.comparing.edits import Edits, body_lines
from testgen.frameworks.python.comparing.recording import Recording
from testgen.frameworks.python.comparing.results import ProbeResult, read_result
from testgen.frameworks.python.runner import Observation, Runner
from testgen.frameworks.python.runner.imports import find_imports
from testgen.workspace import Change

_CONFIRMING = 30.0
"""Seconds, apart from the budget: a difference that has been seen must not be lost for want of time."""
_LINES_A_FILE = 1_000_000
_FILE = "__pycache__/_testgen_calling/calling.py"
_PREAMBLE = """\
prober = __import__("runpy").run_path({file!a})["Prober"]({brief!a})
find, run, alone, constants = prober.find, prober.run, prober.alone, prober.constants
"""
_SETTINGS = re.compile(rb"""DJANGO_SETTINGS_MODULE["'], *["']([\w.]+)""")
Pair = tuple[ProbeResult, ProbeResult]


class Observer:
    def __init__(self, runner: Runner, versions: Versions, edits: Edits, recording: Recording) -> None:
        self._runner, self._edits = runner, edits
        inside = {_FILE: (Path(__file__).with_name("inside") / "calling.py").read_bytes()}
        self._versions = [version.with_files(inside) for version in (versions.old, versions.new)]
        self._django, home = self._find_django(versions.old, recording)
        imports, paths = find_imports(runner.project), [*edits.old.files, *edits.new.files]
        self.modules = {p: imports.module_name(p.removeprefix(home)) for p in paths} | recording.modules
        # A script imports its neighbours, and a package in a subfolder imports itself.
        above = [str(folder) for path in edits.paths for folder in PurePosixPath(path).parents]
        outside = [folder for folder in above if runner.read(versions.old, f"{folder}/__init__.py") is None]
        self._folders = list(dict.fromkeys([*recording.folders, home, *outside]))

    def _find_django(self, version: Change, recording: Recording) -> tuple[str, str]:
        """Its settings, and the folder that its modules are named from."""
        script = (
            self._runner.launch.script if self._runner.launch.script.endswith("manage.py") else "manage.py"
        )
        named = _SETTINGS.search(self._runner.read(version, script) or b"")
        home = posixpath.dirname(posixpath.normpath(script))
        return recording.django_settings or (named[1].decode() if named else ""), f"{home}/" * bool(home)

    def number(self, each: Definition, line: int) -> int:
        """One number for a line of a file of one version."""
        return self._first(each.path, is_new=self._edits.is_new_side(each)) + line

    def _first(self, path: str, *, is_new: bool) -> int:
        return (2 * self._edits.paths.index(path) + is_new) * _LINES_A_FILE

    def run(self, probes: Sequence[Probe], deadline: float) -> list[Pair]:
        """One after another in the same process, which is quick. The old version may use half of the time."""
        calls = [f"run({as_code(probe)})" for probe in probes]
        old = self._observe(calls, (time.monotonic() + deadline) / 2, is_new=False)
        new = self._observe(calls, deadline, is_new=True)
        return [(read_result(a), read_result(b)) for a, b in zip(old, new, strict=True)]

    def run_alone(self, probes: Sequence[Probe], seed: int) -> list[Pair]:
        """Each in a process of its own. A seed other than 0 moves the order of sets, the date and the time zone."""
        calls = [f"alone({as_code(probe)})" for probe in probes]
        old, new = (
            self._observe(calls, time.monotonic() + _CONFIRMING, is_new=new, seed=seed)
            for new in (False, True)
        )
        return [(read_result(a), read_result(b)) for a, b in zip(old, new, strict=True)]

    def constants(self, *, is_new: bool) -> dict[str, list[object]]:
        """Those within each value that the changed functions name, which may be computed or imported."""
        source = self._edits.new if is_new else self._edits.old
        names = {name for each in self._edits.changed for name in each.mentions}
        values = [
            d for d in source.definitions.values() if d.kind in ("value", "import") and d.own_name in names
        ]
        values = [each for each in values if each.path in self._edits.paths]
        calls = [f"constants({f'{self.modules[each.path]}:{each.name}'!r})" for each in values]
        found: dict[str, list[object]] = {}
        for each, observed in zip(values, self._observe(calls, 0, is_new=is_new), strict=True):
            with suppress(ValueError, SyntaxError, TypeError):
                constants = ast.literal_eval(observed.text)
                found.setdefault(each.own_name, []).extend(
                    c for c in constants if isinstance(c, int | float | str)
                )
        return found

    def _observe(
        self, calls: Sequence[str], deadline: float, *, is_new: bool, seed: int = 0
    ) -> list[Observation]:
        preamble = _PREAMBLE.format(file=_FILE, brief=self._brief(is_new=is_new) | {"deadline": deadline})
        version = self._versions[is_new]
        return self._runner.observe(calls, [version], preamble=preamble, hash_seed=seed, moment=seed)[0]

    def _brief(self, *, is_new: bool) -> dict[str, Any]:
        edits, modules = self._edits, self.modules
        gone = [path for path in edits.paths if self._runner.read(self._versions[is_new], path) is None]
        changed = [each for each in edits.changed if edits.is_new_side(each) == is_new]
        moved = {old: new for old, new in edits.successors.items() if old.path != new.path and is_new}
        classes = [
            {d.own_name for d in s.definitions.values() if d.kind == "class"} for s in (edits.old, edits.new)
        ]
        return {
            "files": {path: self._first(path, is_new=is_new) for path in edits.paths},
            "lines": [self.number(each, line) for each in changed for line in body_lines(each)],
            "modules": list(
                dict.fromkeys(modules[p] for p in (*edits.modules, *(e.path for e in edits.entries)))
            ),
            "gone": [modules[path] for path in gone if path in modules],
            "moved": {f"{modules[a.path]}:{a.name}": f"{modules[b.path]}:{b.name}" for a, b in moved.items()},
            "renamed": sorted(classes[0] - classes[1]),
            "folders": self._folders,
            "django": self._django,
        }
