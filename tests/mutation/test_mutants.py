import ast
import codecs
import inspect
import subprocess
import textwrap

import pytest

from testgen.frameworks.python.mutants.make import make_mutants
from testgen.frameworks.python.runner.variants import swap_of
from testgen.support.errors import InputError
from tests.support import require_program


def mutated(text):
    return [mutant.content().decode() for mutant in make_mutants(text.encode(), "m.py")]


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        ("a  <  b", ["a  <=  b", "a  >=  b"]),
        ("(a  # not + this\n + b)", ["(a  # not + this\n - b)"]),
        ("é is  not b", ["é is b"]),
        ("a and not b", ["a or not b", "a and b"]),
        ("x = 0x10", ["x = 15", "x = 17"]),
        ("x = True", ["x = False"]),
        ("x = rb'a'", ["x = rb'XXa'"]),
        ("x = f'{a + 1}'", ["x = f'XX{a + 1}'"]),
        ("x = a[i:j]", ["x = a[i + 1:j]", "x = a[i:j - 1]"]),
        ("x = range(n)", ["x = range(n - 1)"]),
        ("x = min(a, key=k)", ["x = max(a, key=k)", "x = min(a)"]),
        ("x = c * abs(a or b)", ["x = c / abs(a or b)", "x = c * (a or b)", "x = c * abs(a and b)"]),
        ("x = a.strip()", ["x = a"]),
        ("if a: f()", ["if not a: f()", "if a: pass"]),
        ("def f(): return a", ["def f(): return None"]),
        ("raise ValueError('at most ' + str(1))", ["pass"]),
    ],
)
def test_each_mistake_is_made_and_nothing_else_moves(original, expected):
    assert mutated(original) == expected


def test_what_has_no_behaviour_is_left_alone():
    text = """
        "Docstring."
        __all__ = ["f"]
        T = TypeVar("T")
        if TYPE_CHECKING:
            import x
        def f(a: Literal[1]) -> "int | None":
            '''Docstring.'''
            logger.info("called %s", 1)
            assert a, "message"
        if __name__ == "__main__":
            pass
    """
    assert mutated(textwrap.dedent(text)) == []


def test_every_mutant_of_real_code_parses_and_differs():
    content = inspect.getsource(textwrap).encode()
    mutants = make_mutants(content, "textwrap.py")
    assert len({content, *(mutant.content() for mutant in mutants)}) > 200
    for mutant in mutants:
        assert mutant.content() != content
        ast.parse(swap_of(mutant)["source"] if mutant.part else mutant.content())


def test_diffs_apply(tmp_path):
    text = "".join(f"# {n}\n" for n in range(9)) + "def f(a):\n    g(a,\n      a)\n    return a\n"
    git = require_program("git")
    for mutant in make_mutants(text.encode(), "m.py"):
        (tmp_path / "m.py").write_text(text)
        subprocess.run([git, "apply"], input=mutant.diff.encode(), cwd=tmp_path, check=True)
        assert (tmp_path / "m.py").read_bytes() == mutant.content() != text.encode()


@pytest.mark.parametrize(
    "saved",
    [codecs.BOM_UTF8 + "#\r\nx = ('é', 1)\r\n".encode(), "# coding: latin-1\nx = ('é', 1)".encode("latin-1")],
)
def test_the_way_a_file_was_saved_makes_no_difference(saved):
    values = [ast.literal_eval(ast.parse(m.content()).body[0].value) for m in make_mutants(saved, "m.py")]
    assert values == [("XXé", 1), ("é", 0), ("é", 2)]


def test_lines_narrow_the_mutants():
    (mutant,) = make_mutants(b"a = b + c\nd = e + f\n", "m.py", lines={2})
    assert (mutant.line, mutant.description) == (2, "replace `+` with `-`")


@pytest.mark.parametrize("content", [b"def f(:", b"\0\xff\xfe", b"x = " + b"-" * 100_000 + b"1"], ids=len)
def test_a_file_that_is_not_python_is_named(content):
    with pytest.raises(InputError, match=r"m\.py: cannot be read as Python"):
        make_mutants(content, "m.py")
