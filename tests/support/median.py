"""One small task with good and bad solutions, for tests of vetting and of the commands."""

from textwrap import dedent

import testgen
from tests.support import write_files
from tests.support.cli import plain_pytest

TASK = """\
# Median

Write `median(values)`, which returns the median of a list of numbers.
For an even count it is the mean of the two middle values.

    >>> median([3, 1, 2])
    2
    >>> median([9, 4, 7, 5, 8])
    7
"""


def median(even="(s[n // 2 - 1] + s[n // 2]) / 2", empty="raise ValueError('empty')", first="pass"):
    return dedent(f"""\
        def median(values):
            {first}
            s, n = sorted(values), len(values)
            if not n:
                {empty}
            return s[n // 2] if n % 2 else {even}
        """)


GOOD = median()
UPPER = median(even="s[n // 2]")
LOWER = median(even="s[n // 2 - 1]")
UNSORTED = "def median(values):\n    return values[len(values) // 2]\n"
HEADER = "import pytest\nfrom solution import median\n\n"


def lay_out(folder, draft="", witnesses=(), task=TASK, header=HEADER):
    write_files(folder, {"task.md": task, "draft.py": header + dedent(draft) if draft else ""})
    (folder / "witnesses").mkdir(exist_ok=True)
    write_files(folder / "witnesses", {f"w{n}.py": source for n, source in enumerate(witnesses)})


def vet(folder, draft="", witnesses=(), task=TASK, header=HEADER, **options):
    lay_out(folder, draft, witnesses, task, header)
    return testgen.vet(
        folder / "task.md", folder / "draft.py", witnesses=folder / "witnesses", workspace=folder, **options
    )


def evidence(report):
    return {test.id.partition("::")[2]: test.evidence for test in report.tests if test.id.startswith("draft")}


def named(report, name):
    return next(test for test in report.tests if test.id.endswith(f"::{name}"))


def accepts(folder, source, report):
    """Whether plain pytest passes the written suite with this solution."""
    write_files(folder, {report.solution: source})
    result = plain_pytest(report.suite, cwd=folder)
    assert result.code in (0, 1), result.out
    return result.code == 0
