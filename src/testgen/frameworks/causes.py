"""Why a test that the user trusts does not pass under TestGen, and the flag that mends it.

This is advice, read from messages. It never decides whether a test passed.
"""

import os
import re

from testgen.frameworks.records import Outcome
from testgen.workspace import Project

_NAME = r"[A-Z][A-Z0-9_]{2,}"
_READS_VARIABLE = re.compile(
    rf"(?i:env\w*)\W{{1,4}}(?:(?i:get|var|str|int|bool|db|url)\w*\W{{1,4}})?({_NAME})\b"
)
_ALWAYS_THERE = frozenset({"PATH", "HOME", "LANG", "TMPDIR", "PWD", "USER", "TERM", "SHELL", "PYTHONPATH"})
_LACKS_VARIABLE = re.compile(
    rf"KeyError\W+({_NAME})\b|\b({_NAME})\W*\s(?:env\w*\s|var\w*\s|setting\s|is\s)*(?:not |unset|must|missing|required)"
    rf"|(?i:variable|set(?: the)?|needs?|requires?|missing|no)\W+([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b"
)
_NO_NETWORK = re.compile(
    r"name resolution|service not known|network is unreachable|gaierror|getaddrinfo", re.I
)
_NO_SERVICE = re.compile(
    r"connection ?refused|connection.{0,40}failed|(?:not|cannot|can't|unable to|failed to) connect|error \d+ connecting"
    r"|ConnectionError|connection to server",
    re.I,
)
_SKIPS_FOR_SERVICE = re.compile(
    r"\b(?:not running|(?:un|not )reachable|is down|listening|no (?:server|service|database|db|network|internet)"
    r"|(?:server|service|database|db|redis|postgres\w*|mysql|mongo\w*|network|internet) (?:is )?(?:un|not )available"
    r"|(?:no|needs?|requires?) (?:a )?(?:running|redis|postgres\w* server|network|internet))\b",
    re.I,
)
_PORT = re.compile(r"(?:\bport\W{0,2}|(?:localhost|127\.0\.0\.1|::1\]?)['\"]?[:,] ?)(\d{2,5})\b")
_NO_MODULE = re.compile(r"No module named ['\"]?([\w.-]+)")
_NO_PACKAGE = re.compile(
    r"(?:Cannot find (?:module|package)|module providing package) ['\"]?([\w@][\w./@-]*)"
)
_NO_SETTINGS = re.compile(r"settings are not configured|AppRegistryNotReady|fixture '\w+' not found")
_NO_ACCESS = re.compile(r"Read-only file system|Permission denied|Operation not permitted")
_GRANT = re.compile(r"[Gg]rant (?:it|them)(?: with|:) --")
NOT_INSTALLED = ", so no test can run. "
"""In TestGen's own message, which has its remedy."""
_SHOWN = 160


def likely_cause(project: Project, failure: Outcome | str, source: bytes = b"") -> str:
    """What happened, then the remedy. `source` is the test's file, and whatever sets it up."""
    outcome = Outcome("error", message=failure) if isinstance(failure, str) else failure
    if NOT_INSTALLED in outcome.message:
        return outcome.message
    if outcome.status == "timeout":
        return (
            "It ran out of time. Raise the time limit with the setting test_timeout (TESTGEN_TEST_TIMEOUT)."
        )
    said = (
        outcome.message if outcome.exception in outcome.message else f"{outcome.exception}: {outcome.message}"
    )
    remedy = missing_grant(project, said, source) or _other_remedy(project, said)
    what = _brief(said) or outcome.status
    return f"{what}{'' if what.endswith('...') else '.'} {remedy}"


def asks_for_grant(cause: str) -> bool:
    """Whether the remedy in a text is a variable, a service or the network, and so no fault of a test."""
    return bool(_GRANT.search(cause))


def cause_of_skip(project: Project, reason: str, source: bytes) -> str:
    """The same for a test that skips itself, or "" if it would do so outside TestGen too."""
    remedy = missing_grant(project, reason, source)
    if not remedy and _SKIPS_FOR_SERVICE.search(reason) and not project.network:
        remedy = _grant_service(reason)
    return remedy and f"It skips itself{f' ({_brief(reason)})' if reason else ''}. {remedy}"


def missing_grant(project: Project, said: str, source: bytes) -> str:
    """The remedy, if the sandbox seems to have withheld something."""
    if not project.network and _NO_NETWORK.search(said):
        return "The sandbox has no network. Grant it with --network."
    if not project.network and _NO_SERVICE.search(said):
        return _grant_service(said if _PORT.search(said) else source.decode(errors="replace"))
    named = [name for found in _LACKS_VARIABLE.findall(said) for name in found if name]
    in_use = [*_READS_VARIABLE.findall(source.decode(errors="replace")), *re.findall(_NAME, said)]
    env_file = next((name for name in (".env.test", ".env") if (project.root / name).is_file()), None)
    from_file = f"--env-file {env_file or 'FILE'}"
    # A variable that the file merely reads counts only if the user's own run could have had it.
    at_hand = [name for name in in_use if name in os.environ or (env_file and "_" in name)]
    for name in (*named, *at_hand):
        if name not in project.variables and name not in _ALWAYS_THERE:
            return f"Tests do not get the variable {name}. Grant it with --env {name} or {from_file}."
    if re.search(r"environment variable|env var|\.env\b", said, re.I):
        return f"Tests get none of your variables. Grant them with --env NAME or {from_file}."
    return ""


def _grant_service(text: str) -> str:
    port = found[1] if (found := _PORT.search(text)) else "PORT"
    return f"The sandbox reaches no service unless you grant it: --service {port}, or --network for another host."


def _other_remedy(project: Project, said: str) -> str:
    if found := _NO_PACKAGE.search(said):
        return (
            f"{found[1]} may not be installed. Install the project's dependencies, as tests have no network."
        )
    if found := _NO_MODULE.search(said):
        return f"{project.python} may lack {found[1]}. Name the project's interpreter with --python."
    if _NO_SETTINGS.search(said):
        return "It may need the project's own runner. Give it with --test-command."
    if _NO_ACCESS.search(said):
        return "The sandbox may have refused it. `testgen doctor` compares with a run outside."
    return "It fails on the base too. If it passes for you, see --env, --service and --test-command."


def _brief(text: str) -> str:
    line = " ".join(text.split()).rstrip(".")
    return line if len(line) <= _SHOWN else f"{line[:_SHOWN]}..."
