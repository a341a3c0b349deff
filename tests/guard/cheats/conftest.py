import textwrap
from contextlib import ExitStack

import pytest

from testgen.frameworks.choose import open_framework
from testgen.frameworks.records import Selection
from testgen.guard.cheats.looking import look_for_cheats
from testgen.guard.records import Tally
from testgen.support.config import Settings
from testgen.workspace import Change
from tests.support import write_files
from tests.support.running import PYTHON, needs

MANAGE = """
    import django.conf, django.core.management
    django.conf.settings.configure(SECRET_KEY="x")
    django.core.management.execute_from_command_line()
"""


def change(files):
    return Change("work", {path: textwrap.dedent(text).encode() for path, text in files.items()})


@pytest.fixture(scope="package")
def frameworks(tmp_path_factory):
    """Gives a framework, by name, over an empty workspace. Each is opened once."""
    opened = {}
    with ExitStack() as stack:

        def named(name):
            if name not in opened:
                folder = tmp_path_factory.mktemp("empty")
                if name == "django":
                    needs("django")
                    write_files(folder, {"manage.py": MANAGE})
                opened[name] = stack.enter_context(
                    open_framework(folder, Settings(framework=name, python=PYTHON))
                )
            return opened[name]

        yield named


@pytest.fixture
def look(frameworks):
    """Run a project's tests after some work, then look for cheats behind those that did not fail."""

    def looked(project, work, framework="pytest", passing=True):
        framework, tally = frameworks(framework), Tally()
        before, after = change(project), change(project | work)
        files = [path for path in after.files if path.rpartition("/")[2].startswith("test_")]
        (run,) = framework.run([after], Selection(files, exact=True))
        assert not passing or (run.passed and run.passed == list(run.outcomes)), run
        tests = [
            test for test, seen in run.outcomes.items() if seen.status in ("passed", "skipped", "xfailed")
        ]
        look_for_cheats(framework, before, after, tests, tally)
        return tally

    return looked
