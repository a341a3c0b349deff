"""Make calls from inside a test, so that they find the project set up as its tests do."""

from collections.abc import Sequence
from pathlib import Path

from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.runner import Observation, replies
from testgen.frameworks.python.watching.watcher import read_notes
from testgen.frameworks.records import Selection
from testgen.workspace import Change

_FOLDER = "__pycache__/_testgen_calls"
_TESTS = """\
import json, os, runpy, unittest

FOLDER = os.path.abspath(__file__ + {way!a})
spell = runpy.run_path(FOLDER + "/literals.py")["spell"]
names = {{"__name__": "observed"}}
exec({preamble!a}, names)


def observe(call):
    try:
        value = eval(call, names)
    except (Exception, SystemExit) as error:
        return "raises", type(error).__name__
    try:
        return "value", spell(value)
    except Exception:
        return "opaque", type(value).__name__


def note(call):
    line = json.dumps([call, *observe(call)])
    with open(FOLDER + "/notes.jsonl", "a") as notes:
        print(line, file=notes)


class TestCalls(unittest.TestCase):
"""


def observe_in_tests(
    framework: Framework, change: Change, path: str, preamble: str, calls: Sequence[str]
) -> list[Observation]:
    """What each call gives in a test file at `path`. One that was never made is `unloaded`."""
    source = _TESTS.format(way="/.." * (path.count("/") + 1) + f"/{_FOLDER}", preamble=preamble)
    source += "".join(f"    def test_{number}(self): note({call!a})\n" for number, call in enumerate(calls))
    literals = Path(replies.__file__).with_name("inside") / "literals.py"
    files = {path: source.encode(), f"{_FOLDER}/literals.py": literals.read_bytes()}
    notes = f"{_FOLDER}/notes.jsonl"
    (run,) = framework.run([change.with_files(files)], Selection([path], exact=True, outputs=[notes]))
    results = {
        note[0]: note[1:] for note in read_notes(run.outputs.get(notes, b"")) if note[2:] and not note[3:]
    }
    for number, call in enumerate(calls):
        outcome = run.outcomes.get(f"{path}::TestCalls::test_{number}")
        ending = outcome.status if outcome and outcome.status in ("timeout", "crashed") else "unloaded"
        results.setdefault(call, [ending, ""])
    return replies.read_observations({"results": [results[call] for call in calls]}, len(calls))
