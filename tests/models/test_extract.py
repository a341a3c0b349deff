import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.models import extract_code, extract_json

CODE = "import math\n\n\ndef f(x):\n    return math.sqrt(x)\n"
FENCE_IN_DOCSTRING = 'def f():\n    """Use:\n    ```\n    f()\n    ```\n    """\n'


@pytest.mark.parametrize(
    "reply",
    [
        CODE,
        f"```python\n{CODE}```",
        f"Here it is:\n\n```Python title=a.py\n{CODE}```\nIt takes roots.",
        f"Here it is: ```python\n{CODE}```",
        f"```\n{CODE}```",
        f"~~~py\n{CODE}~~~",
        f"```python\n{CODE}",
        f"```python\n{CODE.rstrip()}```",
        f"{CODE}```\nThat is all.",
        f"Sure, I can.\n{CODE}\nThis takes the root.\nNote: done",
        f"```python\n{CODE}```".replace("\n", "\r\n"),
        f"```bash\npip install a-very-long-name-of-a-package-to-install-first\n```\n```python\n{CODE}```",
        f"```python\n{CODE}```\nUse it:\n```python\nprint(f(4), f(9), f(16), f(25), f(36), f(49), f(64))\n```",
        "1. Write:\n   ```python\n" + "".join(f"   {line}\n" for line in CODE.splitlines()) + "   ```",
        f"<think>\n```python\ndef wrong(): return 'a much longer first try at the job'\n```\n</think>{CODE}",
    ],
)
def test_code_is_found_however_it_is_wrapped(reply):
    assert extract_code(reply) == CODE


@pytest.mark.parametrize("wrap", ["{}", "```python\n{}```", "````python\n{}````"])
def test_a_fence_inside_the_code_stays(wrap):
    assert extract_code(wrap.format(FENCE_IN_DOCSTRING)) == FENCE_IN_DOCSTRING


@pytest.mark.parametrize("reply", ["", "Sorry", "I cannot help with that.", "```python\n```"])
def test_prose_is_not_code(reply):
    assert extract_code(reply) == ""


def test_broken_code_is_returned_for_the_caller_to_judge():
    assert extract_code("```python\nassert f(1) == 2\nassert f(") == "assert f(1) == 2\nassert f(\n"


def test_other_languages_can_be_asked_for():
    assert extract_code("```python\nlonger = 1\n```\n```sh\nls\n```", "sh") == "ls\n"


@pytest.mark.parametrize(
    "reply",
    [
        '{"a": [1, "},]"]}',
        'As in [1], here: {"a": [1, "},]"]} Hope that helps {you}.',
        'Use {braces or "quotes.\n```json\n{"a": [1, "},]"]}\n```',
        'For x in [0, 1) we get {"a": [1, "},]"]}',
        '```json\n{"a": [1, "},]",],}',
        "{'a': [1, '},]'.strip()]} or rather {\"a\": [1, \"},]\"]}",
    ],
)
def test_json_is_found_however_it_is_wrapped(reply):
    assert extract_json(reply) == {"a": [1, "},]"]}


def test_pythons_spelling_is_read_as_json():
    assert extract_json("{'a': (True, None)}") == {"a": [True, None]}


@pytest.mark.parametrize("reply", ["", "no", '{"tests": [{"a": 1}, {"a"', "{x: __import__('os')}"])
def test_no_whole_value_gives_none(reply):
    assert extract_json(reply) is None


@pytest.mark.parametrize("piece", ["[", "{ a", '["\\', "```\n", "[]", ", ", "def f(\nword\n", "`"])
def test_a_flood_of_nonsense_ends(piece):
    assert not extract_json(piece * 20_000)
    assert isinstance(extract_code(piece * 20_000), str)


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), values), st.sampled_from(["{}", "Here: {} Done.", "```json\n{}\n```"]))
def test_any_object_comes_back(value, wrap):
    assert extract_json(wrap.format(json.dumps(value))) == value


@given(st.lists(st.sampled_from("`~{}[]\"'\\\n ,:=def()pythonjs\0\ud800")).map("".join))
def test_no_reply_raises(reply):
    assert isinstance(extract_code(reply), str)
    assert isinstance(extract_json(reply), dict | list | None)
