"""What a task keeps between commands, so that it can be vetted again after an answer."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.suites.checks import checks_file, checks_path
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged, read_record, write_record
from testgen.vetting.report import VetReport
from testgen.vetting.vet import Policy, Vetting
from testgen.workspace import Change


@dataclass(frozen=True)
class VetInputs:
    """What was vetted, and how."""

    draft: str
    draft_name: str
    witnesses: Sequence[Change]
    policy: Policy = field(default_factory=Policy)
    leave_out: Sequence[str] = ()
    """Workspace paths that are TestGen's own materials, and no part of the project."""
    out: str | None = None
    """Where the suite goes, if that is outside the workspace."""


@dataclass(frozen=True)
class StoredAnswers:
    answers: dict[str, str] = field(default_factory=dict)
    tests: dict[str, str] = field(default_factory=dict)
    """For an answer about a test, a digest of the test. It does not carry over to another of that name."""


def load_answers(state: TaskState) -> StoredAnswers:
    path = state.folder / "answers.json"
    record = read_record(path) if path.exists() else {}
    parts = [record.get(name, {}) for name in ("answers", "tests")]
    if not all(isinstance(part, dict) and all(isinstance(v, str) for v in part.values()) for part in parts):
        raise damaged(path)
    return StoredAnswers(*parts)


def save_answers(state: TaskState, stored: StoredAnswers) -> None:
    write_record(state.folder / "answers.json", **asdict(stored))


def load_inputs(state: TaskState) -> VetInputs:
    path = state.private / "inputs.json"
    if not path.exists():
        raise InputError(
            f"The task {state.task.name} has not been vetted on this machine. Run `testgen vet` or `generate` first."
        )
    record = read_record(path)
    try:
        witnesses = [Change(name, _decoded(files)) for name, files in record["witnesses"].items()]
        policy = Policy(**record["policy"])
        return VetInputs(
            record["draft"], record["draft_name"], witnesses, policy, record["leave_out"], record["out"]
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        raise damaged(path) from None


def load_report(state: TaskState) -> dict[str, Any] | None:
    """The last vet report as JSON, with `asked`: the key of every question shown so far, by id."""
    path = state.private / "report.json"
    return read_record(path) if path.exists() else None


def save_vetting(state: TaskState, inputs: VetInputs, vetting: Vetting, report: VetReport) -> None:
    witnesses = {witness.name: _encoded(witness.files) for witness in inputs.witnesses}
    write_record(state.private / "inputs.json", **(asdict(inputs) | {"witnesses": witnesses}))
    asked = (load_report(state) or {}).get("asked", {}) | {
        question.id: question.key for question in report.questions
    }
    survivors = vetting.kills.survivors if vetting.kills else ()
    write_record(state.private / "report.json", **report.to_json(), asked=asked, survivors=survivors)
    _save_held_back(state, vetting)


def _save_held_back(state: TaskState, vetting: Vetting) -> None:
    """`source` is a pytest file to run at `path`, whose `test_N` checks the Nth claim."""
    cases = [Case(str(claim), "derived", (claim,)) for claim in vetting.held_back]
    write_record(
        state.private / "held_back.json",
        claims=[asdict(claim) for claim in vetting.held_back],
        path=checks_path(vetting.target),
        source=checks_file(cases, vetting.target),
    )


def _encoded(files: Mapping[str, bytes | None]) -> dict[str, str | None]:
    return {path: None if data is None else base64.b64encode(data).decode() for path, data in files.items()}


def _decoded(files: Mapping[str, str | None]) -> dict[str, bytes | None]:
    return {path: None if text is None else base64.b64decode(text) for path, text in files.items()}
