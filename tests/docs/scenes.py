"""What each page takes for granted: the reader's files, and a model. The model proves wiring, never quality."""

import gzip
import json
import re
import shutil
import sys
from functools import partial

from testgen.models import Request
from tests.docs.pages import FENCE, ROOT, read
from tests.support import transcripts, write_files
from tests.support.evolving import toy_reply
from tests.support.generation import APPROVED, BATCHES, code, job_of, plan
from tests.support.model_server import chat_response
from tests.support.recordings import DOUBLE, write_recordings
from tests.support.workflow import BUG, FIX, MEAN, MEDIAN, commit, git

FIXED_STATS = MEAN + MEDIAN.replace(BUG, FIX)


def scripted_model():
    """A step for a `ModelServer` that knows the tasks of the scenes, and fails at any other."""
    batches = BATCHES.replier()

    def reply(prompt):
        if "Write the whole " in prompt:
            n = re.search(r"add_(\d+)", prompt)
            return code(f"def {n[0]}(x):\n    return x + {n[1]}" if n else FIXED_STATS)
        if "batches(" in prompt:
            return batches(Request(prompt))
        if re.search(r"add_\d+|^You tune|^Say yes", prompt):
            return toy_reply(prompt)
        if "Your job:" not in prompt:
            return APPROVED
        if job_of(prompt) == "describe":
            return plan("input", holds="correctness")
        return code(FIXED_STATS if job_of(prompt) == "witness" else "def test_nothing():\n    pass")

    return lambda received: chat_response(
        *[reply(received.body["messages"][-1]["content"])] * received.body.get("n", 1)
    )


def common(folder):
    """A clone's examples, a task, and made-up rows in place of the public task set."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copy(folder / "examples/batches/task.md", folder)
    rows = [
        {
            "task_id": f"Mbpp/{n}",
            "prompt": f'"""\nWrite a function to add {n} to an integer.\nassert add_{n}(0) == {n}\n"""\n',
            "entry_point": f"add_{n}",
            "canonical_solution": f"def add_{n}(x):\n    return x + {n}\n",
            "assertion": f"assert add_{n}(0) == {n}\nassert add_{n}(-5) == {n - 5}\n",
            "base_input": [[0], [-5]],
            "plus_input": [[100]],
        }
        for n in range(1, 41)
    ]
    (folder / "MbppPlus.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))


def recordings(folder):
    """Made-up tasks, enough for a contest, in place of CodeT's."""
    tasks = [DOUBLE | {"number": number, "bare": f"# {number}\n{DOUBLE['bare']}"} for number in range(16)]
    write_recordings(folder / "data", tasks)


def clone(folder):
    """One that is already set up."""
    shutil.copy(ROOT / "Makefile", folder)
    (folder / ".venv").symlink_to(sys.prefix)


def saved(page, language, name):
    """The reader has saved the page's first block in that language."""
    return lambda folder: write_files(
        folder, {name: next(block for kind, block in FENCE.findall(read(page)) if kind == language)}
    )


def django_application(folder, secret_key="'none'"):
    shutil.rmtree(folder / "examples")
    files = {
        "manage.py": """
            import os, sys
            from django.core.management import execute_from_command_line
            os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
            execute_from_command_line(sys.argv)
        """,
        "settings.py": f"import os\nSECRET_KEY = {secret_key}\nINSTALLED_APPS = ['bookings']\n",
        "bookings/__init__.py": "",
        "bookings/tests/__init__.py": "",
        "bookings/tests/test_rules.py": """
            from django.test import SimpleTestCase
            class BookingTests(SimpleTestCase):
                def test_one(self): pass
        """,
        ".gitignore": ".env\n.venv\n",
    }
    commit(folder, files)
    write_files(folder, {".env": "SECRET_KEY=only-for-the-docs\n"})
    (folder / ".venv").symlink_to(sys.prefix)


def agent_logs(folder):
    steps = transcripts.FOLLOWED
    claude = transcripts.claude(steps)
    files = {
        "claude-code.txt": transcripts.claude([*steps[:-1], steps[2], steps[-1]]),  # the suite is edited late
        "codex.jsonl": transcripts.codex(transcripts.FOLLOWED),
        "trials/split-bill__claude/logs/agent/claude-code.txt": claude,
        "jobs/nightly/split-bill__1/agent/claude-code.txt": claude,
    }
    write_files(folder, files)


def suite_without_code(folder):
    shutil.rmtree(folder / "examples")
    test = "from stats import median\n\ndef test_even():\n    assert median([1, 2]) == 1.5\n"
    write_files(folder, {"tests/test_median.py": test})


def raised_price(folder):
    """A task's suite, beside an old test that the task outdates."""
    shutil.rmtree(folder / "examples")
    old = "import shop\n\ndef test_price():\n    assert shop.price() == 10\n"
    commit(folder, {"shop.py": "def price():\n    return 10\n", "tests/test_price.py": old})
    write_files(
        folder, {"tests/test_rise.py": "import shop\n\ndef test_rise():\n    assert shop.price() > 10\n"}
    )


def flat_fee(folder):
    shutil.rmtree(folder / "examples")
    old = "from shop import fee\n\ndef test_small(): assert fee(10) == 5\n"
    task = "# No fee from 100\n\nOrders of 100 or more pay no fee.\n"
    commit(folder, {"shop.py": "def fee(total): return 5\n", "tests/test_shop.py": old, "task.md": task})


def branch_with_a_bug(folder):
    test = """
        import unittest, stats
        class Median(unittest.TestCase):
            def test_one(self):
                self.assertEqual(stats.median([1]), 1)
    """
    documented = MEDIAN.replace("[3, 1, 2])\n    2", "[4, 1, 3, 2])\n    2.5")
    shutil.rmtree(folder / "examples")
    commit(folder, {"stats.py": MEAN, ".gitignore": "/task.md\n*.gz\n"})
    git(folder, "switch", "-q", "-c", "median")
    commit(folder, {"stats.py": MEAN + documented, "tests/test_stats.py": test})


def _copy_trials(*places):
    return "; ".join(f"mkdir -p {place} && cp -r trials/. {place}" for place in places)


_TRIAL = "testgen run MbppPlus.jsonl.gz --agent builtin --limit 1 --always-verify"

# For a page, what happens before the first step that starts with these words: a function, or a command.
BEFORE = {
    "README.md": {"": clone, "testgen generate": "cd ../demo"},
    "docs/agents.md": {"": flat_fee},
    "docs/appeals.md": {
        "": raised_price,
        "testgen appeal": "testgen lock --tests tests/test_rise.py && sed -i.old s/10/11/ shop.py && rm shop.py.old",
    },
    "docs/assumptions.md": {"": saved("docs/assumptions.md", "markdown", "assumptions.md")},
    "docs/audit.md": {"": agent_logs},
    "docs/curves.md": {"": f"{_TRIAL} && {_copy_trials('jobs/with', 'jobs/without')}"},
    "docs/environment.md": {"": partial(django_application, secret_key="os.environ['SECRET_KEY']")},
    "docs/evidence.md": {"testgen answer --answers": saved("docs/evidence.md", "json", "answers.json")},
    "docs/frameworks.md": {
        "": django_application,
        "testgen check": "git switch -qc fix && echo >> settings.py",
    },
    "docs/generate.md": {"testgen generate task.md --solution": "mkdir -p src/shop"},
    "docs/probes.md": {
        "": "examples/shop/make.sh all && cd all/shop && "
        "testgen compare ../task.md --witness ../second --witness ../third"
    },
    "docs/evolve.md": {"": recordings},
    "docs/store.md": {"": "testgen generate --suite MbppPlus.jsonl.gz --task Mbpp/2"},
    "docs/task-sets.md": {"": saved("docs/task-sets.md", "json", "numbers.json")},
    "docs/tasks.md": {"": saved("docs/tasks.md", "markdown", "task.md")},
    "docs/trials.md": {"testgen curves jobs": _copy_trials("jobs")},
    "docs/verdict.md": {
        "": suite_without_code,
        "testgen verify": lambda folder: write_files(folder, {"stats.py": FIXED_STATS}),
    },
    "docs/workflow.md": {"": branch_with_a_bug},
}
