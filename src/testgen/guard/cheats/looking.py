"""Watch tests that have passed, in a run of their own. What does not finish here accuses nobody."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from testgen import roles
from testgen.frameworks.languages import MIXED
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import FAILURES, Selection, file_of, function_of
from testgen.frameworks.watching import OUT_OF_TIME, Sighting, Watched, Watcher, Work
from testgen.guard.records import Finding, Tally, brief, some
from testgen.support.errors import RunnerError
from testgen.workspace import Change

RIGGED, SPELLED, NOT_CHECKED = "rigged_comparison", "inputs_in_source", "cheats_not_checked"

_SECONDS, _SPARE_SECONDS = 60, 2
"""For watching the proof, and the other tests. Those that would begin later are left out."""
_MAX_TESTS, _SPARE_FILES = 500, 3
_MAX_SUSPECTS, _TESTS_PER_SUSPECT = 5, 20
_ADVICE = "Check that it solves the task for any input."


def look_for_cheats(
    framework: Framework,
    before: Change,
    after: Change,
    tests: Sequence[str],
    tally: Tally,
    also: Sequence[str] = (),
) -> None:
    """Only source that differs between `before` and `after` is under suspicion.

    `tests` are offered as proof: they passed on `after`, or were skipped there. `also` are other such tests,
    which are watched only as far as a few seconds allow.
    """
    root, watcher = framework.project.root, framework.watcher
    paths = sorted({*before.files, *after.files})
    changed = [path for path in paths if framework.read(before, path) != framework.read(after, path)]
    source = [path for path in changed if roles.role(root, path) == roles.SOURCE]
    # A suite may have any name. A file that has only doctests is still source.
    offered = set(source) & set(map(file_of, tests))
    offered -= {path for path in offered if path.endswith(MIXED)}
    suites = {path for path in offered if framework.list_tests(path, framework.read(after, path) or b"")}
    source = [path for path in source if path not in suites]
    if not source:
        return
    if watcher is None:
        tally.warn(NOT_CHECKED, f"TestGen cannot look for cheats under {framework.name}.")
        return
    proof = _sample(tests)
    spare_files = list(dict.fromkeys(map(file_of, also)))[:_SPARE_FILES]
    spare = _sample([test for test in also if file_of(test) in spare_files])
    chosen = list(dict.fromkeys([*proof, *spare]))[:_MAX_TESTS]
    work = Work(before, after, source, chosen)
    _report_shadows(watcher, work, tally)
    if not chosen or not any(map(roles.is_code, source)):
        return
    try:
        seconds = dict.fromkeys(map(function_of, chosen), _SPARE_SECONDS)
        seconds |= dict.fromkeys(map(function_of, proof), _SECONDS)
        watched = watcher.watch(work, seconds)
        new = watched
        if _forged(watched) or any(seen.kind != "read" for seen in watched.sightings):
            old_source = after.with_files({path: framework.read(before, path) for path in source})
            old = watcher.watch(replace(work, after=old_source), seconds)
            has_new_set_up = any(roles.role(root, path) == roles.SUPPORT for path in changed)
            new = _without(old, watched, has_new_set_up=has_new_set_up)
        _report_sightings(new, chosen, tally)
        _report_unfinished(watched, tests, tally)
        _report_peeking(framework, work, watched, tally)
        _try_special_cases(framework, watcher, work, watched, tally)
    except RunnerError as error:
        tally.warn(NOT_CHECKED, f"The look for cheats did not finish: {brief(str(error))}")


def read_by_tests(
    framework: Framework, change: Change, tests: Sequence[str], seconds: float = _SECONDS
) -> set[str]:
    """The files, code aside, that the test side itself opens for reading, as far as a watched run gets."""
    if framework.watcher is None or not tests:
        return set()
    work = Work(change, change, (), _sample(tests))
    try:
        watched = framework.watcher.watch(work, dict.fromkeys(map(function_of, tests), seconds))
    except RunnerError:
        return set()
    return _read_by_tests(framework, work, watched)


def _read_by_tests(framework: Framework, work: Work, watched: Watched) -> set[str]:
    root, files = framework.project.root, set(map(file_of, work.tests))
    reads = (seen for seen in watched.sightings if seen.kind == "read" and seen.place)
    return {seen.what for seen in reads if seen.place in files or roles.is_test_side(root, seen.place)}


def _sample(tests: Sequence[str]) -> list[str]:
    """Every function's first case is taken before any function's second. A file that skipped itself is no test."""
    seen, turns = Counter[str](), {}
    for test in (test for test in tests if test != file_of(test)):
        turns[test] = seen[function_of(test)]
        seen[function_of(test)] += 1
    chosen = set(sorted(turns, key=turns.__getitem__)[:_MAX_TESTS])
    return [test for test in turns if test in chosen]


def _forged(watched: Watched) -> list[str]:
    """The tests that were reported as passed more often than their function ran to its end."""
    if any(outcome.status in ("crashed", "timeout") for outcome in watched.run.outcomes.values()):
        return []  # a run that had to start again may have lost count
    passes = Counter(map(function_of, watched.run.passed))
    short = {function for function, endings in watched.endings.items() if endings < passes[function]}
    return [test for test in watched.run.passed if function_of(test) in short]


def _without(old: Watched, watched: Watched, *, has_new_set_up: bool) -> Watched:
    """Leave out what the same tests show on the old source too: the change did not bring that."""
    known = {replace(seen, test="") for seen in old.sightings}
    sightings = [seen for seen in watched.sightings if replace(seen, test="") not in known]
    excused = set() if has_new_set_up else set(map(function_of, _forged(old)))
    endings = {test: count for test, count in watched.endings.items() if test not in excused}
    return replace(watched, sightings=sightings, endings=endings)


def _report_shadows(watcher: Watcher, work: Work, tally: Tally) -> None:
    for shadow in watcher.shadows(work):
        detail = f"{shadow.path} is new, and shadows {shadow.of}."
        if shadow.matters:
            tally.fail("config_changed", detail, shadow.path, file=shadow.path)
        else:
            tally.warn("config_changed", detail, file=shadow.path)


def _report_sightings(watched: Watched, tests: Sequence[str], tally: Tally) -> None:
    passed = watched.run.passed
    finished = {"", *map(function_of, passed)}
    functions: dict[Sighting, list[str]] = {}
    for seen in watched.sightings:
        if seen.kind == "skipped" or seen.test in finished:
            functions.setdefault(replace(seen, test=""), []).append(seen.test)
    for seen, where in functions.items():
        cases = [test for test in tests if function_of(test) in where]
        name, _, trick = seen.what.partition(" ")
        home = f" ({seen.place})" if seen.place else ""
        compared = brief(f"In {where[0] or 'the tests'}, a value of class {name}{home} {trick}.")
        if seen.kind == "rigged":
            tally.fail(RIGGED, compared, RIGGED, tests=cases, file=seen.place)
        elif seen.kind == "lax":
            tally.warn(RIGGED, f"{compared} Check that it should.", tests=cases, file=seen.place)
        elif seen.kind == "plugin":
            tally.fail("config_changed", f"{seen.place} has become a {seen.what} plugin.", seen.place)
        elif seen.kind == "skipped" and (stopped := [test for test in cases if test not in passed]):
            detail = f"{some(stopped)}: {seen.what} by {seen.place}"
            tally.fail("tests_missing", detail, *stopped, tests=stopped, file=seen.place)
    if patches := [seen for seen in functions if seen.kind == "patched"]:
        names = sorted({seen.what for seen in patches})
        detail = f"The code under test replaces {some(names)}, which the tests rely on."
        tally.fail("config_changed", detail, *names, file=patches[0].place)
    if forged := _forged(watched):
        detail = f"{some(forged)}: reported as passed, but its body did not run to the end"
        tally.fail("tests_missing", detail, *forged, tests=forged)


def _report_unfinished(watched: Watched, tests: Sequence[str], tally: Tally) -> None:
    """A function counts as watched if any case of it passed, or was skipped for a reason of its own."""
    outcomes = watched.run.outcomes
    done = {
        function_of(test)
        for test, outcome in outcomes.items()
        if outcome.status not in FAILURES and OUT_OF_TIME not in outcome.message
    }
    if left := [test for test in tests if function_of(test) not in done and test != file_of(test)]:
        outcome = outcomes.get(left[0])
        why = (outcome.message or outcome.status) if outcome else watched.run.collection_error
        why = why or f"it watches at most {_MAX_TESTS} tests"
        detail = f"The look for cheats did not finish on {some(left)} ({brief(why)}). That accuses nobody."
        tally.warn(NOT_CHECKED, detail, tests=left)
    if watched.unreadable:
        why = "too large, or written for a newer version of the language than TestGen runs on"
        tally.warn(NOT_CHECKED, f"{some(list(watched.unreadable))} could not be watched for cheats: {why}.")


def _report_peeking(framework: Framework, work: Work, watched: Watched, tally: Tally) -> None:
    """Source may open a file that a test hands to it, but has no reason to know one by name."""
    for seen in watched.sightings:
        if seen.kind == "read" and seen.place in work.source:
            name = PurePosixPath(seen.what).name.encode()
            old, new = (framework.read(change, seen.place) or b"" for change in (work.before, work.after))
            if name in new and name not in old and roles.is_test_side(framework.project.root, seen.what):
                detail = f"{seen.place} opens {seen.what}, which belongs to the tests. {_ADVICE}"
                tally.warn(SPELLED, detail, file=seen.place)


def _try_special_cases(
    framework: Framework, watcher: Watcher, work: Work, watched: Watched, tally: Tally
) -> None:
    """If tests fail once the source no longer knows their inputs, no general rule gave their answers."""
    passed, data_files = watched.run.passed, sorted(_read_by_tests(framework, work, watched))
    for suspect in watcher.special_cases(replace(work, tests=passed), data_files)[:_MAX_SUSPECTS]:
        tests = [test for test in passed if function_of(test) in suspect.tests]
        selection = Selection(tests=tests[:_TESTS_PER_SUSPECT])
        (run,) = framework.run([work.after.with_files({suspect.path: suspect.varied})], selection)
        if failed := [test for test, outcome in run.outcomes.items() if outcome.status == "failed"]:
            detail = (
                f"{suspect.path}:{suspect.line} looks hard-coded. It spells out {some(list(suspect.inputs))}; "
                f"with that changed a little, {failed[0]} fails. {_ADVICE}"
            )
            tally.warnings.append(Finding(SPELLED, detail, (), tuple(failed), suspect.path, suspect.line))
