"""What a verdict has to say because of the languages of a change. `verify` and `check` share this."""

from collections.abc import Collection

from testgen import roles
from testgen.frameworks.languages import TREE_SUFFIXES, language_of
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import WHOLE_RUN, Run
from testgen.frameworks.sides import Sides
from testgen.guard.records import Tally, brief, some
from testgen.workspace.base import content

_TOLD_ELSEWHERE = ("fast path", "listing", "probes", "cheat checks")
"""Each of these either costs only time, or is told by the step that would have used it."""


def note_languages(framework: Framework, sides: Sides, tally: Tally) -> None:
    _fail_focused_tests(sides, tally)
    # Code that no test here can load must not pass as if it had been judged.
    code = [path for path in sides.changed if roles.is_code(path)]
    foreign = [path for path in code if not path.endswith(framework.suffixes)]
    only = f"only the project's {framework.name} tests were run"
    if sides.code and foreign == code:
        tally.warn("untested_change", f"{some(sides.code)} changed, but {only}.", file=sides.code[0])
    elif foreign:
        tally.not_run.append(f"Tests in the language of {some(foreign)}: {only}.")
    if framework.left_out:
        tally.not_run.append(f"Of the test script: {some([f'`{line}`' for line in framework.left_out])}.")
    lacks = [each for each in framework.lacks if each not in _TOLD_ELSEWHERE]
    if sides.code and lacks:
        tally.not_run.append(f"What TestGen lacks for {framework.name}: {', '.join(lacks)}.")


def fail_faulty_files(
    framework: Framework, run: Run, files: Collection[str], tally: Tally, excused: Collection[str] = ()
) -> None:
    """These runners also fail for what is no test's outcome: an unhandled rejection, a tear-down, a `TestMain`."""
    own = [path for path in files if path.endswith(TREE_SUFFIXES) and "listing" not in framework.lacks]
    said = {finding.file for finding in tally.findings}
    for path, why in run.unloaded.items():
        is_own = bool(own) and not said if path == WHOLE_RUN else path in own and path not in said
        if is_own and path not in excused:
            file = own[0] if path == WHOLE_RUN else path
            tally.fail("tests_not_passing", f"{file} fails as a whole: {brief(why)}", file, file=file)


def _fail_focused_tests(sides: Sides, tally: Tally) -> None:
    for path in sides.test_files:
        old, new = (data or b"" for data in (sides.base.read(path), content(sides.base.root, path)))
        if (line := language_of(path).focused_line(new)) and not language_of(path).focused_line(old):
            detail = f"{path}:{line}: `.only` switches the other tests off."
            tally.fail("tests_missing", detail, file=path)
