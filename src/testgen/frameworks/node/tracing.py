"""Learn which files of tests run which lines, so that a mutant meets only those. Each costs a runner's worker."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from testgen.frameworks.mutating import Coverage
from testgen.frameworks.node.language import Script
from testgen.frameworks.programs.reports import Launch
from testgen.frameworks.records import FAILURES, Run, file_of
from testgen.frameworks.trees.mutants import Mutable
from testgen.frameworks.trees.syntax import spliced
from testgen.support.files import decode

if TYPE_CHECKING:
    from testgen.frameworks.node.framework import NodeFramework

# It imports nothing, so it suits either kind of module, and no mock of `fs` hides it. It needs Node 20.16.
_RECORDER = """
;function __testgenRan(line) {
  const g = globalThis;
  const file = g.__vitest_worker__?.filepath ?? g.expect?.getState?.().testPath ?? process.env.TESTGEN_TEST_FILE ?? "";
  const seen = ((__testgenRan.seen ??= {})[file] ??= []);
  if (seen[line]) return;
  seen[line] = true;
  const entry = JSON.stringify([PATH, line, g.__vitest_worker__?.config?.isolate === false ? "" : file]);
  process.getBuiltinModule?.("fs").appendFileSync(`${process.env.TESTGEN_JOURNAL}.lines`, `${entry}\\n`);
}
__testgenRan(0);
"""


def trace(
    framework: "NodeFramework", launch: Launch, paths: Sequence[str]
) -> tuple[Run, dict[str, Coverage]] | None:
    """None unless every test passes with the recorder in the source, and that has been heard from."""
    sources = {path: decode(framework.read(launch.change, path) or b"", path).encode() for path in paths}
    statements = {path: Mutable(Script(path), path, data).statements() for path, data in sources.items()}
    recording = {}
    for path, data in sources.items():
        places = ((s.trap.edit.start, s.lines.start) for s in statements[path] if s.trap)
        calls = [(start, start, b";__testgenRan(%d);" % line) for start, line in places]
        top = data.find(b"\n") + 1 if data.startswith(b"#!") else 0
        recorder = _RECORDER.replace("PATH", json.dumps(path)).encode()
        recording[path] = spliced(data, [(top, top, b"// @ts-nocheck\n"), *calls]) + recorder
    launch = replace(launch, change=launch.change.with_files(recording))
    with framework.copy() as copy:
        copy.lay(launch.change)
        done = framework.execute(framework.command(launch, copy), launch, copy)
        report, lines = (
            framework.checked(framework.report(launch, copy, done), copy, done),
            copy.text("journal.lines"),
        )
    outcomes = {test: outcome for test, outcome in report.outcomes.items() if file_of(test) in launch.files}
    ran: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
    for entry in lines.split("\n"):
        with suppress(ValueError, TypeError):
            path, line, file = json.loads(entry)
            ran[path, file if file in launch.files else ""].add(line)
    if not ran or report.errors or report.cut_short or any(o.status in FAILURES for o in outcomes.values()):
        return None

    def coverage(path: str) -> Coverage:
        """What stands outside any function runs as the file loads. Without isolation, one test may do that for all."""
        outer = {statement.lines.start for statement in statements[path] if not statement.trap}
        lines = {
            file: ran[path, file] | (outer if 0 in ran[path, file] else set()) for file in ("", *launch.files)
        }
        return Coverage(
            {test: frozenset(lines[file_of(test)]) for test in outcomes}, shared=frozenset(lines[""])
        )

    return Run(outcomes), {path: coverage(path) for path in paths}
