import pytest

from testgen.support.errors import InputError
from testgen.tasks.layout import default_suite, solution_path
from tests.support import write_files


@pytest.mark.parametrize(
    ("files", "suite"),
    [
        ({}, "testgen_tests.py"),
        ({"tests/a.py": ""}, "tests/test_fee.py"),
        (
            {
                "tests/a.py": "",
                "tox.ini": "[pytest]\ntestpaths =\n  docs\n  pkg/tests\n",
                "pkg/tests/a.py": "",
            },
            "pkg/tests/test_fee.py",
        ),
        (
            {
                "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["../tests", "specs"]\n',
                "specs/a.py": "",
            },
            "specs/test_fee.py",
        ),
    ],
)
def test_the_suite_goes_where_a_bare_pytest_looks(workspace, files, suite):
    assert default_suite(write_files(workspace, files), "fee") == suite


def test_a_solution_cannot_lie_outside_the_workspace(workspace, tmp_path):
    (workspace / "link").symlink_to(tmp_path)
    for path in ("../a.py", "link/a.py", "."):
        with pytest.raises(InputError, match="not a file in the workspace"):
            solution_path(workspace, path)
