import sys

import pytest

from testgen.cli.commands.bench import _print_speed
from testgen.experiments.bench.speed.mutation import MutatedFile, time_mutmut
from testgen.experiments.bench.speed.table import SpeedPlan, bench_speed, plan_speed
from testgen.experiments.bench.speed.timing import run_timed
from testgen.experiments.bench.speed.vetting import write_module, write_vetting_task
from testgen.support.config import Settings
from testgen.support.errors import BackendError, InputError
from testgen.support.events import ignore
from tests.support import require_program
from tests.support.cli import plain_pytest


def test_the_workload_has_distinct_witnesses_and_true_tests(tmp_path):
    write_vetting_task(tmp_path / "task", witnesses=20, tests=4)
    assert len({path.read_text() for path in tmp_path.rglob("solution.py")}) == 20
    write_module(tmp_path / "module", tests=40)
    assert "40 passed" in plain_pytest(cwd=tmp_path / "module").out


def test_a_command_that_fails_gets_no_time(tmp_path):
    with pytest.raises(BackendError, match="status 1, so it was not timed:\nbroken"):
        run_timed([sys.executable, "-c", "exit('broken')"], tmp_path, {})


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_memory_includes_child_processes(tmp_path):
    child = "import time; held = b'x' * 80_000_000; time.sleep(1)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert run_timed([sys.executable, "-c", parent], tmp_path, {}, memory=True).peak_mb > 80


def test_flags_are_checked_before_anything_is_timed(tmp_path):
    with pytest.raises(InputError, match="no such program"):
        plan_speed(None, str(tmp_path / "mutmut"), 1, Settings())
    with pytest.raises(InputError, match="--solution"):
        plan_speed(tmp_path, None, 1, Settings(solution="missing.py"))


@pytest.mark.slow
def test_whole_commands_are_timed_and_a_missing_mutmut_is_said(capsys):
    table = bench_speed(SpeedPlan(None, None, repeats=1, witnesses=2, tests=4), "auto", ignore)
    assert [(timing.witnesses, timing.tests) for timing in table.vet] == [(2, 4), (20, 4), (2, 40)]
    assert 0 < table.mutation[0].testgen.killed <= table.mutation[0].testgen.mutants
    _print_speed(table)
    assert "mutmut is skipped" in capsys.readouterr().out


@pytest.mark.slow
def test_real_mutmut_mutates_the_same_file_in_a_copy(tmp_path):
    mutmut = require_program("mutmut")
    write_module(tmp_path, tests=10)
    (tmp_path / "pyproject.toml").write_text("[tool.mutmut]\nsource_paths = ['elsewhere']\n")
    before = sorted(tmp_path.rglob("*"))
    timing = time_mutmut(MutatedFile("small", tmp_path, "solution.py", sys.executable), mutmut, repeats=1)
    assert 0 < timing.killed <= timing.mutants
    assert sorted(tmp_path.rglob("*")) == before
