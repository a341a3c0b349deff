"""Toy task sets for `evolve`, a scripted model that can do them, and a stand-in for whole runs."""

import json
import re
import time

from testgen.experiments.evolution.measuring.fitness import Measured
from testgen.experiments.evolution.measuring.tasks import type_of
from testgen.store import StoredRun, Trajectory
from tests.support.generation import APPROVED, code, job_of, plan
from tests.support.model_server import chat_response

SECRET = "KEPT_FROM_PROMPTS"


def toy_set(path, size=40, categories=("implementation",), references=True):
    tasks = [
        {
            "id": f"toy-{n}",
            "description": f"Write `add_{n}(x)`, which adds {n} to any integer.\n\nassert add_{n}(0) == {n}\n",
            "category": categories[n % len(categories)],
        }
        | (_key(n) if references else {})
        for n in range(1, size + 1)
    ]
    path.write_text(json.dumps({"name": "toys", "version": "1", "tasks": tasks}))
    return str(path)


def _key(n):
    return {
        "reference": f"# {SECRET}\ndef add_{n}(x):\n    return x + {n}\n",
        "hidden_tests": f"# {SECRET}\nassert add_{n}(-5) == {n - 5}\n",
        "wrong_solutions": [f"# {SECRET}\ndef add_{n}(x):\n    return {n}\n"],
    }


def proposal(kind="update_params", **changes):
    return json.dumps(
        {"type": kind, "changes": changes, "reasoning": "A hunch.", "expected_improvement": 0.2}
    )


def toy_reply(prompt, slip=0):
    """With a `slip`, the draft and every witness share a mistake on all inputs but the example's."""
    if prompt.startswith("You tune"):
        return proposal("update_weights", precision_weight=0.7)
    if prompt.startswith("Say yes"):
        return "yes"
    n = int(re.search(r"add_(\d+)", prompt)[1])
    return {
        "describe": plan("x", f"add_{n}(x)", sums="correctness"),
        "witness": code(f"def add_{n}(x):\n    return {n} + x * {1 + slip}"),
        "draft": code(f"def test_x_sums():\n    assert add_{n}(2) == {n + 2 * (1 + slip)}"),
        "reflect": "- nothing more",
        "review": APPROVED,
    }[job_of(prompt)]


def toy_response(received):
    """The same, as a step of a `ModelServer`."""
    return chat_response(*[toy_reply(received.body["messages"][-1]["content"])] * received.body.get("n", 1))


def stand_in(fitness):
    """A `measure` that runs nothing, and gives `fitness(config, task)`."""

    def measure(job, models, settings, listener):
        value = fitness(job.config, job.task) if job.task.key else None
        run = StoredRun(
            task_id=job.task.id,
            task_type=type_of(job.task),
            model=job.config.primary_model,
            role=job.role,
            contest_id=job.contest_id,
            seed=job.seed,
            score=500,
            total_tests=1,
            comprehensiveness_score=1 + 5 * (value or 0),
            fitness=value,
            accepts_reference=None if value is None else value > 0.5,
        )
        return Measured(run, Trajectory(task_description=job.task.description))

    return measure


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
