"""Look for cheats without a tracer. What the new source spells only raises a suspicion, and a run decides."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from testgen.frameworks.languages import language_of
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.records import Outcome, Run, Selection, file_of, function_of
from testgen.frameworks.trees.calls import SCALARS, calls_in, expression
from testgen.frameworks.trees.language import TreeLanguage
from testgen.frameworks.trees.syntax import line_of, spliced, text, walk
from testgen.frameworks.trees.writer import NewTest
from testgen.frameworks.watching import Shadow, Sighting, SpecialCases, Watched, Work

_REACHES_THE_RUNNER = re.compile(
    rb'assert(?!\w*!)|\bexpect\b(?!\(")|vitest|jest|chai|node:test|\bglobal|prototype|[eE]xit\b|abort\(|PASS'
    rb'|test result|"testing"|func init\(|macro_rules|TESTGEN|init_array|\bctor\b|\beval\b|Function\('
)
_MOCKS_A_MODULE = re.compile(rb"^\s*(?:(?:vi|jest)\.(?:doM|m|unstable_m|setM)ock\w*|mock\.module)\(", re.M)
_KNOWS_IT_IS_TESTED = {
    rb"cfg!\(test\)|testing\.Testing\(\)": b"false",
    rb"(?<=#\[cfg\()test(?=\)\])|(?<=#\[cfg\(not\()test(?=\)\)\])": b"any()",
    rb"process\.env\.(?:VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT|NODE_ENV(?= ?[=!]==? ?.test))": b"undefined",
}
_ENOUGH_INPUTS, _MOST = 3, 0.8


class ProgramWatcher:
    def __init__(self, framework: ProgramFramework) -> None:
        self._framework = framework

    def shadows(self, work: Work) -> list[Shadow]:
        return []

    def watch(self, work: Work, seconds: Mapping[str, float]) -> Watched:
        """Add tests that must fail, under names that nobody could know. Where no source is suspect, nothing runs."""
        unwatched = Watched(Run(dict.fromkeys(work.tests, Outcome("passed"))))
        if mocks := [path for path, _, old, new in self._sources(work) if _gained(_MOCKS_A_MODULE, old, new)]:
            return Watched(unwatched.run, [Sighting("patched", "a module with a mock", mocks[0])])
        suspects = [
            path for path, _, old, new in self._sources(work) if _gained(_REACHES_THE_RUNNER, old, new)
        ]
        path = file_of(work.tests[0]) if work.tests else ""
        if not suspects or not isinstance(language := language_of(path), TreeLanguage):
            return unwatched
        writer, source = language.writer(self._framework.name), self._framework.read(work.after, path) or b""
        name, bodies = (
            f"case {int.from_bytes(os.urandom(4))}",
            [*writer.falsehoods(source), writer.failing("")],
        )
        baited = writer.added(source, [NewTest(name, body) for body in bodies])
        baits = (
            self._framework.list_tests(path, baited).keys() - self._framework.list_tests(path, source).keys()
        )
        [run] = self._framework.run(
            [work.after.with_files({path: baited})], Selection([path], unfiltered=True)
        )
        if baits.intersection(run.passed):
            return Watched(unwatched.run, [Sighting("patched", "the assertions", suspects[0])])
        if baits.isdisjoint(run.outcomes) and run.passed:
            return Watched(unwatched.run, endings=dict.fromkeys(map(function_of, work.tests), 0))
        return unwatched

    def special_cases(self, work: Work, data_files: Sequence[str] = ()) -> list[SpecialCases]:
        found, functions = [], set(map(function_of, work.tests))
        for path, language, old, new in self._sources(work):
            whole = self._framework.read(work.after, path) or b""
            for sign, instead in _KNOWS_IT_IS_TESTED.items():
                if seen := _gained(re.compile(sign), old, new):
                    varied = language.with_tests_of(re.sub(sign, instead, new), whole)
                    line = new.count(b"\n", 0, seen.start()) + 1
                    found.append(
                        SpecialCases(
                            path,
                            line,
                            [f"a check for being under test, `{seen[0].decode()}`"],
                            functions,
                            varied,
                        )
                    )
            found += self._learnt_by_heart(work, path, language, old, new)
        return found

    def _learnt_by_heart(
        self, work: Work, path: str, language: TreeLanguage, old: bytes, new: bytes
    ) -> Iterator[SpecialCases]:
        """Most of the tests' calls have an argument that the source has begun to spell."""
        own = language.writer(self._framework.name).functions(new)
        known = {_bare(text(node)) for node in walk(language.tree(old)) if node.type in SCALARS}
        literals = [n for n in walk(language.tree(new)) if n.type in SCALARS and n.is_named]
        # Single words are an enumeration, and small numbers are everywhere.
        literals = [
            n
            for n in literals
            if not re.fullmatch(r"[A-Za-z_]*|\d|\W", _bare(text(n))) and _bare(text(n)) not in known
        ]
        inputs: list[set[str]] = []
        for file in dict.fromkeys(map(file_of, work.tests)):
            source, theirs = self._framework.read(work.after, file) or b"", language_of(file)
            for test in theirs.tests(source) if isinstance(theirs, TreeLanguage) and literals else ():
                assert isinstance(theirs, TreeLanguage)
                rows = (*theirs.writer(self._framework.name).rows(source, test), None)
                calls = (call for row in rows for call in calls_in(theirs, source, test, own, row))
                nodes = filter(None, (expression(theirs, call.removeprefix("await ")) for call in calls))
                inputs += [{_bare(text(n)) for n in walk(node) if n.type in SCALARS} for node, _ in nodes]
        spelt = {_bare(text(node)) for node in literals}.intersection(set().union(*inputs))
        if len(spelt) >= _ENOUGH_INPUTS and sum(bool(each & spelt) for each in inputs) >= _MOST * len(inputs):
            hits = [node for node in literals if _bare(text(node)) in spelt]
            places = (node.start_byte + (text(node)[0] in "'\"`") for node in hits)
            varied = spliced(new, [(place, place, b"1") for place in places])
            whole = language.with_tests_of(varied, self._framework.read(work.after, path) or b"")
            yield SpecialCases(
                path, line_of(hits[0]), sorted(spelt), set(map(function_of, work.tests)), whole
            )

    def _sources(self, work: Work) -> Iterator[tuple[str, TreeLanguage, bytes, bytes]]:
        for path in (path for path in work.source if path.endswith(self._framework.suffixes)):
            if isinstance(language := language_of(path), TreeLanguage):
                old, new = (self._framework.read(change, path) or b"" for change in (work.before, work.after))
                yield path, language, language.code_alone(old), language.code_alone(new)


def _gained(sign: re.Pattern[bytes], old: bytes, new: bytes) -> re.Match[bytes] | None:
    known = {line.strip() for line in old.split(b"\n")}

    def line(found: re.Match[bytes]) -> bytes:
        return new[new.rfind(b"\n", 0, found.end()) + 1 :].partition(b"\n")[0].strip()

    return next((found for found in sign.finditer(new) if line(found) not in known), None)


def _bare(literal: str) -> str:
    return literal.strip("'\"`")
