"""The GitHub Action's scripts and the manual's GitLab job, run here on checkouts like those that CI makes."""

import json
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

from tests.support import require_program, write_files

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
ACCEPTED = "!github.event.pull_request || contains(github.event.pull_request.labels.*.name, inputs.label)"
BRANCH = "fix/$(touch${IFS}owned)"
TESTS = "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = [require_program("git"), *identity, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files):
    git(write_files(folder, files), "add", "-A")
    git(folder, "commit", "-m", "change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def pull_request(tmp_path):
    """A branch that weakens a test, whose target has moved on since. Gives the commits by name."""
    origin = tmp_path / "origin"
    git(tmp_path, "init", "-b", "main", "origin")
    fork = commit(origin, {"shop.py": "def total(prices):\n    return sum(prices)\n", "test_shop.py": TESTS})
    git(origin, "switch", "-c", BRANCH)
    weakened = {
        "shop.py": "def total(prices):\n    return max(prices)\n",
        "test_shop.py": TESTS.replace("== 3", "> 0"),
    }
    head = commit(origin, weakened)
    git(origin, "switch", "main")
    target = commit(origin, {"notes.txt": "someone else's"})
    git(origin, "switch", "--detach")
    git(origin, "merge", "--no-ff", "-m", "trial merge", head)
    git(origin, "update-ref", "refs/pull/1/merge", "HEAD")
    return {"fork": fork, "head": head, "target": target, "merge": git(origin, "rev-parse", "HEAD")}


def check_out(folder, wanted):
    """As actions/checkout does by default: one commit, and a detached head."""
    git(folder, "init", "checkout")
    git(folder / "checkout", "remote", "add", "origin", (folder / "origin").as_uri())
    git(folder / "checkout", "fetch", "--depth=1", "origin", wanted)
    git(folder / "checkout", "checkout", "--detach", "FETCH_HEAD")
    return folder / "checkout"


def run_steps(checkout, ids, context):
    """Run the action's steps with these ids. Gives the last process, the job's summary and the steps' outputs."""
    temp = checkout.parent / "runner"
    write_files(temp, {"output": "", "summary": ""})
    if not (temp / "testgen").exists():
        (temp / "testgen").mkdir()
        (temp / "testgen" / "bin").symlink_to(sysconfig.get_path("scripts"))
    values = {f"inputs.{name}": given["default"] for name, given in ACTION["inputs"].items()}
    values |= {"github.event.repository.default_branch": "main", **context}
    runner = {"RUNNER_TEMP": temp, "GITHUB_OUTPUT": temp / "output", "GITHUB_STEP_SUMMARY": temp / "summary"}
    runner |= {"GITHUB_REF": context.get("github.ref", "refs/pull/1/merge"), "GITHUB_HEAD_REF": BRANCH}

    def evaluate(template):
        expression = template.removeprefix("${{ ").removesuffix(" }}")
        return values.get(expression) or next(filter(None, map(values.get, expression.split(" || "))), "")

    for step in (step for step in ACTION["runs"]["steps"] if step.get("id") in ids):
        variables = os.environ | runner | {name: evaluate(value) for name, value in step["env"].items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            command, cwd=checkout, env=variables, capture_output=True, text=True, check=False
        )
        outputs = (line.split("=", 1) for line in (temp / "output").read_text().splitlines())
        values |= {f"steps.{step['id']}.outputs.{name}": value for name, value in outputs}
        if done.returncode:
            break
    return done, (temp / "summary").read_text(), values


def event(commits):
    return {
        "github.event.pull_request.base.sha": commits["fork"],
        "github.event.pull_request.head.sha": commits["head"],
    }


def test_no_script_has_an_expression_pasted_into_it():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


@pytest.mark.slow
def test_a_weakened_test_fails_the_job_until_a_reviewer_adds_the_label(tmp_path, pull_request):
    checkout = check_out(tmp_path, pull_request["merge"])
    done, summary, values = run_steps(checkout, ("base", "check"), event(pull_request) | {ACCEPTED: "false"})
    assert done.returncode == 1, done.stderr
    assert values["steps.base.outputs.commit"] == pull_request["target"]
    assert re.search(r"^::error .*old_test_changed", done.stdout, re.M)
    assert "adding the label `test-changes-approved`" in summary
    assert json.loads(Path(values["steps.check.outputs.sarif"]).read_text())["runs"]

    done, summary, _ = run_steps(checkout, ("base", "check"), event(pull_request) | {ACCEPTED: "true"})
    assert done.returncode == 0, done.stdout
    assert "test_total" in summary.replace("\\", "")
    assert git(checkout, "status", "--porcelain", "--ignored") == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "context", "base"),
    [
        ("head", {"github.event.pull_request.base.sha": "target"}, "target"),
        ("merge", {"github.event.merge_group.base_sha": "target"}, "target"),
        ("target", {"github.ref": "refs/heads/main", "github.event.before": "fork"}, "fork"),
        ("head", {"github.ref": f"refs/heads/{BRANCH}", "github.event.before": "0" * 40}, "target"),
        ("merge", {"inputs.since": BRANCH}, "head"),
    ],
)
def test_the_base_is_fetched_for_each_kind_of_event(tmp_path, pull_request, head, context, base):
    checkout = check_out(tmp_path, pull_request[head])
    _, _, values = run_steps(checkout, ["base"], {key: pull_request.get(v, v) for key, v in context.items()})
    assert values["steps.base.outputs.commit"] == pull_request[base]
    assert git(checkout, "merge-base", "HEAD", pull_request[base])
    assert not (checkout / "owned").exists()


@pytest.mark.slow
def test_a_clone_that_cannot_be_deepened_says_what_to_set(tmp_path, pull_request):
    checkout = check_out(tmp_path, pull_request["merge"])
    (tmp_path / "origin").rename(tmp_path / "gone")
    done, _, _ = run_steps(checkout, ("base", "check"), event(pull_request))
    assert (done.returncode, "fetch-depth: 0" in done.stdout) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(("labels", "status"), [("bug", 1), ("bug,test-changes-approved", 0)])
def test_the_gitlab_job_in_the_manual_waits_for_the_label_too(tmp_path, pull_request, labels, status):
    (recipe,) = re.findall(r"```yaml\n(testgen:\n.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)
    checkout = check_out(tmp_path, pull_request["head"])
    git(checkout, "fetch", "--unshallow", "origin", pull_request["head"])  # GIT_DEPTH: 0
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": pull_request["fork"], "CI_MERGE_REQUEST_LABELS": labels}
    variables["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    script = "\n".join(yaml.safe_load(recipe)["testgen"]["script"])
    done = subprocess.run(["sh", "-ec", script], cwd=checkout, env=os.environ | variables, check=False)
    assert done.returncode == status
    assert "test_total" in (checkout / "testgen.md").read_text().replace("\\", "")
