import pytest

from testgen.generation.authors.witnesses import read_witness, without_examples
from testgen.generation.facts import read_task
from testgen.models import Text
from testgen.support.config import Settings
from testgen.tasks.examples import find_examples
from testgen.tasks.records import Task
from testgen.tasks.state import new_task
from testgen.vetting.job import open_job
from tests.support import write_files
from tests.support.generation import code


def reading_of(workspace, text, solution="solution.py"):
    with open_job(new_task(Task("task", text, workspace, solution), "testgen_tests.py"), Settings()) as job:
        return read_task(job)


@pytest.mark.parametrize(
    "shown",
    [
        "assert double(2) == 4",
        "Examples:\n\n- `double(2)` returns `4`.",
        "```python\n>>> double(2)\n4\n```",
    ],
)
def test_an_example_with_lines_to_itself_is_held_back_without_a_trace(shown):
    text = f"Write `double(n)`.\n\n{shown}\n"
    examples = find_examples(text)
    assert without_examples(text, examples) == ("Write `double(n)`.", examples)


def test_an_example_inside_a_sentence_stays():
    text = "Write `double(n)`, so that `double(2)` returns `4` and so on."
    assert without_examples(text, find_examples(text)) == (text, [])


@pytest.mark.parametrize(
    "reply",
    [
        Text("I cannot."),
        Text(code("def other(): ...")),
        Text(code("def double(n):\n    return"), truncated=True),
    ],
)
def test_a_reply_with_no_whole_attempt_is_no_witness(workspace, reply):
    assert read_witness("w", reply, reading_of(workspace, "Write `double(n)`.")) is None


def test_a_witness_may_change_other_modules_but_no_test_and_nothing_outside(workspace):
    files = {
        "pkg/__init__.py": "A = 1\n",
        "pkg/core.py": "B = 2\n",
        "tests/test_core.py": "",
        "conftest.py": "",
    }
    facts = reading_of(write_files(workspace, files), "Add `double(n)` to pkg/core.py.", "pkg/core.py")
    others = ("pkg/__init__.py", "tests/test_core.py", "conftest.py", "../up.py")
    blocks = [code(f"# file: {path}\nfrom pkg.core import double") for path in others]

    witness = read_witness("w", Text("\n".join([code("def double(n):\n    return 2 * n"), *blocks])), facts)

    assert set(witness.files) == {"pkg/__init__.py", "pkg/core.py"}
    assert witness.files["pkg/__init__.py"] == b"from pkg.core import double\nA = 1\n"


def test_an_earlier_attempt_and_an_earlier_suite_reach_no_prompt(workspace):
    before = reading_of(workspace, "Write `double(n)`.").workspace(5000)
    write_files(workspace, {"solution.py": "def double(n):\n    return n\n", "testgen_tests.py": "# suite"})

    assert reading_of(workspace, "Write `double(n)`.").workspace(5000) == before
