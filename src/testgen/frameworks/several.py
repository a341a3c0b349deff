"""The frameworks of a repository's several parts, as one. Each test and each file goes to the part that owns it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from testgen.frameworks.comparing import Comparer
from testgen.frameworks.mutating import Coverage, Mutant, Mutator, Statement, Variant, Variants
from testgen.frameworks.programs.toolchain import NotInstalledError
from testgen.frameworks.protocol import Framework
from testgen.frameworks.records import Run, Selection, file_of, joined
from testgen.frameworks.watching import Shadow, SpecialCases, Watched, Watcher, Work
from testgen.workspace import Change


class Several:
    def __init__(self, members: Sequence[Framework]) -> None:
        self.members = members
        self.name = " and ".join(dict.fromkeys(member.name for member in members))
        self.suffixes = tuple(suffix for member in members for suffix in member.suffixes)
        self.lacks = tuple(dict.fromkeys(lack for member in members for lack in member.lacks))
        self.project = replace(members[0].project, folder=".", apart=())
        self.listener, self.test_timeout = members[0].listener, members[0].test_timeout
        self.mutator, self.watcher = _Mutators(self), _Watchers(self)

    @property
    def fingerprint(self) -> str:
        return "".join(member.fingerprint for member in self.members)

    @property
    def left_out(self) -> Sequence[str]:
        return list(dict.fromkeys(line for member in self.members for line in member.left_out))

    @property
    def comparer(self) -> Comparer | None:
        return None

    def owner(self, path: str) -> Framework:
        alike = [member for member in self.members if path.endswith(member.suffixes)] or self.members
        return next((member for member in alike if member.project.owns(path)), alike[0])

    def shares(self, tests: Collection[str]) -> Iterator[tuple[Framework, list[str]]]:
        """Files or ids, by their owner."""
        for member in self.members:
            if own := [test for test in tests if self.owner(file_of(test)) is member]:
                yield member, own

    def read(self, change: Change, path: str) -> bytes | None:
        return self.owner(path).read(change, path)

    def test_files(self, also: Sequence[str] = ()) -> list[str]:
        return [path for member in self.members for path in member.test_files(also)]

    def bearing_on(self, before: Change, after: Change) -> list[str]:
        return [path for member in self.members for path in member.bearing_on(before, after)]

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        return self.owner(path).list_tests(path, source)

    def run(self, changes: Sequence[Change], selection: Selection) -> list[Run]:
        files = selection.files or list(dict.fromkeys(map(file_of, selection.tests or ())))
        rounds = [[Run({})] * len(changes)]
        for member, own in self.shares(files) if files else ((member, []) for member in self.members):
            tests = selection.tests and [test for test in selection.tests if file_of(test) in own]
            optional = [path for path in selection.optional if path in own]
            if tests is None or tests:
                runs = _run(member, changes, replace(selection, files=own, tests=tests, optional=optional))
                rounds.append([_only_of(member, run) for run in runs])
        return [joined(*runs) for runs in zip(*rounds, strict=True)]

    def close(self) -> None:
        """Whoever opened the members closes them."""


def member_for(framework: Framework, path: str) -> Framework:
    """For what only one language's frameworks can do."""
    return framework.owner(path) if isinstance(framework, Several) else framework


def _run(member: Framework, changes: Sequence[Change], selection: Selection) -> list[Run]:
    """A part whose programs are not installed costs only its own tests, which are then named as not loading."""
    try:
        return member.run(changes, selection)
    except NotInstalledError as error:
        files = selection.files or member.test_files()
        return [Run({}, "\n".join(f"{path}: {error}" for path in files))] * len(changes)


def _only_of(member: Framework, run: Run) -> Run:
    """A workspace's command may run the tests of its packages too, which are parts of their own."""
    own = {test: outcome for test, outcome in run.outcomes.items() if member.project.owns(file_of(test))}
    return Run(own, "\n".join(f"{path}: {why}" for path, why in run.unloaded.items()), run.outputs)


class _Mutators:
    def __init__(self, several: Several) -> None:
        self._several = several

    def reads(self, path: str) -> bool:
        mutator = self._several.owner(path).mutator
        return bool(mutator and mutator.reads(path))

    def mutants(self, path: str, content: bytes, lines: Collection[int] | None = None) -> list[Mutant]:
        return self._of(path).mutants(path, content, lines)

    def statements(self, path: str, content: bytes) -> list[Statement]:
        return self._of(path).statements(path, content)

    def unloadable(self, change: Change, mutants: Sequence[Mutant]) -> set[Mutant]:
        paths = dict.fromkeys(mutant.path for mutant in mutants)
        return {m for p in paths for m in self._of(p).unloadable(change, [m for m in mutants if m.path == p])}

    def variants(self, change: Change, paths: Sequence[str]) -> Variants:
        own = {
            member: [path for path in paths if path.endswith(member.suffixes)]
            for member in self._several.members
        }
        return _Variants(
            self._several, {m: m.mutator.variants(change, own[m]) for m in own if m.mutator and own[m]}
        )

    def _of(self, path: str) -> Mutator:
        mutator = self._several.owner(path).mutator
        assert mutator  # `reads` has said so
        return mutator


class _Variants:
    is_ordered = True

    def __init__(self, several: Several, members: Mapping[Framework, Variants]) -> None:
        self._several, self._members = several, members

    def trace(
        self, files: Sequence[str], tests: Sequence[str] | None = None, budget: float | None = None
    ) -> tuple[Run, Mapping[str, Coverage]]:
        runs, coverages = [Run({})], dict[str, Coverage]()
        for member, own in self._several.shares(files or self._several.test_files()):
            if member in self._members:
                chosen = [test for test in tests or () if file_of(test) in own] or None
                try:
                    run, found = self._members[member].trace(own, chosen, budget)
                except NotInstalledError:
                    continue
                runs.append(run)
                for path, coverage in found.items():  # only parts with no tracer share a language
                    earlier = coverages.get(path, coverage)
                    coverages[path] = replace(coverage, blind=coverage.blind | earlier.blind)
        return joined(*runs), coverages

    def run(self, label: str, variants: Sequence[Variant], *, stop_early: bool) -> list[Run]:
        runs = [[Run({})] for _ in variants]
        for member, own in self._members.items():
            shares = {
                n: dict(self._several.shares(variant.tests)).get(member) for n, variant in enumerate(variants)
            }
            chosen = {n: replace(variants[n], tests=tests) for n, tests in shares.items() if tests}
            for number, run in zip(
                chosen, own.run(label, list(chosen.values()), stop_early=stop_early), strict=True
            ):
                runs[number].append(run)
        return [joined(*each) for each in runs]


class _Watchers:
    def __init__(self, several: Several) -> None:
        self._several = several

    def shadows(self, work: Work) -> list[Shadow]:
        return [shadow for watcher, own in self._shares(work) for shadow in watcher.shadows(own)]

    def special_cases(self, work: Work, data_files: Sequence[str] = ()) -> list[SpecialCases]:
        return [
            found for watcher, own in self._shares(work) for found in watcher.special_cases(own, data_files)
        ]

    def watch(self, work: Work, seconds: Mapping[str, float]) -> Watched:
        seen = [watcher.watch(own, seconds) for watcher, own in self._shares(work) if own.tests]
        return Watched(
            joined(Run({}), *(each.run for each in seen)),
            [sighting for each in seen for sighting in each.sightings],
            {test: count for each in seen for test, count in each.endings.items()},
            [path for each in seen for path in each.unreadable],
        )

    def _shares(self, work: Work) -> Iterator[tuple[Watcher, Work]]:
        tests = dict(self._several.shares(work.tests))
        for member in self._several.members:
            if member.watcher:
                yield member.watcher, replace(work, tests=tests.get(member, []))
