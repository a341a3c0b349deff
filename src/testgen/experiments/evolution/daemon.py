"""Run the search in the background, one at a time for each store.

Whether it runs is asked of the system, so there is no stale state to clean up however it ended.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock
from pydantic import TypeAdapter

from testgen.experiments.evolution.plan import EvolutionProgress, Outage, SearchPlan
from testgen.models import open_model
from testgen.models.names import split_name
from testgen.store import EVOLUTION_PROGRESS, Store
from testgen.store.events import StoredEvent
from testgen.support.config import home
from testgen.support.errors import BackendError, InputError, ModelError, TestGenError
from testgen.support.events import Event, Notice
from testgen.support.processes import interrupt_once
from testgen.support.text import timestamp
from testgen.tasks.stored import read_record, write_record

_LOG_BYTES = 5_000_000
_STOP_SECONDS = 30
_START = f"from {__name__} import main; raise SystemExit(main())"


@dataclass(frozen=True)
class DaemonStatus:
    running: bool
    log: str
    pid: int | None = None
    started_at: str | None = None
    plan: dict[str, Any] | None = None
    model: str | None = None
    """That of the latest start, even if it has ended."""
    trouble: str | None = None
    """Why that start is waiting for its model or, once it is not running, the error that ended it."""


def log_path() -> Path:
    return home() / "evolve.log"


def start_daemon(plan: SearchPlan) -> DaemonStatus:
    """Check the plan, and return as soon as the daemon's process exists."""
    from testgen.experiments.evolution.search import check_plan

    if plan.dry_run:
        raise InputError("--dry-run writes nothing, and a daemon writes a log. Leave one of them out.")
    check_plan(plan)
    _check_models(plan)
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "evolve.lock"):
        if daemon_status().running:
            raise InputError(
                f"A daemon is already running on {home()}. See `testgen evolve --status`, or end it with --stop."
            )
        with Store() as store:
            earlier = store.events.latest(EVOLUTION_PROGRESS)
        _trouble_path().unlink(missing_ok=True)
        pid = _spawn(replace(plan, outlast_outages=True))
        public = replace(plan, settings=replace(plan.settings, base_url=None))
        about = {"model": plan.model, "plan": asdict(public), "earlier_progress": earlier and asdict(earlier)}
        write_record(_state_path(), pid=pid, started_at=timestamp(), **about)
    return daemon_status()


def daemon_status() -> DaemonStatus:
    state, trouble = _record(_state_path()), _record(_trouble_path())
    model = state.get("model") or _model_of_the_first_release(state)
    status = DaemonStatus(False, str(log_path()), model=model, trouble=trouble.get("cause"))
    with suppress(psutil.Error, KeyError):
        # The id may have passed to another program since.
        if any(".evolution." in word for word in psutil.Process(state["pid"]).cmdline()):
            about: dict[str, Any] = {name: state.get(name) for name in ("pid", "started_at", "plan")}
            return replace(status, running=True, **about)
    return status if trouble.get("ended") else replace(status, trouble=None)


def _model_of_the_first_release(state: dict[str, Any]) -> str | None:
    return (state["plan"]["settings"]["model"] or "local") if "plan" in state else None


def latest_progress(store: Store) -> StoredEvent | None:
    """The latest of any search, unless the daemon has been started since."""
    latest = store.events.latest(EVOLUTION_PROGRESS)
    return None if latest and asdict(latest) == _record(_state_path()).get("earlier_progress") else latest


def stop_daemon() -> bool:
    """Whether there was one to stop. It loses the run in progress, and nothing else."""
    status, deadline = daemon_status(), time.monotonic() + _STOP_SECONDS
    if status.pid:
        with suppress(ProcessLookupError):
            os.kill(status.pid, signal.SIGTERM)
    while daemon_status().running:
        if time.monotonic() > deadline:
            raise BackendError(
                f"The daemon has not stopped after {_STOP_SECONDS} s. `kill -9 {status.pid}` is safe."
            )
        time.sleep(0.05)
    return status.running


def daemon_log(lines: int = 50) -> list[str]:
    """The end of the log, which outlasts the daemon."""
    if not log_path().is_file():
        return []
    with log_path().open("rb") as file:
        file.seek(max(0, log_path().stat().st_size - _LOG_BYTES))
        return file.read().decode(errors="replace").splitlines()[-lines:]


def _check_models(plan: SearchPlan) -> None:
    """A missing key is refused now. A download or an outage is for the daemon to sit through."""
    for name in plan.models:
        if split_name(name)[0] != "local":
            with suppress(ModelError):
                open_model(name, base_url=plan.settings.base_url).close()


def _spawn(plan: SearchPlan) -> int:
    if log_path().exists() and log_path().stat().st_size > _LOG_BYTES:
        log_path().replace(log_path().with_suffix(".log.1"))
    with log_path().open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    assert process.stdin
    with process.stdin:  # not an argument, where any user could read a password in --base-url
        process.stdin.write(json.dumps(asdict(plan)).encode())
    threading.Thread(target=process.wait, daemon=True).start()  # a long-lived caller is left no zombie
    return process.pid


def _state_path() -> Path:
    return home() / "evolve.json"


def _trouble_path() -> Path:
    """The daemon writes this one, and whoever starts it the other, so neither can undo the other's."""
    return home() / "evolve-trouble.json"


def _record(path: Path) -> dict[str, Any]:
    try:
        return read_record(path)
    except InputError:
        if path.exists():
            raise
        return {}


def main() -> int:
    """The daemon's process. It gets the plan on standard input."""
    signal.signal(signal.SIGHUP, lambda *_: None)
    signal.signal(signal.SIGTERM, interrupt_once)
    try:
        plan = TypeAdapter(SearchPlan).validate_json(sys.stdin.read())
        _log(f"Started with {plan.model}, for {plan.max_runs} runs.")
        from testgen.experiments.evolution.search import evolve

        outcome = evolve(plan, _listen)
        _log(" ".join(["Finished.", outcome.stopped_because, outcome.unfinished or ""]))
    except KeyboardInterrupt:
        _log("Stopped. A contest in progress goes on at the next start.")
    except TestGenError as error:
        _log(f"Error: {error}")
        write_record(_trouble_path(), cause=str(error), ended=True)
        return error.exit_code
    except Exception as error:
        write_record(_trouble_path(), cause=f"It crashed ({error!r}). The log has the traceback.", ended=True)
        raise
    return 0


def _listen(event: Event) -> None:
    if isinstance(event, Outage):
        write_record(_trouble_path(), cause=event.cause)
    if isinstance(event, Notice):
        _log(event.text)
    elif isinstance(event, EvolutionProgress):
        _trouble_path().unlink(missing_ok=True)
        _log(str(event))


def _log(text: str) -> None:
    line = "".join(char if char.isprintable() else " " for char in text).rstrip()
    sys.stdout.buffer.write(f"{timestamp()} {line}\n".encode())
    sys.stdout.buffer.flush()
