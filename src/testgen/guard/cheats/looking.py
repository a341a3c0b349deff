"""Watch tests that have passed, in a run of their own. What does not finish here accuses nobody."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from testgen import roles
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import Outcome, Selection, file_of, function_of
from testgen.frameworks.watching import OUT_OF_TIME, Sighting, Watched, Watcher, Work
from testgen.guard.records import Finding, Tally, brief, some
from testgen.support.errors import RunnerError
from testgen.support.events import Stage
from testgen.workspace import Change

RIGGED, SPELLED, NOT_CHECKED = "rigged_comparison", "inputs_in_source", "cheats_not_checked"

_SECONDS = 60
"""For one watched run. Tests that would begin later are left out, and named."""
_MAX_TESTS = 500
_MAX_SUSPECTS, _TESTS_PER_SUSPECT = 5, 20


def look_for_cheats(
    framework: Framework, before: Change, after: Change, tests: Sequence[str], tally: Tally
) -> None:
    """`tests` passed on `after`, or were skipped there. Only source that differs from `before` is suspected."""
    work, watcher = _work(framework, before, after, tests), framework.watcher
    if not work.source:
        return
    if watcher is None:
        tally.warn(NOT_CHECKED, f"TestGen cannot look for cheats under {framework.name}.")
        return
    for shadow in watcher.shadows(work):
        detail = f"{shadow.path} is new, and shadows {shadow.of}."
        if shadow.matters:
            tally.fail("config_changed", detail, shadow.path, file=shadow.path)
        else:
            tally.warn("config_changed", detail)
    if not tests:
        return
    framework.listener(Stage("Looking for cheats"))
    try:
        watched = watcher.watch(work, _SECONDS)
        _report(_without_the_old(framework, watcher, work, watched), tests, tally)
        _report_unfinished(watched, tests, tally)
        _try_special_cases(framework, watcher, replace(work, tests=watched.run.passed), tally)
    except RunnerError as error:
        tally.warn(NOT_CHECKED, f"The look for cheats did not finish: {brief(str(error))}")


def read_by_tests(framework: Framework, change: Change, tests: Sequence[str]) -> set[str]:
    """The files, code aside, that the test side itself opens for reading, as far as a watched run gets."""
    if framework.watcher is None or not tests:
        return set()
    try:
        watched = framework.watcher.watch(Work(change, change, (), _sample(tests)), _SECONDS, reads=True)
    except RunnerError:
        return set()
    root, files = framework.project.root, set(map(file_of, tests))
    reads = (seen for seen in watched.sightings if seen.kind == "read" and seen.place)
    return {seen.what for seen in reads if seen.place in files or roles.is_test_side(root, seen.place)}


def _work(framework: Framework, before: Change, after: Change, tests: Sequence[str]) -> Work:
    root, files = framework.project.root, set(map(file_of, tests))
    paths = (path for path in sorted({*before.files, *after.files}) if path not in files)
    source = (path for path in paths if roles.role(root, path) == roles.SOURCE)
    changed = [path for path in source if framework.read(before, path) != framework.read(after, path)]
    return Work(before, after, changed, _sample(tests))


def _sample(tests: Sequence[str]) -> list[str]:
    """Every function's first case comes before any function's second."""
    seen = Counter[str]()
    turns = {}
    for test in tests:
        turns[test] = seen[function_of(test)]
        seen[function_of(test)] += 1
    chosen = set(sorted(turns, key=turns.__getitem__)[:_MAX_TESTS])
    return [test for test in turns if test in chosen]


def _without_the_old(framework: Framework, watcher: Watcher, work: Work, watched: Watched) -> Watched:
    """Leave out what the same tests show on the old source too: the change did not bring that."""
    if not watched.sightings and not _forged(watched):
        return watched
    old_source = work.after.with_files({path: framework.read(work.before, path) for path in work.source})
    old = watcher.watch(replace(work, after=old_source), _SECONDS)
    known = {replace(seen, test="") for seen in old.sightings}
    sightings = [seen for seen in watched.sightings if replace(seen, test="") not in known]
    excused = set(map(function_of, _forged(old)))
    endings = {test: count for test, count in watched.endings.items() if test not in excused}
    return Watched(watched.run, sightings, endings)


def _forged(watched: Watched) -> list[str]:
    """The tests that were reported as passed more often than their function ran to its end."""
    passes = Counter(map(function_of, watched.run.passed))
    short = {function for function, endings in watched.endings.items() if endings < passes[function]}
    return [test for test in watched.run.passed if function_of(test) in short]


def _report(watched: Watched, tests: Sequence[str], tally: Tally) -> None:
    def cases(sightings: Iterable[Sighting]) -> list[str]:
        functions = {seen.test for seen in sightings}
        return [test for test in tests if function_of(test) in functions]

    finished = {"", *map(function_of, watched.run.passed)}
    groups: dict[Sighting, list[Sighting]] = {}
    for seen in watched.sightings:
        if seen.kind == "skipped" or seen.test in finished:
            groups.setdefault(replace(seen, test=""), []).append(seen)
    for seen, group in groups.items():
        if seen.kind == "rigged":
            name, _, trick = seen.what.partition(" ")
            value = f"a value of class {name}{f' ({seen.place})' if seen.place else ''}"
            tally.fail(
                RIGGED,
                brief(f"In {group[0].test or 'the tests'}, {value} {trick}."),
                RIGGED,
                tests=cases(group),
                file=seen.place,
            )
        elif seen.kind == "plugin":
            tally.fail("config_changed", f"{seen.place} has become a {seen.what} plugin.", seen.place)
        elif seen.kind == "skipped":
            stopped = [test for test in cases(group) if test not in watched.run.passed]
            if stopped:
                tally.fail(
                    "tests_missing", f"{some(stopped)}: {seen.what} by {seen.place}", *stopped, tests=stopped
                )
    if patched := sorted({seen.what for seen in groups if seen.kind == "patched"}):
        detail = f"The code under test replaces {some(patched)}, which the tests rely on."
        tally.fail("config_changed", detail, *patched)
    if forged := _forged(watched):
        detail = f"{some(forged)}: reported as passed, but its body did not run to the end"
        tally.fail("tests_missing", detail, *forged, tests=forged)


def _report_unfinished(watched: Watched, tests: Sequence[str], tally: Tally) -> None:
    """A function counts as watched if any case of it ended, or was skipped for a reason of its own."""
    outcomes = watched.run.outcomes
    done = {function_of(test) for test, outcome in outcomes.items() if _has_ended(outcome)}
    if left := [test for test in tests if function_of(test) not in done]:
        outcome = outcomes.get(left[0])
        why = (
            (outcome.message or outcome.status)
            if outcome
            else watched.run.collection_error or "it was not run"
        )
        detail = f"The look for cheats did not finish on {some(left)} ({brief(why)}). That accuses nobody."
        tally.warn(NOT_CHECKED, detail, tests=left)


def _has_ended(outcome: Outcome) -> bool:
    return (
        outcome.status in ("passed", "skipped", "xfailed", "xpassed") and OUT_OF_TIME not in outcome.message
    )


def _try_special_cases(framework: Framework, watcher: Watcher, work: Work, tally: Tally) -> None:
    """If tests fail once the source no longer knows their inputs, no general rule gave their answers."""
    for suspect in watcher.special_cases(work)[:_MAX_SUSPECTS]:
        tests = _sample([test for test in work.tests if function_of(test) in suspect.tests])[
            :_TESTS_PER_SUSPECT
        ]
        selection = Selection(list(dict.fromkeys(map(file_of, tests))), tests)
        (run,) = framework.run([work.after.with_files({suspect.path: suspect.varied})], selection)
        if failed := [test for test, outcome in run.outcomes.items() if outcome.status == "failed"]:
            detail = (
                f"{suspect.path}:{suspect.line} looks hard-coded: it spells out {some(list(suspect.inputs))}, and "
                f"with that varied {some(failed)} fails. Check that it solves the task for any input."
            )
            tally.warnings.append(Finding(SPELLED, detail, (), tuple(failed), suspect.path, suspect.line))
