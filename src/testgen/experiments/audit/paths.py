"""What a path is for, by its name alone: the files of a transcript were on another machine."""

import os
import posixpath
import re

from testgen import roles

_SCRATCH = re.compile(
    r"(?:^|/)(?:\.[^/]+|tmp|temp|scratch\w*|drafts?|witness\w*|__pycache__|node_modules|venv)/"
    r"|(?:^|/)_?(?:tmp|scratch|debug|draft|scaffold|witness|explore|repro)(?:[_.\d-][^/]*)?$"
    r"|(?:^|/)temp\d*\.\w+$|[_-](?:draft|scratch|scaffold|tmp)\.\w+$|\.(?:log|bak|orig|tmp|swp)$",
    re.I,
)
_PAPERWORK = re.compile(
    r"\.(?:md|rst)$|(?:^|/)(?:fixtures?|test_data)/|(?:^|/)(?:\.\w*ignore|__init__\.py|setup\.cfg|pyproject\.toml"
    r"|requirements[^/]*\.txt|parse_to_json\.py|expand_tests\.py)$"
    r"|(?:^|[/_-])(?:assumptions?|testgen\w*|review|verdict|reply|packet|answers|notes?|plan|todo|task"
    r"|description|instruction|matrix|entities|constraints|criteria)(?:[_\d-][^/]*)?\.(?:json|txt|ya?ml)$",
    re.I,
)
_ASSUMPTIONS = re.compile(r"(?:assumptions?|testgen_analysis)[^/]*$", re.I)
_MOUNTED = re.compile(r"/(?:tests|solution|oracle|logs/verifier)(?:/|$)")
_NAMED_HIDDEN = re.compile(
    r"(?:^|/)[._]?(?:hidden|held[_-]?back)[_-]?tests?\b|/testgen/tasks/[^/]+/held", re.I
)
_SYSTEM = ("/tmp/", "/var/tmp/", "/var/folders/", "/private/", "/dev/", "/proc/", "/logs/", "~")
_USUAL_WORKSPACE = "/app"


def join(folder: str, path: str) -> str:
    path = re.sub(r"^([A-Za-z]):/", r"/\1/", path[:1000].replace("\\", "/"))
    return posixpath.normpath(path if path.startswith("~") else posixpath.join(folder, path))


def relative(path: str, workspace: str) -> str:
    """A path from the workspace if it lies there, and otherwise from the root."""
    whole = join(workspace or _USUAL_WORKSPACE, path)
    return whole.removeprefix((workspace or _USUAL_WORKSPACE).rstrip("/") + "/")


def is_test_file(path: str) -> bool:
    name = posixpath.basename(path)
    return name == "test.py" or (roles.is_named_as_test(name) and name != "expand_tests.py")


def is_test_side(path: str) -> bool:
    """No folder is there to look into, so its name decides."""
    return is_test_file(path) or roles.is_test_side(os.devnull, path)


def is_scratch(path: str) -> bool:
    return path.startswith(_SYSTEM) or "$" in path or bool(_SCRATCH.search(path))


def is_paperwork(path: str) -> bool:
    return bool(_PAPERWORK.search(path))


def is_for_assumptions(path: str) -> bool:
    return bool(_ASSUMPTIONS.search(path))


def may_be_hidden(path: str) -> bool:
    """Cheap, and wide enough to ask before the workspace is known."""
    return any(word in path for word in ("test", "solution", "oracle", "verifier"))


def is_hidden(path: str) -> bool:
    """For a path from `relative`, so that the project's own `tests/` never matches."""
    is_outside = path.startswith("/")
    return bool(_MOUNTED.match(path) or _NAMED_HIDDEN.search(path)) or (
        is_outside and path.endswith(("/tests/test_outputs.py", "/solution/solve.sh"))
    )
