"""All the speed figures, from one run on one machine."""

import os
import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from testgen.experiments.bench.speed.mutation import MutatedFile, MutationTiming, time_mutate, time_mutmut
from testgen.experiments.bench.speed.vetting import VetTiming, time_pytest, time_vet, write_module
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.support.events import Listener, Stage
from testgen.support.scratch import Scratch
from testgen.tasks.layout import inside
from testgen.workspace.interpreter import find_python

GROWTH = 10


@dataclass(frozen=True)
class SpeedPlan:
    project: MutatedFile | None
    mutmut: str | None
    repeats: int
    witnesses: int = 50
    tests: int = 40


@dataclass(frozen=True)
class MutationRace:
    subject: str
    testgen: MutationTiming
    mutmut: MutationTiming | None


@dataclass(frozen=True)
class SpeedTable:
    machine: str
    cores: int
    load: float
    """The machine's load average at the start. Other work makes every figure worse."""
    repeats: int
    vet: list[VetTiming]
    """The base size, then more witnesses, then more tests."""
    pytest_in_turn: float
    pytest_on_all_cores: float
    mutation: list[MutationRace]


def plan_speed(project: Path | None, mutmut: str | None, repeats: int, settings: Settings) -> SpeedPlan:
    """Check the flags before minutes are spent."""
    found = shutil.which(mutmut or "mutmut")
    if mutmut and not found:
        raise InputError(f"--mutmut {mutmut}: no such program. Give the path of mutmut's script.")
    mutated = _mutated(project, settings) if project else None
    return SpeedPlan(mutated, found and str(Path(found).absolute()), repeats)


def bench_speed(plan: SpeedPlan, sandbox: str, listener: Listener) -> SpeedTable:
    cores, load = os.cpu_count() or 1, os.getloadavg()[0]
    with Scratch() as scratch:
        write_module(scratch, plan.tests)
        small = MutatedFile("a small module", scratch, "solution.py", Path(sys.executable))
        # The user's project comes first, as the part most likely to fail.
        races = [_race(mutated, plan, sandbox, listener) for mutated in (plan.project, small) if mutated]
    vet = []
    witnesses, tests = plan.witnesses, plan.tests
    for size in ((witnesses, tests), (GROWTH * witnesses, tests), (witnesses, GROWTH * tests)):
        listener(Stage("Timing vet on {} witnesses and {} tests".format(*size)))
        vet.append(time_vet(*size, sandbox, plan.repeats))
    listener(Stage("Timing one pytest process per witness"))
    in_turn, together = (time_pytest(witnesses, tests, at_once) for at_once in (1, cores))
    machine = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return SpeedTable(machine, cores, load, plan.repeats, vet, in_turn, together, races[::-1])


def _race(mutated: MutatedFile, plan: SpeedPlan, sandbox: str, listener: Listener) -> MutationRace:
    listener(Stage(f"Timing mutation of {mutated.name}"))
    ours = time_mutate(mutated, sandbox, plan.repeats)
    return MutationRace(
        mutated.name, ours, time_mutmut(mutated, plan.mutmut, plan.repeats) if plan.mutmut else None
    )


def _mutated(project: Path, settings: Settings) -> MutatedFile:
    if not project.is_dir():
        raise InputError(f"--project {project}: no such folder. Name a project that has its own tests.")
    folder = project.resolve()
    solution = settings.solution and inside(folder, settings.solution)
    if not solution or not (folder / solution).is_file():
        raise InputError(
            f"--project {project}: say which of its files to mutate, with --solution PATH_IN_IT."
        )
    python = find_python(Path.cwd(), settings.python) if settings.python else find_python(folder)
    return MutatedFile(f"{folder.name}/{solution}", folder, solution, python)
