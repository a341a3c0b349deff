"""Turn a worker's replies into records. They passed through untrusted code, so all is checked."""

import functools
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

from testgen.frameworks.mutating import Coverage
from testgen.frameworks.python.runner.worker import Message
from testgen.frameworks.records import Outcome, Run, Status
from testgen.support.calls import NotLiteralError, parse_literal
from testgen.support.errors import InputError, RunnerError
from testgen.workspace import Project

NOTHING_RAN = "While the tests were being loaded: "
_SCRATCH = re.compile(r"(?:/[^/\s'\"]{1,255}){0,20}/testgen-\w+/(?:worker-\w+|shared)(?:/workspace)?/?")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=[>;,])")
"""It differs from run to run, and messages are compared to tell whether two failures are the same."""
_WORST_LAST = ("passed", "xpassed", "skipped", "xfailed", "failed", "error", "timeout", "crashed")
_STATUSES = frozenset(get_args(Status))


@dataclass(frozen=True)
class Observation:
    """What one call gave on one solution.

    `text` is a canonical literal for `value`, an exception's name for `raises`, and the type's name
    for `opaque` (a result that no literal spells, or a huge one). `unloaded` means that the solution
    could not be imported or lacks the function.
    """

    kind: Literal["value", "raises", "opaque", "timeout", "crashed", "unloaded"]
    text: str = ""


def check(reply: Message, project: Project) -> None:
    """Raise if the reply is no result at all."""
    python = project.python
    if "wrong_command" in reply:
        raise InputError(
            f"The test command {reply['wrong_command']}\n"
            "Give the command that runs the project's tests with --test-command."
        )
    if "no_runner" in reply:
        name, cause = reply["no_runner"]
        raise RunnerError(
            f"{python}: cannot import {name} ({cause}). "
            f"Install it with `{python} -m pip install {name}`, or choose another interpreter with --python."
        )
    if "broken" in reply:
        raise RunnerError(f"The test runner broke. Please report this:\n{reply['broken']}")
    with _well_formed():
        for name, file in reply.get("foreign", {}).items():
            raise RunnerError(
                f"`{name}` was loaded from {file}, not from the solution under test, so the results would "
                "mean nothing. Rename the solution, or remove the other module from the import path."
            )


def read_run(reply: Message, *, own_settings: bool) -> Run:
    """`own_settings` says that the solution brought pytest settings, so a refusal is its fault."""
    if "refusal" in reply and not own_settings:
        raise RunnerError(
            f"pytest refused to start. Correct the project's pytest settings.\n{reply['refusal']}"
        )
    with _well_formed():
        error = "\n".join(dict.fromkeys(reply.get("unloaded_files", ()))) or str(reply.get("refusal", ""))
        outputs = read_outputs(reply, list(reply.get("outputs", ())))
        if "unloaded" in reply:
            cause = " ".join(_ADDRESS.sub("", error or reply["unloaded"][1]).split())
            return Run({}, NOTHING_RAN + cause, outputs=outputs)
        outcomes = {
            str(path): Outcome("skipped", "", str(why)) for path, why in reply.get("skipped_files", ())
        }
        for node, result in zip(reply["steps"], reply["results"], strict=True):
            outcome = _outcome(*result[:4])
            earlier = outcomes.setdefault(str(node), outcome)
            if _WORST_LAST.index(outcome.status) > _WORST_LAST.index(earlier.status):
                outcomes[node] = outcome
        return Run(outcomes, error, outputs=outputs)


def without_places(run: Run, project: Project) -> Run:
    """Ids and messages go into records that are committed and compared, so they name no folder of this machine."""
    places = {project.root, project.python.parent.parent, Path(sys.prefix), Path(sys.base_prefix)}
    prefixes = sorted((f"{place}/" for place in places if len(place.parts) > 2), key=len, reverse=True)

    def relative(text: str) -> str:
        if "/" in text:
            text = _SCRATCH.sub("", text) if "/testgen-" in text else text
            for prefix in prefixes:
                text = text.replace(prefix, "")
        return text

    outcomes = {
        relative(test) if "[" in test else test: replace(o, message=relative(o.message))
        if "/" in o.message
        else o
        for test, o in run.outcomes.items()
    }
    return replace(run, outcomes=outcomes, collection_error=relative(run.collection_error))


def read_coverage(reply: Message, paths: Sequence[str]) -> dict[str, Coverage]:
    """From what `inside/tracing.py` gave for each test."""
    with _well_formed():
        results = zip(reply.get("steps", ()), reply.get("results", ()), strict=True)
        traces = {test: result[4] for test, result in results if result[4:]}
        found = {}
        for path in paths:
            seen = {test: trace[path] for test, trace in traces.items() if path in trace}
            found[path] = Coverage(
                {test: frozenset(lines) for test, (lines, _, _) in seen.items()},
                frozenset(reply.get("loading", [{}])[0].get(path, [()])[0]),
                frozenset(line for _, shared, _ in seen.values() for line in shared),
                frozenset(test for test, (_, _, blind) in seen.items() if blind),
            )
        return found


def read_observations(reply: Message, count: int) -> list[Observation]:
    if "unloaded" in reply:
        return [Observation("unloaded")] * count
    with _well_formed():
        return [
            _observation(kind, text) for (kind, text), _ in zip(reply["results"], range(count), strict=True)
        ]


def read_outputs(reply: Message, wanted: Sequence[str]) -> dict[str, bytes]:
    with _well_formed():
        outputs = reply.get("outputs", {})
        return {name: outputs[name].encode("latin-1") for name in wanted if name in outputs}


def _outcome(status: Any, message: str, exception: str = "", seconds: float = 0.0) -> Outcome:
    if status not in _STATUSES:
        raise ValueError(status)
    return Outcome(status, str(exception), _ADDRESS.sub("", str(message)), float(seconds))


@functools.lru_cache(maxsize=4096)
def _observation(kind: Any, text: str) -> Observation:
    """The text may end up in a suite, so it has to be a literal or a name."""
    if kind in ("timeout", "crashed", "unloaded"):
        return Observation(kind)
    if kind in ("raises", "opaque"):
        return Observation(
            kind, text if text.isidentifier() else "Exception" if kind == "raises" else "object"
        )
    try:
        parse_literal(text)
    except NotLiteralError:
        return Observation("opaque", "object")
    return Observation("value", text)


@contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise RunnerError(
            f"The test runner sent a malformed reply ({error!r}). Please report this."
        ) from None
