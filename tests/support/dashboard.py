"""A dashboard to talk to, and made-up records for it to show."""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from html import unescape
from pathlib import Path

import httpx2

from testgen.dashboard import Dashboard
from testgen.experiments.evolution.configs import changed, diff, to_changes
from testgen.generation.job import Origin
from testgen.guard.records import Finding, Verdict
from testgen.history import record_check
from testgen.store import (
    GLOBAL,
    ConfigChange,
    Contest,
    Pair,
    Store,
    StoredRun,
    Trajectory,
    Trial,
    default_config,
)
from testgen.support.config import Settings
from testgen.tasks.records import Description
from testgen.tasks.stored import write_record
from testgen.vetting.job import open_job
from testgen.vetting.materials import Policy
from testgen.vetting.preparing import task_for
from testgen.vetting.saved import VetInputs
from testgen.workspace import Change as Overlay
from tests.support import median

HOSTILE = """<script>window.hacked = 1</script><img src=x onerror="window.hacked = 1">'"""
DEFAULT = default_config("local")


@contextmanager
def serving(port=0):
    with Dashboard(port) as dashboard:
        threading.Thread(target=dashboard.work, daemon=True).start()
        yield dashboard


def client_of(port):
    # Loading the certificate authorities would cost more than most of these tests.
    return httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, verify=False, timeout=120)


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def in_another_process(code):
    """Run code that has a writable `store`."""
    opening = "from testgen.store import *\nstore = Store('write')\n"
    subprocess.run([sys.executable, "-c", opening + code], check=True)


def save_run(store, trajectory=None, config=DEFAULT, **fields):
    return store.runs.save(StoredRun(**{"task_id": "median"} | fields), trajectory or Trajectory(), config)


def save_trial(store, task_id, **fields):
    given = {"agent": "builtin", "protocol": True, "reward": 1.0, "tests_passed": True} | fields
    given.setdefault("folder", f"/trials/{task_id}/{given['agent']}/{given['protocol']}")
    return store.trials.save(Trial(task_id=task_id, **given))


def save_check(folder, findings=(), warnings=(), **printed):
    verdict = Verdict("", tuple(findings), tuple(warnings), (), ())
    record_check(Path(folder), verdict, verdict.to_json() | printed)


def open_contest(store, values, reasoning):
    champion = store.configs.in_force("local")
    challenger = changed(champion, values)
    contest = Contest(
        model="local",
        task_type=GLOBAL,
        task_set="set",
        champion_id=store.configs.save(champion),
        challenger_id=store.configs.save(challenger),
        proposal_type="update_params",
        changes=to_changes(diff(champion, challenger)),
        reasoning=reasoning,
        tasks=[f"task-{number}" for number in range(30)],
    )
    return store.contests.open(contest)


def play(store, contest, position, champion, challenger):
    """One pair, with these two fitnesses."""
    task, config = contest.tasks[position], store.configs.get(contest.challenger_id).config
    shared = {"task_id": task, "contest_id": contest.id}
    first = save_run(store, role="champion", fitness=champion, **shared)
    second = save_run(store, config=config, role="challenger", fitness=challenger, **shared)
    pair = Pair(
        contest_id=contest.id,
        position=position,
        task_id=task,
        champion_run_id=first.run_id,
        challenger_run_id=second.run_id,
        champion_fitness=champion,
        challenger_fitness=challenger,
    )
    store.contests.add_pair(pair)


def adopt(store, contest):
    store.contests.close(contest, "adopted", "better")
    change = ConfigChange(
        kind="adopted",
        model="local",
        from_config_id=contest.champion_id,
        to_config_id=contest.challenger_id,
        changes=contest.changes,
        reasoning=contest.reasoning,
    )
    return store.configs.apply(change)


def saying(text):
    """A trajectory with this text wherever a task or a model can put some."""
    gap = {"description": text, "grounds": text}
    test = {"id": text, "evidence": "agreed", "blocking": True, "reason": text, "requirement": text}
    test |= {"in_suite": True, "regression": False, "checks": [text], "witnesses": {text: True, "w1": False}}
    question = {"call": text, "test": None, "options": [text], "votes": [2], "why": text, "context": text}
    witnesses = [{"name": name, "qualified": name != "w2", "reason": text} for name in (text, "w1", "w2")]
    return Trajectory(
        task_description=text,
        report={
            "tests": [test, test | {"in_suite": False, "evidence": "refuted"}],
            "questions": [question],
            "witnesses": witnesses,
            "mutation": {"mutants": 9, "killed": 8},
            "warnings": [f"`{text}`"],
            "uncovered": [text],
        },
        matrix=[{"entity": text, "constraint": c, "covered": c == text} for c in (text, "is sorted")],
        survivors=[f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-{text}\n+pass\n"],
        reviews=[
            {"round": 1, "thorough_enough": False, "gaps": [gap], "dismissed": [gap], "suggestions": [text]}
        ],
        suite_text=text,
        false_alarms=[text],
    )


def fill_with(store, text):
    """Put the text on every page, and return the run that has most of it."""
    run = save_run(store, saying(text), task_id=text, fitness=0.5, score=600)
    adopt(store, open_contest(store, {"reflection_prompt": text.replace("\ud800", "")}, text))
    contest = open_contest(store, {"witnesses": 5}, text)
    play(store, replace(contest, tasks=[text]), 0, 0.5, 0.75)
    progress = {"runNumber": 1, "totalRuns": 2, "currentScore": 600, "bestScore": 600, "lastChange": text}
    store.events.add("testgen_evolution_progress", progress)
    save_trial(store, text, agent=text, difficulty=text, findings=[{"kind": text, "detail": text}])
    save_trial(store, "broken", error=text, reward=None)
    survivor = {"file": text, "line": 1, "before": text, "after": text, "description": text}
    save_check(
        text.replace("\ud800", ""), [Finding(text, text, file=text, diff=(text,))], survivors=[survivor]
    )
    return run


def run_with_question(workspace):
    """A really vetted task whose witnesses disagree about `median([])`, recorded as `generate` records one."""
    draft = f"{median.HEADER}def test_values_empty():\n    assert median([]) is None\n"
    sources = [median.GOOD, median.median(empty="return None")] * 3
    witnesses = [
        Overlay(f"w{n}", {"solution.py": f"{code}n = {n}".encode()}) for n, code in enumerate(sources)
    ]
    inputs = VetInputs(draft, "draft.py", witnesses, Policy(trust_quotes=False))
    state = task_for(Description("median", median.TASK), workspace, Settings())
    with open_job(state, Settings()) as job:
        report = job.commit(inputs, job.vet(inputs))
    matrix = [{"entity": "values", "constraint": "empty", "covered": False}]
    trajectory = Trajectory(
        task_description=median.TASK,
        report=report.to_json(),
        matrix=matrix,
        survivors=["-a_line_of_a_witness"],
    )
    with Store("write") as store:
        run = save_run(
            store,
            trajectory,
            workspace=str(workspace),
            task_folder=state.folder.name,
            blocking_tests=report.blocking,
        )
    write_record(
        state.private / "origin.json", **vars(Origin(run.run_id, "local", None, "implementation", ""))
    )
    return run
