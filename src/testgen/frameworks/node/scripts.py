"""Find the test runner in a package's `test` script, with its flags and whatever has to run before it."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from testgen.frameworks.programs import words
from testgen.support.errors import InputError
from testgen.support.files import read_json

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_RUNS_SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_CHECKS_TYPES = re.compile(r"(?:^|\s)(?:vue-)?tsc\s.*--noEmit")
_LINTS = re.compile(r"(?:^|\s)(?:\w*lint|prettier|standard|xo|biome|tsd|attw|knip|cspell)(?:\s|$)")
"""Steps that make nothing which tests need. They are left out for their cost, and the verdict says so."""
_SWITCHES = (
    r"-[iuwb]|--(?:run|test|no-.*|coverage|ci|silent|verbose|runInBand|globals|passWithNoTests|watch(?:All)?|dom|ui"
    r"|experimental-(?!loader|default-type).*|enable-.*|expose.gc|trace-.*|forceExit|detectOpenHandles|colors?|json"
    r"|typecheck|test-only|test-force-exit|update.*|test-update-snapshots|allowOnly|isolate|logHeapUsage|harmony.*)"
)
_MAX_DEPTH = 6


@dataclass(frozen=True)
class Invocation:
    runner: str
    """`vitest`, `jest` or `node`."""
    variables: Sequence[str] = ()
    program: Sequence[str] = ()
    arguments: Sequence[list[str]] = ()


@dataclass(frozen=True)
class TestScript:
    __test__ = False

    steps: list[str] = field(default_factory=list)
    """What comes before the runner, such as a build."""
    invocations: list[Invocation] = field(default_factory=list)
    type_checks: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Linters, and whatever comes after the runner."""

    @property
    def may_run_other_tests(self) -> bool:
        runners = {each.runner for each in self.invocations}
        return len(runners) > 1 or not all(map(_LINTS.search, self.left_out))


def read_package(folder: Path) -> dict[str, Any]:
    try:
        package = read_json(folder / "package.json")
    except InputError:
        return {}
    return package if isinstance(package, dict) else {}


def parse_package(data: bytes | None) -> dict[str, Any]:
    try:
        package = json.loads(data or b"{}")
    except (ValueError, RecursionError):
        return {}
    return package if isinstance(package, dict) else {}


def read_script(package: Mapping[str, Any], command: str | None) -> TestScript:
    """`command` is the user's, which may start one of the package's scripts."""
    given = package.get("scripts")
    scripts = (
        {name: text for name, text in given.items() if isinstance(text, str)}
        if isinstance(given, dict)
        else {}
    )
    script = TestScript()
    for each in _expanded(command or "npm test" * ("test" in scripts), scripts, 0):
        if invocation := _invocation(each):
            script.invocations.append(invocation)
        elif _CHECKS_TYPES.search(line := " ".join(each)):
            script.type_checks.append(line)
        elif each[0] not in ("echo", "exit"):
            (script.left_out if script.invocations or _LINTS.search(line) else script.steps).append(line)
    return script


def _expanded(command: str, scripts: Mapping[str, str], depth: int) -> Iterator[list[str]]:
    for each in words.split(command):
        variables = words.assignments(
            each[: next((n for n, w in enumerate(each) if not words.assignments([w])), 0)]
        )
        program, *rest = each[len(variables) :]
        named = [word for word in rest[: rest.index("--") if "--" in rest else None] if word[0] != "-"]
        names = [{"t": "test"}.get(name, name) for name in named if name not in ("run", "run-script")]
        if program in _MANAGERS and not re.search(
            r" (?:-r|-ws?|--recursive|--workspaces?|--filter)\b", " ".join(each)
        ):
            names = names[:1]
            last = (
                "--" if "--" in rest or program == "npm" else "".join(names)
            )  # npm keeps the rest for itself
            more = rest[rest.index(last) + 1 :] if last in rest else []
        else:
            more, names = [], names * (program in _RUNS_SEVERAL)
        if not names or depth > _MAX_DEPTH or any(name not in scripts for name in names):
            yield each
            continue
        for name in names:
            line = " && ".join(filter(None, [scripts.get(f"pre{name}"), " ".join([scripts[name], *more])]))
            yield from ([*variables, *inner] for inner in _expanded(line, scripts, depth + 1))


def _invocation(command: list[str]) -> Invocation | None:
    """What wraps the runner, such as `npx`, `cross-env` or a coverage tool, is dropped."""
    names = [re.sub(r"\.[cm]?js$", "", posixpath.basename(word.strip("'\""))) for word in command]
    node = next((number for number, name in enumerate(names) if name in ("node", "tsx")), None)
    for number, name in enumerate(names):
        start, end = number if node is None or node > number else node, number + 1
        if name in ("react-scripts", "craco") and names[end:][:1] == ["test"]:
            name, end = "jest", end + 1
        elif number == node and "--test" in command[end:]:
            name = "node"
        elif name not in ("vitest", "jest") or names[number - 1 : number] in (["-p"], ["--config"], ["-c"]):
            continue
        rest = command[end + (name == "vitest" and names[end:][:1] in (["run"], ["watch"], ["dev"])) :]
        arguments = list(words.arguments(rest, _SWITCHES))
        return Invocation(name, words.assignments(command[:start]), command[start:end], arguments)
    return None
