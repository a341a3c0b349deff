"""What a task keeps between commands, so that it can be vetted again after an answer."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from testgen.frameworks.python.drafts.cases import Case
from testgen.frameworks.python.suites.checks import check_id, checks_file, checks_path
from testgen.support.errors import InputError
from testgen.support.files import write_atomic
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged, read_record, version_of, write_record
from testgen.vetting.materials import Policy
from testgen.vetting.report import VetReport
from testgen.vetting.vet import Vetting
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
    more_drafts: Sequence[Change] = ()
    """Changes to the base's test side, and further plain drafts."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Why a witness does not apply, by name."""
    in_repository: bool = False
    """The witnesses may change any source, and no one file is the solution."""
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class StoredAnswers:
    answers: dict[str, str] = field(default_factory=dict)
    tests: dict[str, str] = field(default_factory=dict)
    """For an answer about a test, a digest of the test. It does not carry over to another of that name."""


def load_answers(state: TaskState) -> StoredAnswers:
    record = state.part("answers") or {}
    parts = [record.get(name, {}) for name in ("answers", "tests")]
    if not all(isinstance(part, dict) and all(isinstance(v, str) for v in part.values()) for part in parts):
        raise damaged(state.place_of("answers"))
    return StoredAnswers(*parts)


def save_answers(state: TaskState, stored: StoredAnswers) -> None:
    state.save_part("answers", **asdict(stored))


def load_inputs(state: TaskState) -> VetInputs:
    path = state.private / "inputs.json"
    if not path.exists():
        raise InputError(
            f"The task {state.task.name} has not been vetted on this machine. Run `testgen vet` or `generate` first."
        )
    record = read_record(path)
    try:
        del record["format"]
        changes = {part: _decoded(record.get(part, {})) for part in ("witnesses", "more_drafts")}
        record.update(changes, policy=Policy(**record["policy"]))
        return VetInputs(**record)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise damaged(path) from None


def load_report(state: TaskState) -> dict[str, Any] | None:
    """The last vet report as JSON, with `asked`: the key of every question shown so far, by id."""
    path = state.private / "report.json"
    return read_record(path) if path.exists() else None


def qualified_witnesses(state: TaskState) -> list[Change]:
    """Those of the last vetting, as changes to the base."""
    names = {w["name"] for w in (load_report(state) or {}).get("witnesses", ()) if w["qualified"]}
    return [witness for witness in load_inputs(state).witnesses if witness.name in names] if names else []


def save_vetting(
    state: TaskState, inputs: VetInputs, vetting: Vetting, report: VetReport, written: Mapping[str, str]
) -> None:
    changes = {"witnesses": _encoded(inputs.witnesses), "more_drafts": _encoded(inputs.more_drafts)}
    write_record(
        state.private / "inputs.json", **(vars(inputs) | changes | {"policy": asdict(inputs.policy)})
    )
    asked = (load_report(state) or {}).get("asked", {}) | {
        question.id: question.key for question in report.questions
    }
    survivors = vetting.kills.survivors if vetting.kills else ()
    notes = {"asked": asked, "survivors": survivors, "written": written, "own_suite": vetting.target.suite}
    path = state.private / "report.json"
    # With a vote for each witness and test it is large, and indenting takes ten times as long as writing.
    write_atomic(path, json.dumps({"format": version_of(path), **report.to_json(), **notes}))
    _save_held_back(state, vetting)


def _save_held_back(state: TaskState, vetting: Vetting) -> None:
    """`source` is a test file to run at `path`, in which the Nth of `tests` checks the Nth claim."""
    cases = [Case(str(claim), "derived", (claim,)) for claim in vetting.held_back]
    write_record(
        state.private / "held_back.json",
        claims=[asdict(claim) for claim in vetting.held_back],
        path=checks_path(vetting.target),
        tests=[check_id(vetting.target, number) for number in range(len(cases))],
        source=checks_file(cases, vetting.target),
    )


def _encoded(changes: Sequence[Change]) -> dict[str, dict[str, str | None]]:
    return {
        change.name: {
            path: None if data is None else b64encode(data).decode() for path, data in change.files.items()
        }
        for change in changes
    }


def _decoded(record: Mapping[str, Mapping[str, str | None]]) -> list[Change]:
    return [
        Change(name, {path: None if text is None else b64decode(text) for path, text in files.items()})
        for name, files in record.items()
    ]
