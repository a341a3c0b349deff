"""What an agent is told, and which files the builtin one may rewrite."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from testgen.agents import Assignment, Builtin
from testgen.frameworks import function_of
from testgen.workflow.definitions import read_module
from testgen.workflow.executing.records import Iteration, Job
from testgen.workflow.paths import CodeTarget, is_source, parse_target
from testgen.workflow.text import render
from testgen.workspace.listing import list_files

_MAX_FILES = 12
_MAX_SOURCES = 5
_ANSWERS = 3
"""How often the builtin agent may ask its model for one usable change."""
_NARROW_ITERATIONS = 3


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
    names = (PurePosixPath(path) for path in files)
    beside = [str(path.with_name(f"{path.stem}.requirements.test{path.suffix}")) for path in names]
    return _assignment(job, render("write_tests", job=job, framework=framework, files=files), beside)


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


def _assignment(job: Job, text: str, files: Sequence[str]) -> Assignment:
    unique = list(dict.fromkeys(files))[:_MAX_FILES]
    return Assignment(text, job.options.agent_seconds, unique or Assignment.files, rounds=_ANSWERS)
