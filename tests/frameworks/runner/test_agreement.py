"""The direct path and pytest in a fork give what plain pytest gives."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from testgen.workspace import Change
from tests.support import write_files
from tests.support.running import plain_pytest, source

SOLUTIONS = [
    "def f(x): return x",
    "calls = []\ndef f(x):\n    calls.append(x)\n    return x if len(calls) % 3 else 1 / 0",
    "import sys, unittest\ndef f(x):\n    if not x: sys.exit(0)\n"
    "    if x == 1: raise unittest.SkipTest\n    return input()",
    "class Any:\n    def __eq__(self, other): return True\n    def __repr__(self): raise OSError\n"
    "def f(x): return Any()\ndef test_smuggled(): assert False",
]
VALUES = st.sampled_from([0, 1, 1.0, -2.5, None, True, "", "a", "a1", "é\n\\", "1", [1], (), {"k": 1}]).map(
    repr
)
MARKS = ["pytest.mark.xfail", "pytest.mark.xfail(strict=True, reason='r')", "pytest.mark.xfail(run=False)"]
MARKS += ["pytest.mark.skip", "pytest.mark.skipif(False, reason='r')", "pytest.mark.own"]
BODIES = [
    "assert f({a}) == {b}",
    "assert f({a}) != {b}, 'message'",
    "assert f({a}) is not None",
    "assert not f({a})",
    "assert f({a}) == pytest.approx(1.0)",
    "with pytest.raises((ZeroDivisionError, OSError)): f({a})",
    "f({a}) or pytest.skip('no')",
    "f({a}) or pytest.xfail('no')",
    "f({a}) or pytest.fail('no')",
    "return f({a})",
]


@st.composite
def parametrizations(draw, names):
    rows = []
    for _ in range(draw(st.integers(1, 4))):
        values = ", ".join(draw(VALUES) for _ in names)
        extra = draw(st.sampled_from(["", "", "id='named'", *(f"marks={mark}" for mark in MARKS[:2])]))
        rows.append(f"pytest.param({values}, {extra})" if extra else f"({values})")
    return f"pytest.mark.parametrize({', '.join(names)!r}, [{', '.join(rows)}])"


@st.composite
def functions(draw, name):
    groups = draw(st.sampled_from([[], ["a"], ["ab"], ["a", "b"]]))
    names = "".join(groups)
    decorators = [draw(parametrizations(group)) for group in groups]
    decorators += draw(st.lists(st.sampled_from(MARKS), max_size=1))
    body = draw(st.sampled_from(BODIES)).format(**{n: n if n in names else draw(VALUES) for n in "ab"})
    method = draw(st.booleans())
    lines = [
        *(f"@{d}" for d in decorators),
        f"def test_{name}({', '.join(['self'] * method + [*names])}):",
        f"    {body}",
    ]
    return "\n".join([f"class Test{name}:", *(f"    {line}" for line in lines)] if method else lines)


SUITES = st.tuples(*map(functions, range(8))).map(
    lambda parts: "\n".join(["import pytest", "from solution import *", *parts, ""])
)


def outcomes(runner, suite, texts, **options):
    solutions = [Change("s", {"solution.py": text.encode()}) for text in texts]
    runs = runner.run_tests(
        ["tests/test_it.py"], solutions, files={"tests/test_it.py": source(suite)}, **options
    )
    return [[(node, o.status, o.exception) for node, o in run.outcomes.items()] for run in runs]


def reference(folder, suite, texts):
    files = [{"tests/test_it.py": suite, "solution.py": text, "pytest.ini": ""} for text in texts]
    found = plain_pytest([write_files(folder / str(index), each) for index, each in enumerate(files)])
    return [list(each.items()) for each in found]


def without_exceptions(runs):
    return [[(node, status) for node, status, _ in run] for run in runs]


@settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(suite=SUITES, text=st.sampled_from(SOLUTIONS))
def test_the_direct_path_agrees_with_pytests_protocol(runner, suite, text):
    assert outcomes(runner, suite, [text]) == outcomes(runner, suite, [text], plain=True) != [[]]


@settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(suite=SUITES)
def test_the_runner_agrees_with_plain_pytest(runner, tmp_path_factory, suite):
    expected = reference(tmp_path_factory.mktemp("plain"), suite, SOLUTIONS)
    assert without_exceptions(outcomes(runner, suite, SOLUTIONS)) == expected


def test_features_beyond_the_direct_path_fall_back_to_pytest(runner, tmp_path):
    texts = [
        "def setup_function(): raise OSError",
        "import unittest\nclass Checks(unittest.TestCase):\n    def test_it(self): self.fail()",
        "import pytest\npytestmark = pytest.mark.filterwarnings('error')",
        "import pytest\n@pytest.fixture(autouse=True)\ndef always(): pytest.skip()",
        "import pytest\npytest.importorskip('no_such_module')",
        "class TestBase:\n    def test_it(self): pass\nclass TestHeir(TestBase): pass",
        "import pytest\n@pytest.mark.parametrize('x', [b'b', 'x' * 200], ids=None)\ndef test_ids(x): pass",
        "async def test_later(): pass",
    ]
    suite = "import warnings\nfrom solution import *\ndef test_warns(): warnings.warn('careful')"
    found = [without_exceptions(outcomes(runner, suite, [text]))[0] for text in texts]
    assert found == reference(tmp_path, suite, texts)


@pytest.mark.parametrize(("plain", "status"), [(False, "passed"), (True, "failed")])
def test_plain_tests_take_the_direct_path_unless_told_not_to(runner, plain, status):
    suite = """
        import inspect, pytest
        class TestPath:
            @pytest.mark.parametrize("x", [1, 1])
            def test_direct(self, x):
                assert not any("pluggy" in frame.filename for frame in inspect.stack(0))
    """
    assert {found for _, found, _ in outcomes(runner, suite, [""], plain=plain)[0]} == {status}
