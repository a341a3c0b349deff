"""Time the dashboard's pages over many made-up runs and tasks, and what recording adds to a command.

python benchmarks/dashboard_pages.py --runs 100000
"""

import argparse
import os
import random
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from testgen import history
from testgen.dashboard import Dashboard
from testgen.dashboard.fields import PAGE_SIZE
from testgen.experiments.evolution.configs import changed, diff, to_changes
from testgen.guard.records import Finding, Result, Verdict
from testgen.store import (
    EVOLUTION_PROGRESS,
    GLOBAL,
    ConfigChange,
    Contest,
    Store,
    StoredRun,
    Trajectory,
    Trial,
)
from testgen.support.text import timestamp
from testgen.tasks.kinds import TASK_TYPES
from testgen.tasks.records import Task
from testgen.tasks.state import TaskState

MODEL = "local"
RUNS_PER_CONTEST, CONTESTS_PER_ADOPTION, TRIALS = 33, 10, 200
PROJECTS, TASKS_EACH = 10, 50
REQUESTS, EVENTS = 7, 20
START = datetime(2025, 1, 1, tzinfo=UTC)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    count = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as home:
        os.environ["TESTGEN_HOME"] = home
        with Store("write") as store, store.transaction():
            fill(store, count, random.Random(0))
        costs = [cost for number in range(PROJECTS) for cost in work_in(Path(home, f"project-{number}"))]
        print(f"Recording a verdict: median {1000 * median(costs):.0f} ms of CPU time, git's included.")
        report(count)


def work_in(project: Path) -> Iterator[float]:
    """Give a repository its tasks, each with a verdict, and yield what recording each costs."""
    subprocess.run(["git", "init", "--quiet", project], check=True)
    results = tuple(Result(f"test_{number}", "blocking", "passed") for number in range(30))
    for number in range(TASKS_EACH):
        name = f"task_{number}"
        task, key = Task(name, "Do it.", project), os.urandom(8).hex()
        state = TaskState(task, project / ".testgen/tasks" / name, "test_it.py", key, False)
        state.save()
        state.take_up()
        verdict = Verdict(name, (Finding("regression", "It broke."),), (), results, (), tasks=(name,))
        before = cpu_seconds()
        history.record_verdict(project, verdict)
        yield cpu_seconds() - before


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def fill(store: Store, count: int, dice: random.Random) -> None:
    for number in range(count):
        if number % RUNS_PER_CONTEST == 0:
            contest = hold_contest(store, number // RUNS_PER_CONTEST)
            config = store.configs.get(contest.challenger_id).config
        run = StoredRun(
            run_id=f"tg-{number}",
            task_id=f"task-{dice.randrange(500)}",
            task_type=dice.choice(TASK_TYPES),
            role=dice.choice(["study", "champion", "challenger"]),
            score=dice.randrange(1000),
            fitness=dice.random(),
            total_tokens=dice.randrange(20_000),
            contest_id=contest.id,
            created_at=timestamp(START + timedelta(minutes=number)),
        )
        store.runs.save(run, Trajectory(), config)
    for number in range(TRIALS):
        trial = Trial(
            task_id=f"task-{number // 2}",
            difficulty=dice.choice(["easy", "medium", "hard"]),
            agent="builtin",
            protocol=number % 2 == 0,
            reward=dice.choice([0.0, 1.0]),
            tests_passed=dice.random() < 0.7,
            iterations=dice.randrange(1, 6),
            tokens=dice.randrange(20_000),
            folder=f"/trials/{number}",
        )
        store.trials.save(trial)


def hold_contest(store: Store, number: int) -> Contest:
    champion = store.configs.in_force(MODEL)
    challenger = changed(champion, {"reflection_prompt": f"Name behaviour {number}, which no test checks."})
    old, new = store.configs.save(champion), store.configs.save(challenger)
    changes = to_changes(diff(champion, challenger))
    contest = Contest(
        model=MODEL,
        task_type=GLOBAL,
        task_set="made-up",
        champion_id=old,
        challenger_id=new,
        proposal_type="update_prompts",
        changes=changes,
        reasoning="Reviews find too few gaps.",
        tasks=[f"task-{task}" for task in range(30)],
    )
    if number % CONTESTS_PER_ADOPTION:
        return store.contests.close(store.contests.open(contest), "dropped", "no better")
    store.configs.apply(
        ConfigChange(kind="adopted", model=MODEL, from_config_id=old, to_config_id=new, changes=changes)
    )
    return store.contests.close(store.contests.open(contest), "adopted", "better")


def report(count: int) -> None:
    last = max(count // PAGE_SIZE, 1)
    deep = [f"/runs?q=task&sort=fitness&page={page}" for page in (last // 2, last)]
    print(f"Load average {os.getloadavg()[0]:.1f}. Milliseconds; CPU time is of the server and the client.")
    print(f"{'':40}{'first request':>16}{f'median of {REQUESTS}':>16}\n{'':40}{'     CPU elapsed' * 2}")
    with Dashboard(0) as dashboard:
        for path in (
            "/tasks",
            "/tasks/task_0",
            "/",
            "/runs",
            "/runs?q=task-49",
            *deep,
            "/runs/tg-0",
            "/configs",
            "/trials",
        ):
            times = [request(dashboard.port, path) for _ in range(REQUESTS)]
            figures = [*times[0], *map(median, zip(*times, strict=True))]
            print(f"{path:40}" + "".join(f"{1000 * seconds:8.0f}" for seconds in figures))
        delays = [1000 * delay for delay in event_delays(dashboard.port)]
        print(f"From writing an event to receiving it: median {median(delays):.0f}, most {max(delays):.0f}")


def event_delays(port: int) -> Iterator[float]:
    progress = {"runNumber": 1, "totalRuns": 1, "currentScore": 0, "bestScore": 0, "lastChange": ""}
    with closing(HTTPConnection("127.0.0.1", port)) as connection, Store("write") as store:
        connection.request("GET", "/events")
        stream = connection.getresponse()
        # Each is written just after the server has looked for the last, which is the worst moment.
        for _ in range(EVENTS):
            started = time.monotonic()
            store.events.add(EVOLUTION_PROGRESS, progress)
            next(line for line in stream if line.startswith(b"data:"))
            yield time.monotonic() - started


def request(port: int, path: str) -> tuple[float, float]:
    used, started = time.process_time(), time.monotonic()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        response.read()
    if response.status != 200:
        raise SystemExit(f"{path} answered with status {response.status}.")
    return time.process_time() - used, time.monotonic() - started


if __name__ == "__main__":
    main()
