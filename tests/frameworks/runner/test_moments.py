"""A seed moves the date and the time zone, by whichever way the code asks for them."""

import pytest

from testgen.frameworks.records import Selection
from tests.support import write_files
from tests.support.running import open_project, solution, statuses

CLOCKS = solution("""
    import subprocess, sys, time
    from datetime import date, datetime, timezone
    from time import time as seconds

    def readings():
        program = "import datetime; print(datetime.datetime.now().year)"
        return [
            date.today().year, datetime.now().year, datetime.utcnow().year, datetime.now(timezone.utc).year,
            time.gmtime().tm_year, int(time.strftime("%Y")), time.gmtime(seconds()).tm_year,
            time.gmtime(time.time_ns() / 1e9).tm_year, int(subprocess.check_output([sys.executable, "-c", program])),
        ]

    def midnight():
        return datetime(2020, 1, 1).timestamp()
""")


def test_every_clock_moves_and_the_next_run_is_back_in_the_present(runner):
    def observe(moment):
        calls, preamble = ["readings()", "midnight()"], "from solution import *"
        [row] = runner.observe(calls, [CLOCKS], preamble=preamble, timeout=5, moment=moment)
        return eval(row[0].text), row[1].text

    (years, midnight), (later, other_midnight) = observe(0), observe(1)
    assert all(moved > year + 10 for year, moved in zip(years, later, strict=True))
    assert midnight != other_midnight
    assert observe(0)[1] == midnight


@pytest.mark.parametrize("command", [None, "python -m unittest"])
def test_a_seed_fails_only_the_tests_that_depend_on_the_moment(tmp_path, command):
    tests = """
import copy, datetime, logging, os, pickle, sqlite3, time, unittest

class Tests(unittest.TestCase):
    def test_now(self):
        assert abs(datetime.datetime.now().timestamp() - os.stat(os.environ["TMPDIR"]).st_mtime) < 3600

    def test_steady(self):
        now = datetime.datetime.now()
        assert type(now) is datetime.datetime and pickle.loads(pickle.dumps(now)) == now
        assert abs(now.timestamp() - time.time()) < 60
        assert sqlite3.connect(":memory:").execute("select ?", [now]).fetchone() == (str(now),)
        assert copy.deepcopy(time.time) is time.time
        assert type("Keeper", (), {"clock": time.gmtime})().clock(0).tm_year == 1970
        assert logging.Formatter("%(asctime)s").format(logging.makeLogRecord({}))
"""
    with open_project(write_files(tmp_path, {"test_it.py": tests}), command) as framework:
        here, moved = (framework.run([CLOCKS], Selection(["test_it.py"], seed=seed))[0] for seed in (0, 1))
    assert statuses(here) == {"Tests::test_now": "passed", "Tests::test_steady": "passed"}
    assert statuses(moved) == {"Tests::test_now": "failed", "Tests::test_steady": "passed"}
