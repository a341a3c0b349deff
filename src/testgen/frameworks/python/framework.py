"""The part of a framework that is the same for all of Python's."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from testgen.frameworks.comparing import Comparer
from testgen.frameworks.mutating import Mutator
from testgen.frameworks.python.listing import list_tests
from testgen.frameworks.python.runner import Runner
from testgen.frameworks.python.runner.launch import Launch
from testgen.frameworks.python.selection import bearing_on
from testgen.frameworks.records import Run, Selection, file_of
from testgen.frameworks.watching import Watcher
from testgen.sandbox import Sandbox
from testgen.support.events import Listener
from testgen.workspace import Change, Project
from testgen.workspace.listing import list_files


class PythonFramework(ABC):
    name: str
    suffixes: tuple[str, ...] = (".py",)
    lacks: tuple[str, ...] = ()
    left_out: Sequence[str] = ()

    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        test_timeout: float,
        listener: Listener,
        leave_out: Collection[str] = (),
    ) -> None:
        self.project, self.test_timeout, self.listener = project, test_timeout, listener
        self.launch = self.find_launch(project)
        self.runner = Runner(
            project,
            sandbox,
            launch=self.launch,
            test_timeout=test_timeout,
            listener=listener,
            leave_out=leave_out,
        )
        self._sandbox, self._leave_out = sandbox, leave_out

    @abstractmethod
    def find_launch(self, project: Project) -> Launch:
        """The project's test command, or the framework's usual one."""

    @abstractmethod
    def collected(self, files: list[str]) -> list[str]:
        """Those of the workspace's files in which the command looks for tests."""

    @property
    def fingerprint(self) -> str:
        return self.runner.fingerprint

    @property
    def mutator(self) -> Mutator:
        from testgen.frameworks.python.mutants.make import PythonMutator

        return PythonMutator(self.runner)

    @property
    def watcher(self) -> Watcher:
        from testgen.frameworks.python.watching.watcher import PythonWatcher

        return PythonWatcher(self)

    @property
    def comparer(self) -> Comparer:
        from testgen.frameworks.python.comparing.comparer import PythonComparer

        return PythonComparer(self, self.for_probes.runner, is_confined=self._sandbox.name != "none")

    @cached_property
    def for_probes(self) -> "PythonFramework":
        """A varied test may write anything, so it reaches no service unless the user has allowed that too."""
        if not self.project.hides_services_from_probes:
            return self
        project = replace(self.project, services=(), network=False)
        return type(self)(project, self._sandbox, self.test_timeout, self.listener, self._leave_out)

    def read(self, change: Change, path: str) -> bytes | None:
        return self.runner.read(change, path)

    def test_files(self, also: Sequence[str] = ()) -> list[str]:
        return self._collect([*list_files(self.project.root), *also]) if also else list(self._test_files)

    @cached_property
    def _test_files(self) -> list[str]:
        return self._collect(list_files(self.project.root))

    def _collect(self, files: Sequence[str]) -> list[str]:
        return [path for path in self.collected(list(dict.fromkeys(files))) if path not in self._leave_out]

    def bearing_on(self, before: Change, after: Change) -> list[str]:
        return bearing_on(self, before, after)

    def list_tests(self, path: str, source: bytes) -> dict[str, str]:
        return list_tests(path, source)

    def run(self, changes: Sequence[Change], selection: Selection) -> list[Run]:
        return self.runner.run_tests(
            selection.files or list(dict.fromkeys(map(file_of, selection.tests or ()))),
            changes,
            select=selection.tests,
            hash_seed=selection.seed,
            moment=selection.moment or selection.seed,
            timeout=selection.seconds,
            plain=selection.exact,
            unfiltered=selection.unfiltered,
            outputs=selection.outputs,
            optional=selection.optional,
            budget=selection.budget,
        )

    def close(self) -> None:
        self.runner.__exit__()
        if (other := vars(self).pop("for_probes", self)) is not self:
            other.close()
