"""Trials with their curves, and one trial with why it ended as it did."""

import json
import re
from collections import Counter
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

from starlette.exceptions import HTTPException

from testgen.agent_cli.transcripts.events import mapping, text_of
from testgen.dashboard.fields import PAGE_SIZE, Pager, Query
from testgen.experiments.trials.curves.compute import CHECK_A_TASK, compute_curves, depth_of
from testgen.experiments.trials.curves.plots import charts_of
from testgen.experiments.trials.curves.records import arm_rows
from testgen.store import Store, Trial
from testgen.store.events import TRIAL_SAVED
from testgen.support.config.settings import FULL
from testgen.support.text import clipped, count
from testgen.tasks.layout import inside

_SHOWN_BYTES, _READ_BYTES = 60_000, 20_000_000
_MAX_STEPS, _MAX_STEP_CHARS = 200, 3000
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# As pytest, unittest, `go test`, cargo and TAP name a test that failed.
_FAILED = re.compile(
    r"^(?:(?:FAILED|ERROR|FAIL:|ERROR:|\s*--- FAIL:|\s*not ok \d+(?: -)?) +(?!\()(?P<name>.+?)(?: - (?P<why>.*))?"
    r"|test (?P<rust>\S+) \.\.\. FAILED)$",
    re.M,
)


class TrialFolder:
    """What a trial left. An agent had a hand in it, so any file may be missing, huge, or a link to elsewhere."""

    def __init__(self, trial: Trial) -> None:
        self.trial, self._root = trial, Path(trial.folder)

    @property
    def exists(self) -> bool:
        return self._root.is_dir()

    @cached_property
    def result(self) -> dict[str, Any]:
        return self._json("result.json")

    @property
    def was_audited(self) -> bool:
        """Only a trial with the protocol is, and only once its agent has had a turn."""
        return self.trial.protocol and not self.trial.error

    @property
    def depth(self) -> str | None:
        return depth_of(self.trial)

    @property
    def checks_the_task(self) -> bool:
        return self.trial.agent in CHECK_A_TASK

    @property
    def why(self) -> str:
        """In a few words, for a trial that was not solved."""
        trial = self.trial
        if trial.error or (trial.reward or 0) >= 1:
            return clipped(trial.error or "", 120)
        causes = ["ran out of time"] if self.result.get("timed_out") else ["the agent crashed"] * self.crashed
        if trial.reward is None:
            causes.append("its own tests did not pass")
        elif self.failed_tests:
            causes.append(f"{count(len(self.failed_tests), 'hidden test')} failed")
        return ", ".join(causes)

    @property
    def crashed(self) -> bool:
        """A command that exits with an error has had its try, so its trial has no `error`."""
        is_command = self.trial.agent in ("command", *CHECK_A_TASK) and not self.result.get("timed_out")
        return is_command and len(self.steps) == 1 and self.steps[0].failed

    @cached_property
    def failed_tests(self) -> dict[str, str]:
        """Each with its message, from the source that says most. A verifier need not leave a report."""
        return self._failed_in_junit() or self._failed_in_ctrf() or self._failed_in_output()

    def _failed_in_junit(self) -> dict[str, str]:
        with suppress(ElementTree.ParseError):
            cases = ElementTree.fromstring(self._text("logs/verifier/junit.xml", _READ_BYTES)).iter(
                "testcase"
            )
            faults = ((case, each) for case in cases for each in case if each.tag in ("failure", "error"))
            return {
                case.get("name", ""): fault.get("message", "").partition("\n")[0] for case, fault in faults
            }
        return {}

    def _failed_in_ctrf(self) -> dict[str, str]:
        tests = _records(mapping(self._json("logs/verifier/ctrf.json").get("results")).get("tests"))
        failed = (test for test in tests if test.get("status") == "failed")
        return {text_of(test.get("name")): text_of(test.get("message")) for test in failed}

    def _failed_in_output(self) -> dict[str, str]:
        return {m["name"] or m["rust"]: m["why"] or "" for m in _FAILED.finditer(self.verifier_output)}

    @cached_property
    def verifier_output(self) -> str:
        return self._text("logs/verifier/test-stdout.txt")

    @property
    def instruction(self) -> str:
        return self._text("instruction.md")

    @property
    def agent_logs(self) -> dict[str, str]:
        names = sorted(f"logs/agent/{path.name}" for path in self._root.glob("logs/agent/*.txt"))
        return {name: text for name in names[:5] if (text := self._text(name)).strip()}

    @cached_property
    def steps(self) -> list[SimpleNamespace]:
        """The agent's last."""
        steps = _records(self._json("logs/agent/trajectory.json").get("steps"))
        return [_step(step) for step in steps if step.get("source") == "agent"][-_MAX_STEPS:]

    def _text(self, name: str, limit: int = _SHOWN_BYTES) -> str:
        """The end of a file, which is where a log says what went wrong."""
        with suppress(OSError):
            if inside(self._root, name) and (path := self._root / name).is_file():
                with path.open("rb") as file:
                    skipped = file.seek(max(0, path.stat().st_size - limit))
                    text = _COLOURS.sub("", file.read(limit).decode(errors="replace"))
                return f"[The first {skipped:,} bytes are left out.]\n{text}" if skipped else text
        return ""

    def _json(self, name: str) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            return mapping(json.loads(self._text(name, _READ_BYTES)))
        return {}


def _records(value: object) -> list[dict[str, Any]]:
    return [mapping(each) for each in value] if isinstance(value, list) else []


def _step(step: dict[str, Any]) -> SimpleNamespace:
    call = next(iter(_records(step.get("tool_calls"))), {})
    result = next(iter(_records(mapping(step.get("observation")).get("results"))), {})
    arguments = mapping(call.get("arguments"))
    given = text_of(arguments.get("command")) or "\n".join(f"{k}: {v}" for k, v in arguments.items())
    output = _COLOURS.sub("", text_of(result.get("content"))).strip()
    return SimpleNamespace(
        message=clipped(text_of(step.get("message")).strip(), _MAX_STEP_CHARS),
        tool=text_of(call.get("function_name")),
        given=clipped(given.strip(), _MAX_STEP_CHARS),
        output="..." * (len(output) > _MAX_STEP_CHARS) + output[-_MAX_STEP_CHARS:],
        failed=bool(mapping(result.get("extra")).get("is_error")),
    )


def trial_page(store: Store, query: Query) -> TrialFolder:
    trial = store.trials.get(query.number("trial_id") or 0)
    if trial is None:
        raise HTTPException(404, "There is no trial with this id.")
    return TrialFolder(trial)


def trials_page(store: Store, query: Query) -> SimpleNamespace:
    agent, saved = query.text("agent"), store.events.latest(TRIAL_SAVED)
    page = store.trials.page(agent=agent, limit=PAGE_SIZE, offset=query.offset())
    return SimpleNamespace(
        agent=agent,
        trials=[*map(TrialFolder, page.items)],
        pager=Pager(page.total, query.offset()),
        summary=_summary(store, agent, saved.id if saved else None, page.total),
    )


@lru_cache(maxsize=8)
def _summary(store: Store, agent: str | None, *version: int | None) -> SimpleNamespace:
    """The intervals are bootstrapped, which is slow. Saving any trial, even again, gives a new `version`."""
    everything = store.trials.all()
    trials = [trial for trial in everything if agent in (None, trial.agent)]
    kinds = Counter(kind for trial in trials for kind in sorted({found["kind"] for found in trial.findings}))
    curves = compute_curves(trials)
    counted = [trial for trial in trials if trial.agent not in CHECK_A_TASK] or trials
    rewards = [trial.reward for trial in counted if trial.reward is not None and not trial.error]
    return SimpleNamespace(
        agents=sorted({trial.agent for trial in everything}),
        verified=len(rewards),
        solved=sum(reward >= 1 for reward in rewards),
        of_the_task=sum(trial.agent in CHECK_A_TASK for trial in trials),
        curves=curves,
        depths=arm_rows(curves.depths) if set(curves.depths) - {FULL} else None,
        charts=charts_of(curves),
        findings=kinds.most_common(),
    )
