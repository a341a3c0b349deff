"""What each page takes for granted: the reader's files, and a model. The model proves wiring, never quality."""

import gzip
import json
import re
import shutil
import sys

from testgen.models import Request
from tests.docs.pages import FENCE, ROOT, read
from tests.support import median, transcripts, write_files
from tests.support.evolving import toy_reply
from tests.support.generation import APPROVED, BATCHES, code, job_of, plan
from tests.support.model_server import chat_response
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


def clone(folder):
    """One that is already set up."""
    shutil.copy(ROOT / "Makefile", folder)
    (folder / ".venv").symlink_to(sys.prefix)


def draft(folder):
    witnesses = [median.GOOD, median.median(empty="return None")]
    test = "def test_keeps_input():\n    values = [2, 1]\n    median(values)\n    assert values == [2, 1]\n"
    median.lay_out(folder, test, witnesses)
    answers = next(block for language, block in FENCE.findall(read("docs/evidence.md")) if language == "json")
    write_files(folder, {"answers.json": answers})


def shop(folder):
    files = {
        "src/shop/__init__.py": "",
        "src/shop/prices.py": "def is_dear(price):\n    return price > 10\n",
        "tests/test_prices.py": "from shop.prices import is_dear\n\ndef test_dear():\n    assert is_dear(50)\n",
        "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    }
    write_files(folder, files)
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
    test = "from stats import median\n\ndef test_even():\n    assert median([1, 2]) == 1.5\n"
    write_files(folder, {"tests/test_median.py": test})


def branch_with_a_bug(folder):
    test = "import stats\n\ndef test_median():\n    assert stats.median([1, 2]) == 1.5\n"
    shutil.rmtree(folder / "examples")
    commit(folder, {"stats.py": MEAN, ".gitignore": "/task.md\n*.gz\n"})
    git(folder, "switch", "-q", "-c", "median")
    commit(folder, {"stats.py": MEAN + MEDIAN, "tests/test_stats.py": test})


def _copy_trials(*places):
    return "; ".join(f"mkdir -p {place} && cp -r trials/. {place}" for place in places)


_TRIAL = "testgen run MbppPlus.jsonl.gz --agent builtin --limit 1 --always-verify"

# For a page, what happens before the first step that starts with these words: a function, or a command.
BEFORE = {
    "README.md": {"": clone, "testgen generate": "cd demo"},
    "docs/audit.md": {"": agent_logs},
    "docs/curves.md": {"": f"{_TRIAL} && {_copy_trials('jobs/with', 'jobs/without')}"},
    "docs/evidence.md": {"": draft},
    "docs/generate.md": {"testgen generate task.md --solution": "mkdir -p src/shop"},
    "docs/mutation.md": {"": shop},
    "docs/store.md": {"": "testgen generate --suite MbppPlus.jsonl.gz --task Mbpp/2"},
    "docs/trials.md": {"testgen curves jobs": _copy_trials("jobs")},
    "docs/verdict.md": {
        "": suite_without_code,
        "testgen verify": lambda folder: write_files(folder, {"stats.py": FIXED_STATS}),
    },
    "docs/workflow.md": {"": branch_with_a_bug},
}
