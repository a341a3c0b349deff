"""As `missing_tests.py`, for the languages that tree-sitter reads. One file's functions are tested together."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from testgen.frameworks.languages import language_of
from testgen.frameworks.new_tests import suite_near
from testgen.frameworks.sides import is_mixed
from testgen.frameworks.trees.calls import examples_in
from testgen.generation.templates import fenced
from testgen.support.files import write_atomic
from testgen.vetting.vet import Vetting
from testgen.workflow.paths import CodeTarget
from testgen.workflow.tree_definitions import TreeFunction, TreeModule, read_tree_module
from testgen.workspace.base import content


@dataclass(frozen=True)
class FileGroup:
    module: TreeModule
    functions: Sequence[TreeFunction]
    """All of them lose their bodies, since a witness that called a faulty helper would bless its fault."""
    specified: Sequence[TreeFunction]
    requirements: Sequence[str]

    @property
    def path(self) -> str:
        return self.module.path

    @property
    def label(self) -> str:
        return f"{self.path}:{', '.join(dict.fromkeys(function.name for function in self.specified))}"

    @property
    def name(self) -> str:
        name = (
            self.specified[0].name
            if len(self.specified) == 1
            else posixpath.basename(self.path).split(".")[0]
        )
        return re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).strip("_").lower()[:60] or "code"

    @property
    def description(self) -> str:
        """All that the drafter and the witnesses are told, beside the code that is left."""
        names = ", ".join(dict.fromkeys(f"`{function.name}`" for function in self.specified))
        others = " Other functions may lack a body too: write those that you need." * (
            len(self.specified) < len(self.functions)
        )
        headers = fenced("\n\n".join(function.header for function in self.specified))
        return "\n\n".join([f"Implement {names} in {self.path}.{others}", headers, *self.requirements]) + "\n"

    @property
    def has_examples(self) -> bool:
        names = {function.name for function in self.specified}
        return any(examples_in(self.module.language, self.description, names))

    def free_suite(self, root: Path) -> str:
        names = (f"{self.name}_requirements{f'_{number}' * (number > 1)}" for number in count(1))
        paths = (suite_near(root, name, [self.path]) for name in names)
        return next(path for path in paths if path and not (root / path).exists())


def find_file_groups(
    targets: Sequence[CodeTarget], root: Path, requirements: Sequence[str], can_vet: Callable[[str], bool]
) -> Iterator[FileGroup]:
    """Those of which something is required. A requirement that names no function belongs to the only file."""
    paths = list(dict.fromkeys(target.file for target in targets))
    for path in paths:
        if not ((module := read_tree_module(root, path)) and can_vet(path)):
            continue
        names = {target.function.rpartition(".")[2] for target in targets if target.file == path}
        functions = [function for function in module.functions if not names.isdisjoint(("", function.name))]
        own = {function.name for function in functions}
        about = [
            text
            for text in requirements
            if len(paths) == 1 or posixpath.basename(path) in text or not own.isdisjoint(_words(text))
        ]
        named = _words(" ".join(about))
        described = [f for f in functions if f.is_documented or f.name in named]
        public = [function for function in functions if module.is_public(function)]
        if specified := [f for f in described if f in public] or described or (public if about else []):
            yield FileGroup(module, functions, specified, about)


def write_into(root: Path, vetting: Vetting) -> str:
    """Gives the first file of the suite. One that is source too keeps the project's own code."""
    for path, data in vetting.files.items():
        code = content(root, path) if is_mixed(root, path) else None
        write_atomic(root / path, data if code is None else language_of(path).with_tests_of(code, data))
    return next(iter(vetting.files))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text, re.ASCII))
