"""Read trials from TestGen's folders and from Harbor's jobs, as the rows that the store would hold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from testgen.agent_cli.transcripts.events import mapping, text_of
from testgen.experiments.audit.auditing import audit
from testgen.experiments.audit.folders import trials_in
from testgen.store import Trial
from testgen.support.errors import InputError
from testgen.support.files import read_json, read_text
from testgen.tasks.layout import DEFAULT_SUITE
from testgen.tasks.sets.harbor import read_harbor_task

FORMAT = 1
_MAX_RESULT_BYTES = 64_000_000
_OUT_OF_TIME = "AgentTimeoutError"


def read_trials(paths: Sequence[Path]) -> list[Trial]:
    """Every trial in or below these folders. One that is unfinished or damaged comes back with an `error`."""
    folders: dict[Path, None] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such folder. Check the path.")
        if not (found := trials_in(path.parent if path.name == "result.json" else path)):
            raise InputError(f"{path}: holds no trials. Name a folder from `testgen run` or `harbor run`.")
        folders |= dict.fromkeys(folder.resolve() for folder in found)
    return [*map(_trial, folders)]


def own_result(folder: Path) -> dict[str, Any]:
    """What TestGen recorded of a trial, under `testgen run` or under Harbor. Empty for anyone else's."""
    result = _json(folder / "result.json")
    return result if "format" in result else _json(folder / "agent" / "testgen_result.json")


def task_source(folder: Path) -> tuple[str, str]:
    """The path of the trial's task or task set, and the task's id. Either may be empty."""
    source = mapping(own_result(folder).get("source"))
    config = mapping(mapping(_json(folder / "result.json").get("config")).get("task"))
    return text_of(source.get("path")) or text_of(config.get("path")), text_of(source.get("id"))


def _trial(folder: Path) -> Trial:
    blank = Trial(task_id=folder.name.partition("__")[0], agent="unknown", protocol=False, folder=str(folder))
    try:
        result, own = _json(folder / "result.json"), own_result(folder)
    except InputError:
        return replace(blank, error="its result cannot be read")
    if own.get("format", FORMAT) != FORMAT:
        raise InputError(f"{folder}: written by a newer TestGen (format {own['format']}). Upgrade TestGen.")
    trial = _from_testgen(blank, own) if own else _from_transcript(blank)
    if "format" in result:
        return trial
    return _from_harbor(trial, result) if "task_name" in result else _from_reward_file(trial)


def _from_testgen(blank: Trial, result: dict[str, Any]) -> Trial:
    reward, tokens, passed = (
        _number(result.get("reward")),
        _number(result.get("tokens")),
        result.get("tests_passed"),
    )
    is_broken = reward is None and (result.get("reward") is not None or result.get("verified") is True)
    return replace(
        blank,
        task_id=text_of(result.get("task_id")) or blank.task_id,
        difficulty=text_of(result.get("difficulty")) or None,
        agent=text_of(result.get("agent")) or blank.agent,
        model=text_of(result.get("model")) or None,
        protocol=result.get("protocol") is not False,
        reward=reward,
        error=text_of(result.get("error")) or ("the verifier gave no reward" if is_broken else None),
        tests_passed=passed if isinstance(passed, bool) else None,
        validation={"depth": text_of(result.get("depth"))},
        iterations=int(_number(result.get("iterations")) or 0),
        tokens=None if tokens is None else int(tokens),
        cost=_number(result.get("cost")),
        seconds=_number(result.get("seconds")) or 0.0,
        overlap=mapping(result.get("overlap")) or None,
    )


def _from_transcript(blank: Trial) -> Trial:
    """Nobody recorded whether this trial was under the protocol, so its assumptions or its suite must show it."""
    try:
        found = audit(blank.folder)
    except InputError:
        return blank
    protocol = found.describe_found or any(name.endswith(DEFAULT_SUITE) for name in found.suite)
    return replace(
        blank,
        protocol=protocol,
        tests_passed=found.tests_passed,
        iterations=found.iteration_count,
        validation={"depth": found.depth},
    )


def _from_harbor(trial: Trial, result: dict[str, Any]) -> Trial:
    agent, usage = mapping(result.get("agent_info")), mapping(result.get("agent_result"))
    reward = _reward(mapping(mapping(result.get("verifier_result")).get("rewards")))
    failure = text_of(mapping(result.get("exception_info")).get("exception_type"))
    if failure == _OUT_OF_TIME and reward is not None:  # it failed or passed in the time that it had
        failure = ""
    counts = [_number(usage.get(name)) for name in ("n_input_tokens", "n_output_tokens")]
    return replace(
        trial,
        task_id=text_of(result.get("task_name")) or trial.task_id,
        difficulty=trial.difficulty or _difficulty(Path(trial.folder)),
        agent=text_of(agent.get("name")) or trial.agent,
        model=text_of(mapping(agent.get("model_info")).get("name")) or trial.model,
        reward=reward,
        error=failure or trial.error or (None if reward is not None else "the verifier gave no reward"),
        tokens=int(sum(filter(None, counts))) or trial.tokens,
        cost=cost if (cost := _number(usage.get("cost_usd"))) is not None else trial.cost,
        seconds=_seconds(mapping(result.get("agent_execution"))) or trial.seconds,
    )


def _from_reward_file(trial: Trial) -> Trial:
    folder = Path(trial.folder)
    verifier, reward = folder / ("logs/verifier" if (folder / "logs").is_dir() else "verifier"), None
    if (folder / "instruction.md").exists() or (folder / "config.json").exists():
        return replace(trial, error="it did not finish")  # both runners write result.json last
    with suppress(InputError, ValueError):
        has_json = (verifier / "reward.json").exists()
        reward = (
            _reward(_json(verifier / "reward.json"))
            if has_json
            else float(read_text(verifier / "reward.txt"))
        )
    return (
        replace(trial, error="the verifier gave no reward")
        if _number(reward) is None
        else replace(trial, reward=reward)
    )


def _reward(rewards: dict[str, Any]) -> float | None:
    """Of several with other names, the least: a task is solved when all its parts are."""
    values = [_number(rewards["reward"])] if "reward" in rewards else [*map(_number, rewards.values())]
    return None if None in values else min((value for value in values if value is not None), default=None)


def _difficulty(folder: Path) -> str | None:
    path = task_source(folder)[0]
    with suppress(InputError):
        return read_harbor_task(Path(path)).difficulty if path else None
    return None


def _seconds(timing: dict[str, Any]) -> float:
    try:
        start, end = (datetime.fromisoformat(timing[name]) for name in ("started_at", "finished_at"))
        return (end - start).total_seconds()
    except (KeyError, TypeError, ValueError):
        return 0.0


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e100 else None


def _json(path: Path) -> dict[str, Any]:
    return mapping(read_json(path, _MAX_RESULT_BYTES)) if path.is_file() else {}
