"""Turn a worker's replies into records. They passed through untrusted code, so all is checked."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

from testgen.frameworks.mutating import Coverage
from testgen.frameworks.python.runner.records import Observation
from testgen.frameworks.python.runner.worker import Message
from testgen.frameworks.records import Outcome, Run, Status
from testgen.support.calls import NotLiteralError, parse_literal
from testgen.support.errors import RunnerError

_WORST_LAST = ("passed", "xpassed", "skipped", "xfailed", "failed", "error", "timeout", "crashed")
_STATUSES = frozenset(get_args(Status))


def check(reply: Message, python: Path) -> None:
    """Raise if the reply is no result at all."""
    if "no_pytest" in reply:
        raise RunnerError(
            f"{python}: cannot import pytest ({reply['no_pytest']}). "
            f"Install it with `{python} -m pip install pytest`, or choose another interpreter with --python."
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
        error = str(reply.get("collection_error") or reply.get("refusal") or "")
        outputs = read_outputs(reply, list(reply.get("outputs", ())))
        if "unloaded" in reply:
            why = error or f"While the tests were being imported: {reply['unloaded'][1]}"
            return Run({}, why, outputs=outputs)
        outcomes: dict[str, Outcome] = {}
        for node, result in zip(reply["steps"], reply["results"], strict=True):
            outcome = _outcome(*result[:4])
            earlier = outcomes.setdefault(str(node), outcome)
            if _WORST_LAST.index(outcome.status) > _WORST_LAST.index(earlier.status):
                outcomes[node] = outcome
        return Run(outcomes, error, outputs=outputs)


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
    return Outcome(status, str(exception), str(message), float(seconds))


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
