"""Call pytest in place of a script that does no more than download it and call it."""

import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from xml.etree import ElementTree

from testgen.agents import ProgramCall
from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import KIT, TaskEnvironment
from testgen.experiments.trials.verifier.rewards import VerifierError
from testgen.frameworks.python.runner.own_pytest import pytest_packages
from testgen.hook.shell import split
from testgen.support.files import write_atomic, write_json

_MAX_SCRIPT_CHARS = 20_000
_INSTALLS = re.compile(
    r"(?:apt|apt-get|apk|dnf|yum) |(?:curl|wget) .*astral\.sh/|(?:pip3?|python[\d.]* -m pip|uv pip) install "
    r"|uv (?:venv|init|add|sync|python|tool install)\b|python[\d.]* -m venv "
)
_HARMLESS = re.compile(
    r"(?:ba)?sh$|(?:source|\.) \S*(?:bin/env|bin/activate|\.cargo/env|\.bashrc)$|set |exit\b|\[\[? |test |true$"
    r"|(?:export )?(?:PATH|DEBIAN_FRONTEND|UV_\w+|PIP_\w+)=\S*$|\w+=\$\?$|fi$|mkdir -p /logs\S*$|rm -rf /var/lib/apt/"
    r"|echo [^>]*$|echo [01](?:\.0)? > /logs/verifier/reward\.txt$"
)
# Terminal-Bench 1 supplied these two scripts to the tasks that lacked them.
_STOCK_SETUP = re.compile(r"(?:source|\.|bash) \S*/setup-uv-pytest\.sh$")
_STOCK_RUN = re.compile(r"(?:source|\.|bash) \S*/run-uv-pytest\.sh$")
_PREFIXES = ("if", "then", "else", "sudo", "DEBIAN_FRONTEND=noninteractive")
_LAUNCHER = re.compile(r"uvx?|python[\d.]*")
_TEST_FOLDER = re.compile(r"\$\{TEST_DIR(?::-[^}]*)?\}|\$TEST_DIR\b")
JUNIT = "junit.xml"
_LENT = f"{KIT}/pytest"
_START = (
    "import os, sys; os.chdir(sys.argv[1]); sys.path[:] = [*filter(None, sys.path), {lent!r}]; "
    "import pytest; sys.path[:0] = {first}; sys.exit(pytest.main(sys.argv[2:]))"
)
_STATUSES = {"failure": "failed", "error": "failed", "skipped": "skipped"}


@dataclass(frozen=True)
class PytestCall:
    arguments: tuple[str, ...] = ("/tests/test_outputs.py", "-rA")
    as_module: bool = False
    """`python -m pytest` can import from the working folder, and `pytest` cannot."""
    folder: str = "."
    installs: bool = True
    """Whether the script needs the network first."""


def only_pytest(script: str) -> PytestCall | None:
    """The script's one call of pytest, or None if it does anything else that could bear on the reward."""
    calls, installs, folder = [], False, "."
    for words in _commands(script) or [["unreadable"]]:
        line = " ".join(words)
        if _INSTALLS.match(line) or _STOCK_SETUP.match(line):
            installs = True
        elif call := PytestCall() if _STOCK_RUN.match(line) else _pytest_call(words):
            calls.append(replace(call, folder=folder))
            installs |= words[0] in ("uv", "uvx")
        elif words[0] == "cd" and len(words) == 2 and "$" not in line:
            folder = words[1]
        elif not _HARMLESS.match(line):
            return None
    return replace(calls[0], installs=installs) if len(calls) == 1 else None


def _commands(script: str) -> list[list[str]]:
    """The words of each, with `>` before a file that it writes."""
    commands = split(_TEST_FOLDER.sub("/tests", script)) if len(script) <= _MAX_SCRIPT_CHARS else []
    found = (
        [*dropwhile(_PREFIXES.__contains__, c.words), *(w for o in c.outputs for w in (">", o))]
        for c in commands
    )
    return list(filter(None, found))


def _pytest_call(words: list[str]) -> PytestCall | None:
    # In `uvx -w pytest pytest ...` the first is a package.
    places = [
        at for at, word in enumerate(words) if word == "pytest" and words[at - 1] not in ("-w", "--with")
    ]
    if not places or (places[0] and not _LAUNCHER.fullmatch(words[0])):
        return None
    rest = words[places[0] + 1 :]
    arguments = [
        word
        for before, word in zip(["", *rest], rest, strict=False)
        if before != "--ctrf" and not word.startswith("--ctrf")
    ]
    if any(re.search(r"[$`<>*]", word) for word in arguments):
        return None
    return PytestCall(tuple(arguments), as_module="-m" in words[: places[0]])


def direct_argv(call: PytestCall, environment: TaskEnvironment) -> list[str]:
    """Lends TestGen's own pytest to an environment that has none."""
    if environment.run(ProgramCall(["python3", "-I", "-c", "import pytest"], 60)).exit_code:
        environment.put(_own_pytest(), _LENT, as_root=True)
    start = _START.format(lent=_LENT, first="[os.getcwd()]" if call.as_module else "[]")
    report = ["-p", "no:cacheprovider", f"--junitxml=/logs/verifier/{JUNIT}"]
    return ["python3", "-c", start, call.folder, *call.arguments, *report]


def write_reward(logs: Path, exit_code: int) -> None:
    """Write what the script would have. pytest exits with 2 when it cannot import a missing solution."""
    statuses = [test["status"] for test in _reported(logs)]
    if not statuses or exit_code not in (0, 1, 2):
        raise VerifierError(f"pytest ran no test (exit code {exit_code})")
    write_atomic(logs / "reward.txt", f"{int(exit_code == 0 and 'passed' in statuses)}\n")


def write_ctrf(logs: Path) -> None:
    """Give a verifier that left only pytest's JUnit report a CTRF one too. It holds no test's source."""
    if os.path.lexists(logs / "ctrf.json") or not (tests := _reported(logs)):
        return
    counts = Counter(test["status"] for test in tests)
    summary = {status: counts[status] for status in ("passed", "failed", "skipped", "pending", "other")}
    results = {"tool": {"name": "pytest"}, "summary": {"tests": len(tests), **summary}, "tests": tests}
    write_json(logs / "ctrf.json", {"results": results})


def _reported(logs: Path) -> list[dict[str, object]]:
    try:
        return [
            {
                "name": case.get("name", ""),
                "status": next((_STATUSES[child.tag] for child in case if child.tag in _STATUSES), "passed"),
                "duration": round(float(case.get("time", 0)) * 1000),
            }
            for case in ElementTree.parse(logs / JUNIT).iter("testcase")
        ]
    except (OSError, ValueError, OverflowError, ElementTree.ParseError):
        return []


def _own_pytest() -> dict[str, Path]:
    packages = pytest_packages()
    site = packages[0].parent
    versions = [path for package in packages for path in site.glob(f"{package.name}-*.dist-info/METADATA")]
    top = {"py.py": site / "py.py", **{path.relative_to(site).as_posix(): path for path in versions}}
    return top | {
        name: path for p in packages for name, path in tree(p, p.name).items() if path.suffix == ".py"
    }
