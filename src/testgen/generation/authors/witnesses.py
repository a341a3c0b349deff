"""What a witness is shown, and how a reply becomes one."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from testgen import roles
from testgen.generation.authors.calling import Caller
from testgen.generation.facts import TaskFacts
from testgen.generation.modules import bound_names, forgotten_imports, merge_definitions
from testgen.models import Text, extract_code
from testgen.support.calls import parse_python
from testgen.support.files import text_or_empty
from testgen.support.markdown import find_fences
from testgen.support.text import plain_line
from testgen.tasks.records import Example
from testgen.vetting.witnesses import witness_from_source
from testgen.workspace import Change

MAX_WAVES = 3
TEMPERATURE = 0.8
"""Witnesses are worth only as much as they are independent, whatever the drafter's temperature."""

_OTHER_FILE = re.compile(r"\s*# file: *(\S+\.py)\s*\n")
_EMPTIED_FENCE = re.compile(r"(?m)^```\w+\n\s*```$|^```\n\s*```$")
_LEAD_IN = re.compile(r"(?im)^[ #*]*(?:for )?examples?[:*]*\s*(?=^#|\"\"\"|\Z)")


def next_number(witnesses: Iterable[Change]) -> int:
    """It is the next request's seed, so that no reply comes back from the cache as a new witness."""
    return max((int(n) for w in witnesses if (n := w.name.rpartition("-")[2]).isdecimal()), default=0)


def without_examples(description: str, examples: Iterable[Example]) -> tuple[str, list[Example]]:
    """The description without those of the examples that have lines to themselves, and which those were."""
    removed = []
    for example in examples:
        own_lines = rf"(?m)^[ \t>*`-]*(?:assert )?{re.escape(example.quote)}[ \t`.,;]*$\n?"
        description, count = re.subn(own_lines, "", description) if example.quote else (description, 0)
        removed += [example] * bool(count)
    return _LEAD_IN.sub("", _EMPTIED_FENCE.sub("", description)).strip(), removed


def read_witnesses(replies: Sequence[tuple[int, Text]], facts: TaskFacts, caller: Caller) -> list[Change]:
    """Those of the numbered replies that hold an attempt. If none does, the user hears why."""
    read = (read_witness(f"witness-{number + 1}", text, facts) for number, text in replies)
    found = [witness for witness in read if witness]
    if replies and not found:
        cut = sum(text.truncated for _, text in replies)
        cause = (
            f"{cut} of them cut off"
            if cut
            else f"the first begins {plain_line(replies[0][1].content)[:80]!r}"
        )
        caller.warn(
            f"None of {len(replies)} replies held a solution that could serve as a witness ({cause})."
        )
    return found


def read_witness(name: str, reply: Text, facts: TaskFacts) -> Change | None:
    """None if the reply holds no attempt at the task."""
    if reply.truncated:
        return None
    if not facts.target.module:
        return _data_witness(name, reply.content, facts.solution)
    others = dict(_other_files(reply.content, facts))
    own = others.pop(facts.solution, None) or extract_code(_without_other_files(reply.content))
    tree = parse_python(own)
    if tree is None or not _attempts(tree, facts):
        return None
    files = {
        path: merge_definitions(text_or_empty(facts.target.task.workspace / path), text)
        for path, text in others.items()
    }
    files[facts.solution] = _with_imports(merge_definitions(facts.existing, own))
    if files[facts.solution].split() == facts.existing.split():
        return None  # it would vouch for the very behaviour that the task is to change
    return Change(name, {path: text.encode(errors="replace") for path, text in files.items()})


def _attempts(tree: ast.Module, facts: TaskFacts) -> bool:
    defined = {name for node in tree.body for name in bound_names(node)}
    if facts.kind == "program":
        return any(isinstance(node, ast.Call) for node in ast.walk(tree))
    if facts.existing or not facts.functions:
        return bool(defined)
    return not defined.isdisjoint(function.name for function in facts.functions)


def _with_imports(source: str) -> str:
    tree = parse_python(source)
    missing = forgotten_imports(tree) if tree else []
    return merge_definitions(source, "\n".join(missing)) if missing else source


def _data_witness(name: str, reply: str, solution: str) -> Change | None:
    """The file itself, or a script that writes it. Without a fence, neither can be told from prose."""
    bodies = [fence.body for fence in find_fences(reply) if fence.body.strip()]
    for body in bodies:
        if PurePosixPath(solution).name in body and re.search(r"open\(|write", body) and parse_python(body):
            return witness_from_source(name, _with_imports(body), solution)
    content = max(bodies, key=len, default="").strip("\n")
    return Change(name, {solution: f"{content}\n".encode(errors="replace")}) if content else None


def _other_files(reply: str, facts: TaskFacts) -> Iterator[tuple[str, str]]:
    """Blocks that begin `# file: PATH`. A witness may change the project's code, and never its tests."""
    for fence in find_fences(reply):
        path = match[1] if (match := _OTHER_FILE.match(fence.body)) else ""
        is_test = roles.is_test_side(facts.target.task.workspace, path)
        if path == facts.solution or (path in facts.survey.files and not is_test):
            yield path, fence.body


def _without_other_files(reply: str) -> str:
    for fence in reversed(find_fences(reply)):
        if _OTHER_FILE.match(fence.body):
            reply = reply[: fence.start] + reply[fence.end :]
    return reply
