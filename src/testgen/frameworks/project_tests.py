"""What a change does to the project's own tests. They run on the change, and on the base only where they fail."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import FAILURES, Outcome, Selection, file_of, function_of
from testgen.workspace import Change

PATIENCE = 6
"""A project's tests were not written to TestGen's time limit, so each gets this many times as long."""


@dataclass(frozen=True)
class ProjectRun:
    """The project's tests on one change."""

    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    broken: Mapping[str, str] = field(default_factory=dict)
    """Tests that pass on the base and do not on the change, each with what happened."""
    unguarded: Mapping[str, str] = field(default_factory=dict)
    """Tests, or whole files, that do not pass under TestGen on the base either: the likely cause and its remedy."""
    flaky: Sequence[str] = ()
    """Tests that passed only at a second try."""
    files: Sequence[str] = ()
    """The test files that were chosen."""
    files_in_all: int = 0


def run_project_tests(
    framework: Framework,
    base: Change,
    changes: Sequence[Change],
    *,
    everything: bool = False,
    also: Collection[str] = (),
    without: Collection[str] = (),
) -> list[ProjectRun]:
    """One run for each change. `base` and the changes are laid over the workspace, and share their test side.

    Every change meets the same files: those that bear on any of them, and `also`. `without` are files, or ids of
    test functions, that are not the project's, such as the suite's. With the base as the only change, the run
    says what cannot be guarded.
    """
    known = framework.test_files()
    bearing = known if everything else [path for c in changes for path in framework.bearing_on(base, c)]
    present = [path for path in dict.fromkeys([*bearing, *also]) if framework.read(base, path) is not None]
    files = [path for path in present if path not in without]
    if not files:
        return [ProjectRun(files_in_all=len(known)) for _ in changes]
    selection = Selection(files, seconds=PATIENCE * framework.test_timeout, exact=True)
    before, *runs = framework.run([base, *changes], selection)
    results = []
    for run in runs:
        outcomes = {test: o for test, o in run.outcomes.items() if function_of(test) not in without}
        lost = [test for test in before.passed if test not in run.passed and function_of(test) not in without]
        broken = {test: outcomes[test].message if test in outcomes else run.collection_error for test in lost}
        unguarded = {test: o.message for test, o in before.outcomes.items() if o.status in FAILURES}
        unguarded = {
            test: why for test, why in unguarded.items() if file_of(test) in files and test in outcomes
        }
        results.append(ProjectRun(outcomes, broken, unguarded, (), files, len(known)))
    return results
