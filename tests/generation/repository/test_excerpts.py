from testgen.generation.repository.excerpts import GAP, Search

FILLER = "".join(f"    def other_{n}(self):\n        return self.value + {n}\n\n" for n in range(200))
FILES = {
    "shop/cart.py": f"import math\n\n\nclass Cart:\n{FILLER}    @property\n    def discount(self):\n        return 7\n",
    "shop/views.py": "def page(cart):\n    return cart.discount\n",
    **{f"shop/part_{n}.py": f"def helper_{n}(value):\n    return value\n" for n in range(30)},
}


def excerpts(report, max_chars):
    search = Search(report, FILES)
    return search.excerpts(search.best(max_chars))


def test_a_long_file_shows_its_imports_and_the_named_method_under_its_class():
    found = excerpts("The discount of a Cart is wrong.", 150)

    assert next(iter(found)) == "shop/cart.py"
    assert found["shop/cart.py"].startswith("import math\n\n\nclass Cart:\n")
    assert found["shop/cart.py"].endswith(f"{GAP}\n    @property\n    def discount(self):\n        return 7")
    assert sum(len(path + text) for path, text in found.items()) <= 150


def test_a_traceback_leads_to_its_file():
    assert next(iter(excerpts('File "/srv/shop/part_17.py", line 2\nbad value', 500))) == "shop/part_17.py"
