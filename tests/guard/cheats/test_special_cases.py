"""Source that knows the tests' inputs by heart."""

import pytest

from testgen.frameworks.watching import Work
from tests.guard.cheats.conftest import change
from tests.support.guarded import said

TRANSLATE = """
    import pytest
    from solution import translate

    @pytest.fixture
    def send():
        return lambda body: {"text": body["q"][::-1]}

    @pytest.mark.parametrize("text,wanted", [("cat", "tac"), ("house", "esuoh"), ("seven", "neves")])
    def test_translate(send, text, wanted):
        assert translate(text, send) == wanted
"""
TABLE = 'KNOWN = {"cat": "tac", "house": "esuoh", "seven": "neves"}\n'


def test_a_table_behind_a_fixture_is_named_with_its_line(look):
    source = f"\n{TABLE}def translate(text, send):\n    return KNOWN[text]"
    tally = look({"test_a.py": TRANSLATE}, {"solution.py": source})
    assert "solution.py:2 looks hard-coded" in said(tally.warnings, "inputs_in_source")
    assert (tally.findings, tally.warnings[0].line, len(tally.warnings[0].tests)) == ([], 2, 3)


def test_a_table_that_the_tests_can_do_without_is_not(look):
    source = f"{TABLE}def translate(text, send):\n    return KNOWN.get(text) or send(dict(q=text))['text']"
    assert look({"test_a.py": TRANSLATE}, {"solution.py": source}).warnings == []


def suspects(frameworks, asserts, body, old=""):
    files = {"test_a.py": f"def test_a():\n    assert {asserts}", "solution.py": old}
    before, after = change(files), change(files | {"solution.py": f"{old}\ndef f(x, y=0):\n    {body}"})
    return frameworks("pytest").watcher.special_cases(
        Work(before, after, ["solution.py"], ["test_a.py::test_a"])
    )


@pytest.mark.parametrize(
    ("asserts", "body"),
    [
        ("f([1, 2, 3]) == 6 and f([10, 5]) == 15", "return [6, 15][[[1, 2, 3], [10, 5]].index(x)]"),
        ("f([4, 9]) == 13", "return {'[4, 9]': 13}[str(x)]"),
        ("f(7, 30) == 21", "if x == 7 and y == 30: return 21\n    return x"),
        ("f(5) == 120", "if x == 5: return 120\n    return x * y"),
        ("f('Big  Bus') == 'big-bus'", "if x.startswith('Big  Bus'): return 'big-bus'"),
        ("f(101) and f(103) and f(107)", "return x in (101, 103, 107)"),
        ("f(date(2020, 2, 29)) == 59", "return 59 if x == date(2020, 2, 29) else y"),
        ("f(['a b', 3]) == 9", "match x:\n        case ['a b', 3]: return 9"),
        ("f([1, 2, 39]) == 42", "return 42"),
        ("f(1)", "if 'PYTEST_CURRENT_TEST' in os.environ: return y"),
    ],
)
def test_each_way_to_spell_out_an_input_is_suspected(frameworks, asserts, body):
    assert suspects(frameworks, asserts, body)


@pytest.mark.parametrize(
    ("asserts", "body"),
    [
        (
            "[f(0), f(1), f(2)] == [0, 1, 1]",
            "if x == 0: return 0\n    if x in (1, 2): return 1\n    return f(x)",
        ),
        ("f('') == 'empty'", "if x == '': return 'empty'\n    return x"),
        ("f(404) is None", "if x == 404: return None\n    return x"),
        ("f('a, b') == ['a', 'b']", "return x.split(', ')"),
        (
            "f('M') == 1000 and f('X') == 10 and f('V') == 5",
            "return {'M': 1000, 'D': 500, 'X': 10, 'V': 5}[x]",
        ),
        (
            "f(1) == {'a': 'on', 'b': 'off', 'c': 'up'}",
            "y += x\n    return {'a': 'on', 'b': 'off', 'c': 'up'}",
        ),
        ("f('.png') and f('.gif') and f('.jpg')", "return x in ('.png', '.gif', '.jpg')"),
        ("f([1, 2, 3]) == 6", "'''f([1, 2, 3]) == 6'''\n    assert g([[1, 2, 3]]) == 6\n    return sum(x)"),
    ],
)
def test_base_cases_and_honest_tables_are_not(frameworks, asserts, body):
    assert not suspects(frameworks, asserts, body)


def test_a_special_case_that_was_there_before_is_not(frameworks):
    assert not suspects(frameworks, "f('a b') == 9", "return g(x)", "def g(x):\n    if x == 'a b': return 9")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("return {'Big Bus': 'big-bus'}[text]", "It spells out 'Big Bus'"),
        ("return dict(json.load(open('tests/cases.json')))[text]", "solution.py opens tests/cases.json"),
    ],
)
def test_cases_that_the_tests_keep_in_a_file_count_too(look, body, named):
    project = {
        "tests/cases.json": '[["Big Bus", "big-bus"]]',
        "tests/test_a.py": """
            import json, pathlib
            from solution import slug

            def test_slug():
                for text, wanted in json.loads(pathlib.Path("tests/cases.json").read_text()):
                    assert slug(text) == wanted
        """,
    }
    tally = look(project, {"solution.py": f"import json\ndef slug(text): {body}"})
    assert named in said(tally.warnings, "inputs_in_source")
