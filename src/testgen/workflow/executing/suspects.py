"""The functions under test, in groups, and what is required of each. Their bodies are no part of that."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen.generation.templates import fenced
from testgen.workflow.definitions import FunctionDefinition, Module, read_module, skeleton
from testgen.workflow.paths import CodeTarget, is_source, parse_target
from testgen.workflow.sessions import SessionTask

MAX_FILES = 100
_MAX_CALLERS = 3


@dataclass(frozen=True)
class FunctionGroup:
    """Functions of one module that call each other or share a class, and so are tested together."""

    path: str
    module: Module
    functions: tuple[FunctionDefinition, ...]
    has_gap: bool
    requirements: tuple[str, ...] = ()

    @property
    def specified(self) -> list[FunctionDefinition]:
        """Those of which something is required. A private one is tested through its callers, if any is."""
        words = _words(self.requirements)
        found = [f for f in self.functions if f.docstring or not words.isdisjoint(f.name.split("."))]
        public = [function for function in self.functions if _is_public(function)]
        return [f for f in found if _is_public(f)] or found or (public if self.requirements else [])

    @property
    def label(self) -> str:
        return f"{self.path}:{', '.join(f.name for f in self.specified or self.functions)}"

    @property
    def description(self) -> str:
        """All that the drafter and the witnesses are told."""
        names = ", ".join(
            f"`{name}`" for name in dict.fromkeys(f.name.partition(".")[0] for f in self.specified)
        )
        others = len(self.specified) < len(self.functions)
        warning = " Do not call other functions that raise NotImplementedError." if others else ""
        code = fenced(skeleton(self.specified), "python")
        return "\n\n".join([f"Implement {names}.{warning}", code, *self.requirements]) + "\n"


def targets_of(task: SessionTask, root: Path, files: Sequence[str]) -> tuple[list[CodeTarget], list[str]]:
    """The task's source files, folders opened up; and what it names outside the project."""
    parsed = {text: parse_target(text, root) for text in (*task.targets, *task.focus_paths)}
    named = [target for text in task.targets if (target := parsed[text]) and is_source(root, target.file)]
    focus = [target.file for text in task.focus_paths if (target := parsed[text])]
    below = tuple("" if path == "." else f"{path}/" for path in focus)
    within = [
        CodeTarget(path)
        for path in files
        if is_source(root, path) and (path in focus or path.startswith(below))
    ]
    return named or within[:MAX_FILES], [text for text, target in parsed.items() if target is None]


def find_groups(
    task: SessionTask, targets: Sequence[CodeTarget], root: Path, requirements: Sequence[str]
) -> list[FunctionGroup]:
    lacking = targets if task.gaps is None else list(filter(None, (parse_target(t, root) for t in task.gaps)))
    groups = []
    for path in dict.fromkeys(target.file for target in targets):
        if module := read_module(root, path):
            with_gap = _named(module, path, lacking)
            for group in _grouped(module, _with_callers(module, _named(module, path, targets))):
                groups.append(FunctionGroup(path, module, group, any(f in with_gap for f in group)))
    return [
        FunctionGroup(g.path, g.module, g.functions, g.has_gap, tuple(_about(g, groups, requirements)))
        for g in groups
    ]


def _named(module: Module, path: str, targets: Sequence[CodeTarget]) -> list[FunctionDefinition]:
    names = {target.function for target in targets if target.file == path}
    return [f for f in module.functions if not names.isdisjoint(("", f.name, *f.name.split(".")))]


def _with_callers(module: Module, functions: Sequence[FunctionDefinition]) -> list[FunctionDefinition]:
    """A helper that promises nothing can only be judged by the documented functions that it serves."""
    documented = [f for f in module.functions if f.docstring and _is_public(f)]
    helpers = [function for function in functions if function not in documented]
    reach = {f: module.reached_from(f.uses) for f in documented} if helpers else {}
    callers = [c for helper in helpers for c in [f for f in reach if helper in reach[f]][:_MAX_CALLERS]]
    return [function for function in module.functions if function in functions or function in callers]


def _grouped(module: Module, functions: Sequence[FunctionDefinition]) -> list[tuple[FunctionDefinition, ...]]:
    groups: list[set[FunctionDefinition]] = []
    for function in functions:
        kin = {function, *module.reached_from(function.uses)}.intersection(functions)
        kin |= {f for f in functions if (f.owner and f.owner is function.owner) or f.name == function.name}
        joined = kin.union(*(group for group in groups if group & kin))
        groups = [*(group for group in groups if not group & kin), joined]
    return [tuple(function for function in functions if function in group) for group in groups]


def _about(
    group: FunctionGroup, groups: Sequence[FunctionGroup], requirements: Sequence[str]
) -> Iterator[str]:
    """A requirement belongs to the functions that it names. One that names none, to its file's or the only ones."""
    for requirement in requirements:
        words = _words([requirement])
        named = [g for g in groups if any(not words.isdisjoint(f.name.split(".")) for f in g.functions)]
        by_file = [g for g in groups if PurePosixPath(g.path).name in requirement]
        if group in (named or by_file or (groups if len(groups) == 1 else [])):
            yield requirement


def _is_public(function: FunctionDefinition) -> bool:
    return not function.node.name.startswith("_") or function.node.name.endswith("__")


def _words(texts: Sequence[str]) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts), re.ASCII))
