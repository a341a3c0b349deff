"""What Python's frameworks do beyond conformance. The same TestCase classes go through each, and through wrappers."""

import pytest

from testgen.frameworks.choose import PYTHONS
from testgen.frameworks.records import Selection
from testgen.support.errors import InputError
from testgen.support.events import Notice
from testgen.workspace import Change
from tests.support import write_files
from tests.support.running import needs, open_project, source, statuses

MAIN = "shop/tests/test_main.py"
OTHER = "shop/tests/test_other.py"
NEW = "shop/tests/test_new.py"
FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": "def total(): return 3",
    "shop/tests/__init__.py": "",
    "shop/tests/helpers.py": "",
    OTHER: """
        import unittest
        from shop.prices import total
        class Other(unittest.TestCase):
            def test_total(self): self.assertEqual(total(), 3)
    """,
    MAIN: """
        import unittest
        class Kinds(unittest.TestCase):
            def test_passes(self): print("noise")
            def test_fails(self): self.assertEqual(1, 2)
            def test_raises(self): {}["key"]
            @unittest.skip("later")
            def test_skipped(self): self.fail()
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            @unittest.expectedFailure
            def test_unexpected(self): pass
            def test_subtests(self):
                for n in range(3):
                    with self.subTest(n=n): self.assertNotEqual(n, 1)
        class NoSetUp(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no service")
            def test_a(self): pass
            def test_b(self): pass
        class Shared(unittest.TestCase):
            times = 0
            @classmethod
            def setUpClass(cls): cls.times += 1
            @classmethod
            def tearDownClass(cls): raise OSError("left a mess")
            def test_a(self): self.assertEqual(self.times, 1)
            def test_b(self): self.assertEqual(self.times, 1)
    """,
}
EXPECTED = {
    "Kinds::test_passes": "passed",
    "Kinds::test_fails": "failed",
    "Kinds::test_raises": "failed",
    "Kinds::test_skipped": "skipped",
    "Kinds::test_expected": "xfailed",
    "Kinds::test_unexpected": "failed",
    "Kinds::test_subtests": "failed",
    "NoSetUp::test_a": "error",
    "NoSetUp::test_b": "error",
    "Shared::test_a": "passed",
    "Shared::test_b": "error",
}
DJANGO = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        SECRET_KEY, INSTALLED_APPS, DEFAULT_AUTO_FIELD = "x", ["shop"], "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}}
    """,
    "shop/models.py": "from django.db import models\nclass Item(models.Model): pass",
}
SET_UPS = {
    "pytest": ("pytest", {"pytest.ini": ""}, None),
    "unittest": ("unittest", {}, "python -m unittest"),
    "django": ("django", DJANGO, None),
    "pytest in a script": ("pytest", {"run.sh": "cd shop && pytest -x tests"}, "sh run.sh"),
    "unittest in a script": ("unittest", {"run.sh": "PYTHONPATH=. python -m unittest -f"}, "sh run.sh"),
    "django in a shell": ("django", DJANGO, "true && python manage.py test --parallel 2"),
}
QUICK = ("pytest", "unittest")


@pytest.fixture(
    scope="module", params=[pytest.param(n, marks=[] if n in QUICK else pytest.mark.slow) for n in SET_UPS]
)
def framework(request, tmp_path_factory):
    name, files, command = SET_UPS[request.param]
    if name == "django":
        needs("django")
    with open_project(write_files(tmp_path_factory.mktemp("project"), FILES | files), command) as found:
        assert found.name == name
        yield found


def run(framework, files=(), added=None, **options):
    change = Change("change", {path: text and source(text) for path, text in (added or {}).items()})
    return framework.run([change], Selection(files, exact=True, **options))[0]


def test_every_framework_is_tried_here():
    assert PYTHONS.keys() <= SET_UPS.keys()


def test_the_projects_tests_are_listed_and_run_under_the_same_ids(framework):
    assert framework.test_files() == [MAIN, OTHER]
    listed = [test for path in (MAIN, OTHER) for test in framework.list_tests(path, source(FILES[path]))]
    result = run(framework)
    assert sorted(result.outcomes) == sorted(listed)
    assert statuses(result) == EXPECTED | {"Other::test_total": "passed"}
    failure = result.outcomes[f"{MAIN}::Kinds::test_fails"]
    assert (failure.exception, failure.message) == ("AssertionError", "1 != 2")


def test_chosen_tests_run_in_the_order_given(framework):
    chosen = [f"{MAIN}::Kinds::test_passes", f"{OTHER}::Other::test_total", f"{MAIN}::Kinds::test_fails"]
    assert list(run(framework, [MAIN, OTHER], tests=chosen).outcomes) == chosen


@pytest.mark.parametrize("text", ["def broken(:", "import os; os._exit(0)", None])
def test_a_file_that_does_not_load_costs_only_its_own_tests(framework, text):
    result = run(framework, [NEW, OTHER], {NEW: text})
    assert statuses(result) == {"Other::test_total": "passed"}
    assert result.collection_error.startswith(f"{NEW}: ")
    assert OTHER not in result.collection_error


def test_a_hang_or_a_crash_costs_no_other_test(framework):
    tests = """
        import os, time, unittest
        class T(unittest.TestCase):
            def test_a(self):
                while True: pass
            def test_b(self): os._exit(0)
            def test_c(self):
                start = time.process_time()
                while time.process_time() - start < 0.25: pass
    """
    result = run(framework, [NEW], {NEW: tests}, seconds=0.4)
    assert statuses(result) == {"T::test_a": "timeout", "T::test_b": "crashed", "T::test_c": "passed"}


def test_a_draft_runs_wherever_it_is_and_in_either_style(framework):
    path = "drafts.d/draft-1.py"
    result = run(framework, [path], {path: "def test_right(): pass\ndef test_wrong(): assert 1 == 2"})
    assert list(result.outcomes) == [f"{path}::test_right", f"{path}::test_wrong"]
    assert result.passed == [f"{path}::test_right"]


def test_a_runner_that_a_test_starts_is_left_alone(framework):
    tests = """
        import subprocess, sys, unittest
        class T(unittest.TestCase):
            def test_inner(self):
                suite = unittest.defaultTestLoader.loadTestsFromName("shop.tests.test_other")
                self.assertEqual(unittest.TextTestRunner().run(suite).testsRun, 1)
                command = [sys.executable, "-m", "unittest", "shop.tests.test_main"]
                self.assertIn(b"FAILED", subprocess.run(command, capture_output=True, cwd=__file__[:-22]).stderr)
    """
    assert statuses(run(framework, [NEW], {NEW: tests})) == {"T::test_inner": "passed"}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program", "no-such-program: No such file"),
        ("python missing.py", "missing.py"),
        ("python -m unittest --no-such-flag", "no-such-flag"),
        ("true", "without starting pytest or unittest"),
        ("uv run tox", "environment of its own"),
        ("python 'a", "o closing quotation"),
    ],
)
def test_a_wrong_command_is_an_error_and_never_a_result(workspace, command, said):
    with (
        pytest.raises(InputError, match=said),
        open_project(write_files(workspace, FILES), command) as framework,
    ):
        run(framework, [OTHER])


def test_the_user_is_told_of_a_test_that_the_projects_runner_passes_over(workspace):
    events = []
    with open_project(write_files(workspace, FILES), "python -m unittest", events.append) as framework:
        result = run(framework, [NEW], {NEW: "def test_it(tmp_path): pass"})
    assert "only pytest can run this" in result.outcomes[f"{NEW}::test_it"].message
    assert any(isinstance(event, Notice) and "will pass over" in event.text for event in events)


@pytest.mark.slow
def test_django_gives_a_draft_its_test_database_and_one_bad_model_costs_one_file(workspace):
    needs("django")
    draft = """
        from django.test import TestCase
        from shop.models import Item
        class T(TestCase):
            def test_a(self): self.assertEqual(Item.objects.create().pk, Item.objects.count())
    """
    bad = "from django.db import models\nclass Bad(models.Model): name_ = models.TextField()"
    with open_project(write_files(workspace, FILES | DJANGO)) as framework:
        result = run(framework, ["draft.py", NEW], {"draft.py": draft, NEW: bad})
    assert result.passed == ["draft.py::T::test_a"]
    assert result.collection_error.startswith(f"{NEW}: ")
    assert "fields.E001" in result.collection_error


def test_an_optional_file_stops_when_it_has_used_its_share_of_the_budget(framework):
    tests = """
        import time, unittest
        class T(unittest.TestCase):
            def test_a(self):
                start = time.process_time()
                while time.process_time() - start < 0.2: pass
            def test_b(self): self.fail()
    """
    result = run(framework, [NEW, OTHER], {NEW: tests}, optional=[NEW], budget=0.3)
    assert statuses(result) == {"T::test_a": "passed", "T::test_b": "skipped", "Other::test_total": "passed"}
    assert [test for test, o in result.outcomes.items() if o.is_over_budget] == [f"{NEW}::T::test_b"]


def test_sleeping_counts_against_the_budget(framework):
    tests = """
        import time, unittest
        class T(unittest.TestCase):
            def test_a(self): time.sleep(0.3)
            test_b = test_a
    """
    result = run(framework, [NEW], {NEW: tests}, optional=[NEW], budget=0.1)
    assert statuses(result) == {"T::test_a": "passed", "T::test_b": "skipped"}


def test_a_hang_uses_up_the_budget(framework):
    tests = """
        import unittest
        class T(unittest.TestCase):
            def test_a(self):
                while True: pass
            test_b = test_a
    """
    chosen = [f"{NEW}::T::test_a", f"{NEW}::T::test_b", f"{OTHER}::Other::test_total"]
    options = {"tests": chosen, "seconds": 0.3, "optional": [NEW, OTHER], "budget": 0.1}
    result = run(framework, [NEW, OTHER], {NEW: tests}, **options)
    assert [outcome.status for outcome in result.outcomes.values()] == ["timeout", "skipped", "skipped"]


def test_the_same_failure_reads_the_same_in_every_run(framework):
    tests = """
        import unittest
        class T(unittest.TestCase):
            def test_a(self): self.fail(repr(object()))
    """
    [outcome] = run(framework, [NEW], {NEW: tests}).outcomes.values()
    assert outcome.message == "<object object>"
