"""Which test files a change meets. Nothing is run."""

import pytest

from testgen.frameworks.choose import open_framework
from testgen.support.config import Settings
from testgen.workspace import Change

BULK = "# " + "x" * 30_000 + "\n"
SHOP = {
    "src/shop/__init__.py": "from .money import total\n",
    "src/shop/money.py": "def _round_cents(n):\n    return n\n\ndef total(n):\n    return _round_cents(n)\n",
    "src/shop/mail.py": "TEMPLATE = 'receipt.txt'\n",
    "src/shop/receipt.txt": "Thanks\n",
    "src/shop/tax.py": "RATE = 1\n",
    "src/web/views.py": "from shop import (\n    tax,\n)\n",
    "tests/test_basket.py": "from shop import total\ndef test_a(): total(1)\n",
    "tests/test_letters.py": "import shop.mail\n",
    "tests/test_pages.py": "from web.views import *\n",
}


def chosen(root, files, change):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    after = Change("after", {path: text and text.encode() for path, text in change.items()})
    with open_framework(root, Settings()) as framework:
        return framework.bearing_on(Change("before"), after)


@pytest.mark.parametrize(
    ("change", "first"),
    [
        ({"src/shop/money.py": SHOP["src/shop/money.py"].replace("return n", "return -n")}, "basket"),
        ({"src/shop/money.py": "def ("}, "basket"),
        ({"src/shop/money.py": None}, "basket"),
        ({"src/shop/receipt.txt": "Bye\n"}, "letters"),
        ({"src/shop/tax.py": "RATE = 2\n"}, "pages"),
    ],
    ids=["inner function", "syntax error", "deletion", "data file", "indirect import"],
)
def test_a_large_project_runs_what_the_change_reaches(tmp_path, change, first):
    others = {f"tests/test_other_{n}.py": f"import json\n{BULK}" for n in range(30)}

    files = chosen(tmp_path, SHOP | others, change)

    assert files[0] == f"tests/test_{first}.py"
    assert not set(files) & set(others)


def test_a_small_project_runs_everything_with_the_likeliest_first(tmp_path):
    files = chosen(tmp_path, SHOP, {"src/shop/tax.py": "RATE = 2\n"})

    assert files == ["tests/test_pages.py", "tests/test_basket.py", "tests/test_letters.py"]


def test_a_change_that_every_test_imports_keeps_to_the_budget(tmp_path):
    others = {f"tests/test_other_{n}.py": f"from shop import tax\n{BULK}" for n in range(60)}
    others["tests/test_other_40.py"] += "tax.RATE\n"

    files = chosen(tmp_path, SHOP | others, {"src/shop/tax.py": "RATE = 2\n"})

    assert files[0] == "tests/test_other_40.py"
    assert 3 < len(files) < 30
