"""The daemon's process. `daemon.start_daemon` gives it the lock as an argument and the plan on standard input."""

import json
import os
import signal
import sys

from testgen.experiments.evolution.plan import Plan
from testgen.experiments.evolution.progress import EvolutionProgress
from testgen.store.rows import timestamp
from testgen.support.errors import TestGenError
from testgen.support.events import Event, Notice


def main() -> int:
    os.set_inheritable(int(sys.argv[1]), False)  # a child that outlived us would keep the lock
    signal.signal(signal.SIGHUP, lambda *_: None)
    signal.signal(signal.SIGTERM, _unwind)
    try:
        plan = Plan.from_json(json.load(sys.stdin))
        _log(f"Started with {plan.model}, for {plan.max_runs} runs.")
        from testgen.experiments.evolution.search import evolve

        outcome = evolve(plan, _listen)
        _log(" ".join(["Finished.", outcome.stopped_because, outcome.unfinished or ""]))
    except KeyboardInterrupt:
        _log("Stopped. A contest in progress goes on at the next start.")
    except TestGenError as error:
        _log(f"Error: {error}")
        return error.exit_code
    return 0


def _unwind(*_: object) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # a second one must not interrupt the cleaning up
    raise KeyboardInterrupt


def _listen(event: Event) -> None:
    if isinstance(event, Notice):
        _log(event.text)
    elif isinstance(event, EvolutionProgress):
        _log(str(event))


def _log(text: str) -> None:
    line = "".join(char if char.isprintable() else " " for char in text).rstrip()
    sys.stdout.buffer.write(f"{timestamp()} {line}\n".encode())
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.exit(main())
