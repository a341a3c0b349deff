"""Scripted replies to the generator's prompts. They prove wiring, never quality."""

import json
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

from testgen.generation.authors.calling import Models
from testgen.generation.pipeline import generate_for
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.tasks.paths import guess_solution
from testgen.tasks.records import Task
from tests.support.scripted_model import ScriptedModel

EXAMPLES = Path(__file__).parents[2] / "examples"
APPROVED = '{"thorough_enough": true, "gaps": [], "suggestions": []}'
_JOBS = {
    "Your job: describe": "describe",
    "Your job: write a solution": "witness",
    "Your job: write pytest": "draft",
    "Your job: reflect": "reflect",
    "# Review of a test suite": "review",
}


def code(source, language="python"):
    return f"```{language}\n{dedent(source).strip()}\n```"


def plan(entity, interface="", **categories):
    """Assumptions with one entity, and a constraint for each keyword."""
    constraints = [
        {"id": id, "description": id.replace("_", " "), "applies_to": [entity], "category": category}
        for id, category in categories.items()
    ]
    entities = [{"name": entity, "description": ""}]
    return json.dumps(
        {"entities": entities, "constraints": constraints, "criteria": [], "interface": interface}
    )


def job_of(prompt):
    return next(job for marker, job in _JOBS.items() if marker in prompt)


@dataclass
class Script:
    """A capable model. Each list is taken in order, and its last entry repeats."""

    describe: list
    witness: list
    drafts: dict
    """By category."""
    reflect: list = field(default_factory=lambda: ["- nothing more"])
    review: list = field(default_factory=lambda: [APPROVED])

    def model(self, **profile):
        return ScriptedModel(self.replier(), **profile)

    def replier(self):
        taken = {}

        def reply(request):
            job = key = job_of(request.prompt)
            if job == "witness":
                return self.witness[min(request.seed % 1000, len(self.witness) - 1)]
            if job == "draft":
                key = re.search(r"## Category: (\w+)", request.prompt)[1]
            replies = self.drafts.get(key, [""]) if job == "draft" else getattr(self, job)
            taken[key] = taken.get(key, -1) + 1
            return replies[min(taken[key], len(replies) - 1)]

        return reply


def prompts(model, job):
    return [request.prompt for request in model.requests if job_of(request.prompt) == job]


def example_task(name, folder):
    """A copy of one of the shipped examples."""
    shutil.copytree(EXAMPLES / name, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.py"))
    text = (folder / "task.md").read_text()
    return Task(name, text, folder, guess_solution(text, folder) or "solution.py")


def example_solution(name, which):
    return next((EXAMPLES / "solutions" / name).glob(f"{which}.*")).read_text()


def generate_with(model, task, **config):
    return generate_for(task, GeneratorConfig(**config), Models(model, model), Settings())


BATCHES = Script(
    describe=[plan("batches", "batches(items, size)", last_shorter="correctness", empty="boundary")],
    witness=[
        code(example_solution("batches", "correct")),
        code("""
            def batches(items, size):
                result = []
                while items:
                    result.append(items[:size])
                    items = items[size:]
                return result
        """),
    ],
    drafts={
        "correctness": [
            code('''
                from solution import batches

                def test_batches_last_shorter():
                    """What is left over makes a batch.

                    Quote: "The last list is shorter if the items do not divide evenly"
                    """
                    assert batches([1, 2, 3], 2) == [[1, 2], [3]]

                def test_batches_are_padded():
                    assert batches([5], 2) == [[5, None]]
            ''')
        ],
        "boundary": [
            code('''
                def test_batches_empty():
                    """No items make no batches."""
                    assert batches([], 3) == []
            ''')
        ],
    },
)
