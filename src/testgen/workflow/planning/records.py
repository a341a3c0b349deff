"""What phases 2 and 3 keep on disk."""

import hashlib
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from testgen.support.errors import InputError
from testgen.tasks.stored import NewerFormatError
from testgen.workflow.testing import FoundFramework


class Stored(BaseModel):
    format: int = 1
    """Each kind of record has a version of its own. The default is the one that this release writes."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


class Summary(BaseModel):
    path: str
    content: str


class SourceTask(BaseModel):
    id: str
    title: str
    done: bool
    requirements: list[str]
    acceptance: list[str]


class ChangedFile(BaseModel):
    path: str
    status: str
    """`added`, `modified` or `deleted`; or `named`, if only the source's own files tell of it."""
    lines: list[tuple[int, int]] | None = None
    """First and last of each changed stretch. None stands for the whole file."""


class Context(Stored):
    """`context-package.json`."""

    session_id: str
    source_session_id: str | None
    since: str | None
    base_commit: str | None
    commits: list[str]
    summaries: list[Summary]
    plan: str | None
    tasks: list[SourceTask]
    changed_files: list[ChangedFile]
    test_files: list[str]
    test_configuration: list[str]
    test_framework: str | None
    frameworks: list[FoundFramework]
    warnings: list[str]

    @property
    def work_name(self) -> str:
        return self.source_session_id or f"the changes since {self.since}"

    @property
    def requirements(self) -> list[str]:
        return list(dict.fromkeys(text for task in self.tasks if task.done for text in task.requirements))

    @property
    def criteria(self) -> list[str]:
        return list(dict.fromkeys(text for task in self.tasks if task.done for text in task.acceptance))


class FoundGap(BaseModel):
    kind: Literal["uncovered", "mutant", "criterion", "unmeasured"]
    target: str
    """`file:function:lines` or `file`. Empty for a criterion that names no changed function."""
    detail: str


class View(BaseModel):
    analyst: str
    text: str = ""
    error: str = ""


class Findings(Stored):
    """`testgen-analysis.json`: what ANALYSIS_RESULTS.md is written from."""

    context_digest: str
    framework: str
    tally: str
    passed: bool
    cannot_run: str
    failures: dict[str, str]
    errors: list[str]
    targets: list[str]
    gaps: list[FoundGap]
    mutants: int
    other_languages: list[str]
    views: list[View]
    warnings: list[str]


S = TypeVar("S", bound=Stored)


def validated(kind: type[S], document: object, path: Path, remedy: str) -> S:
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > kind.model_fields["format"].default:
        raise NewerFormatError(f"{path}: written by a newer TestGen (format {version}). Upgrade TestGen.")
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: not as TestGen writes it ({details(error)}). {remedy}") from None


def details(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'top'}: {e['msg']}" for e in error.errors()[:4])
