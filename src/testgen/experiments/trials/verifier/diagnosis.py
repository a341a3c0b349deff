"""Tell a solution that fails from tests that never ran. Most scripts write a 0 for both."""

import re
from collections.abc import Collection

_SUMMARY = re.compile(r"\b\d+ (?:passed|failed|errors?)\b.{0,200} in [\d.]+s")
_NEVER_RAN = re.compile(
    r"\b(?:uvx?|pytest|python[\d.]*): (?:command )?not found|No module named '?pytest\b"
    r"|(?:error: unrecognized arguments|ERROR: file or directory not found): .{0,100}|no tests ran"
    r"|Could not resolve host|error: Failed to (?:fetch|download)"
)
_TESTS_FILE = r"(?:/|(?:\.\./)+)tests/[^\s:\"]{1,200}"
_UNPARSED = re.compile(
    rf'^E +File "{_TESTS_FILE}", line \d+\n(?:E .*\n){{0,3}}E +(?:Syntax|Indentation)Error', re.M
)
_UNIMPORTED = re.compile(
    rf"^{_TESTS_FILE}:\d+: in <module>\n(?: .*\n){{1,3}}E +ModuleNotFoundError: No module named '(\w+)", re.M
)
_NO_MODULE = re.compile(r"No module named '(\w+)")


def pytest_passed(output: str) -> bool | None:
    """By pytest's last summary line. None if there is none."""
    summaries = _SUMMARY.findall(output)
    return not re.search(r"\d (?:failed|errors?)\b", summaries[-1]) if summaries else None


def why_no_tests_ran(output: str) -> str | None:
    """The sign in a verifier's output that pytest was never started, or found nothing."""
    sign = None if _SUMMARY.search(output) else _NEVER_RAN.search(output)
    return f"pytest never ran ({sign[0].strip()})" if sign else None


def why_tests_broke(output: str, instruction: str, missing_packages: Collection[str]) -> str | None:
    """The sign that the tests could not have passed, whatever the agent did."""
    if _UNPARSED.search(output):
        return "its tests have a syntax error"
    lacking = {name.lower().replace("-", "_") for name in missing_packages}
    modules = [name for name in _NO_MODULE.findall(output) if name.lower() in lacking]
    # A module that the instruction names may be the one that the agent was to write.
    modules += [name for name in _UNIMPORTED.findall(output) if name not in f"{instruction} solution"]
    return f"it needs the module {modules[0]}, which is not installed" if modules else None
