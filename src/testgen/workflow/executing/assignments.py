"""What an agent is told, and what the builtin one sees and may rewrite."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from testgen.agents import Assignment, Builtin, Workspace
from testgen.frameworks.new_tests import suite_near
from testgen.frameworks.python.syntax import Import, lines_of
from testgen.frameworks.records import function_of
from testgen.frameworks.sides import is_mixed
from testgen.workflow.definitions import FunctionDefinition, Module, parse_module, read_module, skeleton
from testgen.workflow.executing.job import Iteration, Job
from testgen.workflow.paths import CodeTarget, is_source, parse_target
from testgen.workflow.text import render
from testgen.workflow.tree_definitions import read_tree_module
from testgen.workspace.listing import list_files

_MAX_FILES = 12
_MAX_SOURCES = 5
_ANSWERS = 3
"""How often the builtin agent may ask its model for one usable change."""
_NARROW_ITERATIONS = 3
LONG_LINES = 150
_SHORT_BODY_LINES = 30


def has_small_model(job: Job) -> bool:
    return isinstance(job.options.agent, Builtin) and job.options.agent.model.profile.small


def to_write_afresh(job: Job, target: CodeTarget, tried: int) -> Assignment:
    return _assignment(job, render("afresh", name=target.function, tried=tried), [target.file])


def to_fix(
    job: Job, failures: Mapping[str, str], errors: Sequence[str], earlier: Sequence[Iteration]
) -> Assignment:
    template = "fix_small" if has_small_model(job) else "fix"
    # The builtin agent cannot open a test, and a failure's message seldom tells the input.
    sources = list(_test_sources(job, failures)) if isinstance(job.options.agent, Builtin) else []
    text = render(template, job=job, failures=failures, errors=errors, earlier=earlier, sources=sources)
    files = [target.file for target in likely_targets(job, failures, errors, len(earlier))]
    return _assignment(job, text, files)


def to_write_tests(job: Job, framework: str, files: Sequence[str]) -> Assignment:
    def place(path: PurePosixPath) -> str:
        usual = suite_near(job.session.root, f"{path.stem}_requirements", [str(path)])
        return usual or str(path.with_name(f"{path.stem}.requirements.test{path.suffix}"))

    mixed = [path for path in files if is_mixed(job.session.root, path)]
    text = render("write_tests", job=job, framework=framework, files=files, mixed=mixed)
    return _assignment(job, text, [place(PurePosixPath(path)) for path in files])


def to_build(job: Job, earlier: Sequence[Iteration]) -> Assignment:
    named = (parse_target(text, job.session.root) for text in (*job.task.targets, *job.task.focus_paths))
    files = [target.file for target in named if target and not (job.session.root / target.file).is_dir()]
    files = files or [target.file for target in job.targets]
    return _assignment(job, render("build", job=job, earlier=earlier), files)


def likely_targets(
    job: Job, failures: Mapping[str, str], errors: Sequence[str], tried: int
) -> list[CodeTarget]:
    """Those that the failures name and, once that has not helped, the others after them."""
    words = set(re.findall(r"[A-Za-z0-9]+", " ".join([*failures, *failures.values(), *errors]).lower()))
    everything = job.targets or [
        CodeTarget(path) for path in list_files(job.session.root) if is_source(job.session.root, path)
    ]

    def is_named(name: str) -> bool:
        return bool(name) and words.issuperset(re.findall(r"[a-z0-9]+", name.lower()))

    named = [target for target in everything if is_named(target.function.rpartition(".")[2])]
    named = named or [target for target in everything if is_named(PurePosixPath(target.file).stem)]
    return named if named and tried < _NARROW_ITERATIONS else list(dict.fromkeys([*named, *everything]))


def _test_sources(job: Job, tests: Iterable[str]) -> Iterator[str]:
    for test in list(dict.fromkeys(map(function_of, tests)))[:_MAX_SOURCES]:
        path, _, name = test.partition("::")
        if module := read_module(job.session.root, path):
            lines = module.source.split("\n")
            found = (f.lines for f in module.functions if f.name == name.replace("::", "."))
            yield from ("\n".join(lines[span.start - 1 : span[-1]]) for span in found)
        elif other := read_tree_module(job.session.root, path):
            written = (each for each in other.language.tests(other.data) if each.name == name)
            yield from (other.data[each.start : each.end].decode(errors="replace") for each in written)


def _assignment(job: Job, text: str, files: Sequence[str]) -> Assignment:
    unique = list(dict.fromkeys(files))[:_MAX_FILES]
    return Assignment(text, job.options.agent_seconds, unique or Assignment.files, rounds=_ANSWERS)


@dataclass(frozen=True)
class Excerpts(Workspace):
    """A workspace in which a long Python file seems to hold just its imports and its targets."""

    targets: Sequence[CodeTarget] = ()
    afresh: bool = False
    """In any file, show the targets without their bodies, and take only bodies back."""

    def can_start_afresh(self) -> bool:
        """Only a short function that its docstring describes can be written again without a look at it."""
        if len(self.targets) != 1:
            return False
        _, shown = replace(self, afresh=True)._shown(self.targets[0].file, super().read(self.targets[0].file))
        return len(shown) == 1 and bool(shown[0].docstring) and 0 < len(_body(shown[0])) <= _SHORT_BODY_LINES

    def read(self, path: str) -> str | None:
        text = super().read(path)
        module, shown = self._shown(path, text)
        if not module or not shown:
            return text
        lines, blocks, owner = module.source.split("\n"), [], None
        for function in shown:
            header = (
                [f"class {function.owner.name}:"]
                if function.owner not in (None, owner) and function.owner
                else []
            )
            blocks.append("\n".join(header + _lines(function, lines)))
            owner = function.owner
        imports = [
            line
            for n in module.tree.body
            if isinstance(n, Import)
            for line in lines[n.lineno - 1 : n.end_lineno]
        ]
        blocks = [skeleton(shown)] if self.afresh else blocks
        return "\n\n".join(filter(None, ["\n".join(imports), *blocks])) + "\n"

    def write(self, path: str, text: str) -> None:
        module, shown = self._shown(path, super().read(path))
        new = parse_module(text)
        super().write(path, _spliced(module, shown, new, self.afresh) if module and shown and new else text)

    def _shown(self, path: str, text: str | None) -> tuple[Module | None, list[FunctionDefinition]]:
        is_cut = text and path.endswith(".py") and (self.afresh or text.count("\n") > LONG_LINES)
        module = parse_module(text) if text and is_cut else None
        names = {target.function for target in self.targets if target.file == path}
        named = [f for f in module.functions if f.name in names] if module else []
        # One that is nested in another class or in an `if` could not be shown as it stands.
        plain = all((f.owner or f.node).col_offset == 0 for f in named) and len(named) == len(names)
        return module, named if plain else []


def _spliced(module: Module, shown: Sequence[FunctionDefinition], new: Module, bodies_only: bool) -> str:
    """The rest of the file keeps every byte. New functions and imports go above the first change."""
    lines, written = module.source.split("\n"), new.source.split("\n")
    versions = {function.name: function for function in new.functions}
    for old in reversed(shown):
        if version := versions.get(old.name):
            there, here = (_body(version), _body(old)) if bodies_only else (version.lines, old.lines)
            if there and here:
                lines[here.start - 1 : here[-1]] = _moved(
                    written[there.start - 1 : there[-1]], lines[here.start - 1]
                )
    known = {function.name for function in module.functions}
    helpers = [f for f in new.functions if f.name not in known and not f.owner]
    top = lines_of(shown[0].owner or shown[0].node).start - 1
    lines[top:top] = [line for helper in helpers for line in (*_lines(helper, written), "", "")]
    imports = [written[n.lineno - 1 : n.end_lineno] for n in new.tree.body if isinstance(n, Import)]
    after = max(
        (n.end_lineno or 0 for n in module.tree.body if isinstance(n, Import) and n.lineno <= top),
        default=top,
    )
    lines[after:after] = [line for block in imports if block[0] not in lines for line in block]
    return "\n".join(lines)


def _body(function: FunctionDefinition) -> range:
    """The lines after the signature and the docstring. Empty if the code shares a line with those."""
    head, code = function.node.body[0], function.node.body[bool(function.docstring) :]
    last_of_head = (head.end_lineno or 0) if function.docstring else function.node.lineno
    if not code or code[0].lineno <= last_of_head:
        return range(0)
    return range(lines_of(code[0]).start, function.lines.stop)


def _moved(block: Sequence[str], like: str) -> list[str]:
    """The block, with its first line indented as `like` is."""
    indent, depth = like.removesuffix(like.lstrip()), len(block[0]) - len(block[0].lstrip())
    return [indent + line[depth:] if line.strip() else "" for line in block]


def _lines(function: FunctionDefinition, lines: Sequence[str]) -> list[str]:
    return list(lines[function.lines.start - 1 : function.lines[-1]])
