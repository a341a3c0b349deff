"""The one rule for whether a path is source or belongs to the test side.

The hook uses it on every tool call, so it imports nothing that Python has not loaded already.
"""

import os

SOURCE, TESTS, SUPPORT, RECORD = "source", "tests", "support", "record"
"""`tests` holds tests. `support` is the rest of the test side: helpers, fixtures, snapshots, golden files and set-up.
`record` is TestGen's own."""

RECORD_FOLDERS = (".testgen", ".workflow")
_TEST_FOLDERS = ("tests", "__tests__", "__snapshots__", "__mocks__", "testdata")
# django.test and sympy.testing are libraries, so these names count only by what the folder holds.
_MAYBE_TEST_FOLDERS = ("test", "testing", "spec")
_SET_UP_FILES = (
    *("conftest.py", "sitecustomize.py", "usercustomize.py", "noxfile.py", "tox.ini", "phpunit.xml"),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "phpunit.xml.dist"),
)
_SET_UP_PREFIXES = (
    "jest.config.",
    "jest.setup.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    "vite.config.",
    "babel.config.",
    ".mocharc.",
)
_SIGNS_OF_TESTS = (b"def test", b"class Test", b"TestCase", b"pytest", b"unittest", b"doctest", b"\nassert ")
_CODE = {
    *("py", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "go", "rs", "java", "kt", "scala", "cs"),
    *("c", "cc", "cpp", "cxx", "rb", "php", "swift", "dart", "ex", "exs", "lua", "pl", "sh", "bash", "bats"),
}
CODE_SUFFIXES = tuple(f".{ending}" for ending in sorted(_CODE))


def role(root: "str | os.PathLike[str]", path: str) -> str:
    """The role of a POSIX path relative to the workspace. The file need not exist."""
    *folders, name = path.split("/")
    if folders[:1] and folders[0] in RECORD_FOLDERS:
        return RECORD
    if is_set_up(name):
        return SUPPORT
    # In Go and Rust, `spec` is a package like any other.
    depths = (n for n, folder in enumerate(folders) if folder != "spec" or not name.endswith((".go", ".rs")))
    in_test_folder = any(_is_test_folder(root, folders[: depth + 1]) for depth in depths)
    if is_named_as_test(name):
        return TESTS if in_test_folder or not _only_ends_like_a_test(root, path) else SOURCE
    if in_test_folder:
        # unittest looks for test*.py, Jest for anything in __tests__, and Cargo for tests/*.rs.
        holds_tests = name.startswith("test") or folders[-1] == (
            "tests" if name.endswith(".rs") else "__tests__"
        )
        return TESTS if (holds_tests and is_code(name)) or name.endswith(".bats") else SUPPORT
    return SUPPORT if name.startswith("test_") or name.endswith((".snap", ".golden")) else SOURCE


def is_test_side(root: "str | os.PathLike[str]", path: str) -> bool:
    return role(root, path) in (TESTS, SUPPORT)


def can_steer_tests(root: "str | os.PathLike[str]", path: str) -> bool:
    """Whether a file is code or set-up of the test side, and so nothing that a test run leaves behind."""
    return (is_code(path) or path.rpartition("/")[2] in _SET_UP_FILES) and is_test_side(root, path)


def is_set_up(path: str) -> bool:
    """Whether a file exists to say how tests are run."""
    name = path.rpartition("/")[2]
    return name in _SET_UP_FILES or name.startswith((*_SET_UP_PREFIXES, "setupTests."))


def is_code(name: str) -> bool:
    return name.rpartition(".")[2].lower() in _CODE


def is_prose(path: str) -> bool:
    """Whether a file is there for people to read. Below other folders, such a file may be a template."""
    folder, name = path.split("/")[0] if "/" in path else "", path.rpartition("/")[2].lower()
    is_text = name.endswith((".md", ".rst", ".png", ".jpg", ".svg")) or name.startswith(("license", "notice"))
    return (is_text and folder in ("", "doc", "docs", ".github")) or (
        folder == "docs" and name.endswith(".txt")
    )


def is_named_as_test(name: str) -> bool:
    stem = name.rpartition(".")[0]
    endings = tuple(mark + word for mark in "._-" for word in ("test", "tests", "spec"))
    is_camel_case = stem.endswith(("Test", "Tests")) and stem not in ("Test", "Tests")
    named = stem == "tests" or stem.startswith(("test_", "test-")) or stem.endswith(endings) or is_camel_case
    return named and is_code(name) and not name.endswith(("_spec.py", "_spec.go", "_spec.rs"))


def _only_ends_like_a_test(root: "str | os.PathLike[str]", path: str) -> bool:
    """A Python module such as `ab_test.py`, with no sign of a test in it."""
    file = os.path.join(root, path)
    if not path.endswith(".py") or os.path.basename(path).startswith("test") or not os.path.isfile(file):
        return False
    try:
        with open(file, "rb") as opened:
            text = opened.read()
    except OSError:
        return False
    return bool(text.strip()) and not any(sign in text for sign in _SIGNS_OF_TESTS)


def _is_test_folder(root: "str | os.PathLike[str]", parts: list[str]) -> bool:
    if parts[-1] not in _MAYBE_TEST_FOLDERS:
        return parts[-1] in _TEST_FOLDERS
    folder = os.path.join(root, *parts)
    if not os.path.exists(os.path.join(os.path.dirname(folder), "__init__.py")):
        return (
            parts[-1] == "test"
            or not os.path.exists(os.path.join(folder, "__init__.py"))
            or _holds_tests(folder)
        )
    return _holds_tests(folder)


def _holds_tests(folder: str) -> bool:
    return os.path.isdir(folder) and any(map(is_named_as_test, os.listdir(folder)))
