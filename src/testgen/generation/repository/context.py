"""What a model may see of a repository, and whether a task is about one at all."""

import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from testgen import roles
from testgen.frameworks.languages import TREE_SUFFIXES
from testgen.frameworks.python.suites.assembly import is_unedited_suite
from testgen.generation.repository.excerpts import DEFINITION, Passage, Search
from testgen.sandbox.masking import Secrets
from testgen.support.errors import InputError
from testgen.support.files import decode
from testgen.tasks.functions import find_functions
from testgen.tasks.layout import DEFAULT_SOLUTION, inside
from testgen.tasks.paths import guess_solution
from testgen.tasks.survey import Survey, survey_workspace
from testgen.tasks.survey.secrets import without_secrets
from testgen.vetting.job import VetJob
from testgen.workspace.copying import exclusions

_MAX_FILE_BYTES, _MAX_BYTES = 1_000_000, 100_000_000
"""A larger file is generated or data. The search reads about 10 MB a second."""
_GLANCE_CHARS = 20_000
_NAMED_HIDDEN = re.compile(
    r"(?:hidden|held[_-]?(?:back|out))[/_-]?tests?|tests?[/_-](?:hidden|held[_-]?\w+)[/.]", re.I
)
_ASKS_FOR_A_FILE = re.compile(
    r"\b(?:write|implement|create) an? (?:\w+ ){0,2}(?:function|class|program|script)\b", re.I
)
_LIKE_CODE = re.compile(r"[`./](\w+)|(\w+)(?:\(|\.\w)|\b([A-Z]\w+|\w+_\w+)")


class ProjectCode:
    """The base's files, less secrets, hidden tests, what the user excluded, and TestGen's own materials."""

    def __init__(self, job: VetJob, leave_out: Collection[str]) -> None:
        self._job, self._root = job, job.state.task.workspace
        self._leave_out = tuple(f"{path}/" for path in leave_out)
        self._project = project = job.executions.framework.project
        self.hide = Secrets(project.variables).hide
        """Takes the values that the user granted out of a prompt."""

    @cached_property
    def survey(self) -> Survey:
        return survey_workspace(self._job.state.task, self._project.python)

    def is_the_task(self) -> bool:
        """Whether the task is a change to this code, and not one file to write. Nobody has said which."""
        state, text = self._job.state, self._job.state.task.description
        solution = state.task.solution
        if solution == DEFAULT_SOLUTION:
            is_named = state.solution_existed or DEFAULT_SOLUTION in text
        else:
            is_named = solution != guess_solution(text, self._root)
        if (
            is_named
            or _ASKS_FOR_A_FILE.search(text[:300])
            or not any(map(roles.is_code, self.sources.keys() - {solution}))
        ):
            return False
        defined = {found[2] for source in self.sources.values() for found in DEFINITION.finditer(source)}
        functions = [function.name for function in find_functions(text)]
        if functions and defined.isdisjoint(functions) and state.solution_existed:
            return False  # a new function for a module that the description names
        modules = {part for path in self.sources for part in path.rpartition(".")[0].split("/")}
        names = {"".join(groups) for groups in _LIKE_CODE.findall(text)}
        return not names.isdisjoint(defined | modules) or not (functions or solution != DEFAULT_SOLUTION)

    @property
    def solution(self) -> str:
        """The file that a task in another language than Python names for its code, if it does."""
        solution = self._job.state.task.solution
        return solution if solution.endswith(TREE_SUFFIXES) else ""

    def lacks_what_is_asked_for(self) -> bool:
        """Whether the solution is to offer something new, whose signature the description may leave open."""
        called = re.findall(r"`(\w+)[(`]", self._job.state.task.description)
        is_known = (any(name in source for source in self.sources.values()) for name in called)
        return bool(self.solution) and (self.read(self.solution) is None or not all(is_known))

    def likeliest_file(self) -> str:
        _, passages = shown(self._job.state.task.description, self.sources, _GLANCE_CHARS)
        return passages[0].path if passages else ""

    def read(self, path: str) -> bytes | None:
        """A file of the base. Work that has begun is an attempt at the task, and would sway the witnesses."""
        return self._job.executions.framework.read(self._job.base, path) if inside(self._root, path) else None

    @cached_property
    def sources(self) -> dict[str, str]:
        """The code, and any other file of the source that the description names."""
        words = set(re.findall(r"[\w.-]+\w", self._job.state.task.description))
        found, size = {}, 0
        for path in self._paths:
            wanted = roles.is_code(path) or path.rpartition("/")[2] in words
            if wanted and size < _MAX_BYTES and self.is_source(path) and (text := self._text(path)):
                found[path], size = text, size + len(text)
        return found

    def is_source(self, path: str) -> bool:
        return inside(self._root, path) == path and roles.role(self._root, path) == roles.SOURCE

    def is_test_side(self, path: str) -> bool:
        return inside(self._root, path) == path and roles.is_test_side(self._root, path)

    def neighbour(self, passages: list[Passage]) -> dict[str, str]:
        """The project's test file that a change to these passages is likeliest to break, if it has any."""
        framework, base = self._job.executions.framework, self._job.base
        without = {
            path: "\n".join(
                line
                for number, line in enumerate(self.sources[path].split("\n"))
                if not any(passage.path == path and number in passage.lines for passage in passages)
            ).encode(errors="replace")
            for path in {passage.path for passage in passages}
        }
        for path in (*framework.bearing_on(base, base.with_files(without)), *framework.test_files()):
            text = self._text(path) if path in self._paths else ""
            if text and not is_unedited_suite(text) and framework.list_tests(path, self.read(path) or b""):
                return {path: text}
        return {}

    @cached_property
    def _paths(self) -> dict[str, None]:
        excluded, env_files = exclusions(self._project), self._project.env_files
        return dict.fromkeys(
            path
            for path in self.survey.files
            if not (f"{path}/".startswith(self._leave_out) or _NAMED_HIDDEN.search(path))
            if not (excluded and excluded.match_file(path)) and self._root / path not in env_files
        )

    def _text(self, path: str) -> str:
        """Nothing for a link, which could lead to what may not be shown."""
        file = self._root / path
        with suppress(InputError):
            if not file.is_symlink() and file.lstat().st_size <= _MAX_FILE_BYTES:
                return decode(self.read(path) or b"", path)
        return ""


def shown(query: str, files: dict[str, str], max_chars: int) -> tuple[dict[str, str], list[Passage]]:
    """Excerpts of the files that the query bears on, fit for a prompt, and the passages in them, best first."""
    search = Search(query, {path: text for path, text in files.items() if "PRIVATE KEY-----" not in text})
    passages = search.best(max_chars)
    return {path: without_secrets(text) for path, text in search.excerpts(passages).items()}, passages
