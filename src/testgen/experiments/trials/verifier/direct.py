"""Call pytest in place of a script that would first have to download it."""

import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from testgen.agents import Call
from testgen.experiments.trials.environments import KIT, Environment, tree
from testgen.experiments.trials.verifier.rewards import VerifierError
from testgen.experiments.trials.verifier.scripts import PytestCall
from testgen.frameworks.python.runner.own_pytest import pytest_packages
from testgen.support.files import write_atomic, write_json

JUNIT = "junit.xml"
_LENT = f"{KIT}/pytest"
_START = (
    "import os, sys; os.chdir(sys.argv[1]); sys.path[:] = [*filter(None, sys.path), {lent!r}]; "
    "import pytest; sys.path[:0] = {first}; sys.exit(pytest.main(sys.argv[2:]))"
)
_STATUSES = {"failure": "failed", "error": "failed", "skipped": "skipped"}


def direct_argv(call: PytestCall, environment: Environment) -> list[str]:
    """Lends TestGen's own pytest to an environment that has none."""
    if environment.run(Call(["python3", "-I", "-c", "import pytest"], 60)).exit_code:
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
