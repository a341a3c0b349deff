"""Take from the task's last vetting what the verdict and appeals will need."""

import ast

from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.draft import Draft
from testgen.frameworks.python.drafts.target import Target, find_target
from testgen.guard.lock.vault import Vault
from testgen.support.calls import parse_call, parse_expression
from testgen.support.files import read_text
from testgen.tasks.examples import find_examples
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged, read_record
from testgen.vetting.saved import load_report, qualified_witnesses
from testgen.workspace import Project
from testgen.workspace.base import MAX_KEPT_BYTES


def target_of(state: TaskState, project: Project, draft: Draft) -> Target:
    examples = find_examples(state.task.description, state.task.solution)
    return find_target(state.task, state.suite, project, examples, draft)


def vetted_evidence(state: TaskState, project: Project) -> Vault:
    """Empty for a suite that was never vetted."""
    report, path = load_report(state), state.private / "held_back.json"
    if report is None or not path.exists():
        return Vault()
    record = read_record(path)
    try:
        checks = [check for test in report["tests"] if test["blocking"] for check in test["checks"]]
        return Vault(
            witnesses=[witness.digest for witness in qualified_witnesses(state)],
            held_back=[Claim(**claim) for claim in record["claims"]],
            checks_path=record["path"],
            checks_source=record["source"],
            preamble=target_of(state, project, _suite(state)).preamble() if record["claims"] else "",
            visible_calls=list(dict.fromkeys(filter(None, map(_call_in, checks)))),
        )
    except (KeyError, TypeError):
        raise damaged(path) from None


def _suite(state: TaskState) -> Draft:
    return Draft(
        read_text(state.task.workspace / state.suite, MAX_KEPT_BYTES), state.suite, state.task.description
    )


def _call_in(check: str) -> str:
    node = parse_expression(check)
    return str(parse_call(node.left) or "") if isinstance(node, ast.Compare) else ""
