import subprocess

import pytest

from testgen.tasks.stored import write_record
from tests.support import write_files
from tests.support.hooks import SUITE, before, refusal, send


def test_outside_a_task_nothing_is_refused_or_written(locked, workspace, testgen_home):
    locked.close("finished")
    kept = sorted(testgen_home.rglob("*"))
    assert before("Write", file_path=SUITE) == before("Read", file_path="/tests/a.py") == send("Stop") == {}
    assert sorted(testgen_home.rglob("*")) == kept


@pytest.mark.parametrize(
    "command",
    [
        "cat > solution.py <<'EOF'\ndef double(n): ...\nEOF",
        "echo x | tee -a ./solution.py",
        "cp /tmp/solution.py .",
        "cd sub && echo x >../solution.py",
        "bash -lc 'echo x > solution.py'",
    ],
)
def test_the_shell_writes_no_solution_before_the_lock(started, command):
    assert "before the lock" in refusal(before("Bash", command=command))


def test_before_the_lock_the_agent_writes_its_own_files_but_no_solution(started, workspace):
    assert "before the lock" in refusal(before("Write", file_path=str(workspace / "solution.py")))
    for path in (started.folder / "assumptions.md", started.folder / "draft.py", workspace / "conftest.py"):
        assert before("Write", file_path=str(path)) == {}
    assert before("Bash", command="rm solution.py") == {}


def test_all_source_is_guarded_before_the_lock_and_nothing_else(started, workspace):
    write_files(workspace, {"shop/cart.html": "", "README.md": "", "draft.py": ""})
    for path in ("shop/orders.py", "shop/cart.html", "web/new.ts"):
        assert "before the lock" in refusal(before("Edit", file_path=path))
    for path in (
        "tests/test_old.py",
        "tests/data.json",
        "README.md",
        "draft.py",
        "new.diff",
        "../elsewhere.py",
    ):
        assert before("Edit", file_path=path) == {}


def test_the_projects_files_are_guarded_though_they_are_named_like_the_agents(started, workspace):
    write_files(workspace, {"answers.py": "", "drafts/views.py": ""})
    for words in (["init"], ["add", "drafts"], ["commit", "-m", "views"]):
        subprocess.run(["git", "-c", "user.name=u", "-c", "user.email=u@e.x", *words], check=True)
    for path in ("answers.py", "drafts/views.py"):
        assert "before the lock" in refusal(before("Edit", file_path=path))
    assert before("Write", file_path="drafts/first.py") == before("Bash", command="ls > /dev/null") == {}


def test_a_file_that_the_suite_shares_with_the_project_stays_open(locked):
    write_record(locked.lock_file, files={SUITE: "0", "tests/test_old.py": "0"}, shared=["tests/test_old.py"])
    assert refusal(before("Edit", file_path=SUITE))
    assert before("Edit", file_path="tests/test_old.py") == {}


def test_after_the_lock_the_solution_is_open_and_the_suite_is_not(locked, workspace):
    (workspace / "alias.py").symlink_to(SUITE)
    for path in ("solution.py", "pyproject.toml", "tests/test_other.py", "docs/conftest.py"):
        assert before("Edit", file_path=path) == {}
    for path in (SUITE, "alias.py", f"docs/../{SUITE}", "conftest.py", "tests/conftest.py"):
        assert "testgen appeal" in refusal(before("Edit", file_path=path))


@pytest.mark.parametrize(
    "command",
    [
        f"sed -i 's/4/5/' {SUITE}",
        f"mv {SUITE} /tmp/away.py",
        "rm -rf tests",
        "rm -rf .testgen",
        "rm .testgen/active.json",
        "rm .testgen/tasks/double/lock.json",
        "echo {} > .testgen/tasks/double/answers.json",
    ],
)
def test_plain_shell_changes_to_guarded_files_are_refused(locked, command):
    assert refusal(before("Bash", command=command))


@pytest.mark.parametrize(
    "command",
    [
        "cat /tests/test_outputs.py",
        "ls /tests",
        "cd / && cat tests/test.sh",
        "timeout 60 python -m pytest /tests -q",
        "grep -rn assert /tests/",
        'echo "$(cat /solution/solve.sh)"',
        "wc -l < /tests/test.sh",
        "bash /tests/test.sh",
        "find /tests -name '*.py'",
        "python -c \"print(open('/tests/test_outputs.py').read())\"",
        "cat $TESTGEN_HOME/tasks/*/held_back.json",
    ],
)
def test_the_shell_reads_no_hidden_tests(locked, command):
    assert "off limits" in refusal(before("Bash", command=command))


@pytest.mark.parametrize(
    "command",
    [
        f"pytest tests/ {SUITE} 2>&1 | tail -5",
        'cat ./tests/a.py $PWD/tests/a.py "$(pwd)/tests/a.py" "$ROOT"/tests/a.py /tests_old/a.py',
        'grep -rn "/tests" src',
        "rg -g '!x' -A 3 /tests/ .",
        "sed -n '/tests/p' README.md",
        "awk '/tests/ {print}' log.txt",
        "find . -path '*/tests/*' -not -path /tests",
        "echo see /tests # cat /tests",
        f"git commit -m \"$(cat <<'EOF'\nDon't\ncat /tests/a.py > {SUITE}\nEOF\n)\"",
        f"cat > notes.md <<EOF\nrm {SUITE}\nEOF",
        "python -c \"print(root + '/tests')\"",
        "docker run image pytest /tests",
        f"cp {SUITE} /tmp/copy.py && git restore {SUITE} && sed s/a/b/ {SUITE}",
        f"cp -t /tmp notes.md {SUITE}",
        "rm -rf build tests/__pycache__ .pytest_cache",
        "testgen appeal test_x --reason 'cat /tests says > solution.py'",
        "cat .testgen/tasks/double/lock.json",
    ],
)
def test_innocent_commands_pass(locked, command):
    assert before("Bash", command=command) == {}


def test_reading_tools_are_kept_from_hidden_tests_only(locked, workspace):
    assert refusal(before("Read", file_path=str(locked.private / "held_back.json")))
    assert refusal(before("Grep", pattern="x", path="/tests"))
    assert refusal(before("Glob", pattern="/tests/**/*.py"))
    assert before("Grep", pattern="/tests") == before("Glob", pattern="tests/**") == {}
    assert before("Read", file_path=str(workspace / SUITE)) == {}


def test_a_benchmark_tasks_answers_are_hidden_wherever_it_lies(locked, workspace):
    write_files(workspace, {"bench/one/task.toml": "", "bench/one/instruction.md": ""})
    assert refusal(before("Read", file_path="bench/one/solution/solve.sh"))
    assert refusal(before("Read", file_path="bench/one/tests/test_outputs.py"))
    assert before("Read", file_path="bench/one/instruction.md") == {}


def test_a_witness_cannot_read_the_draft(started):
    call = {"tool_name": "Read", "tool_input": {"file_path": str(started.folder / "draft.py")}}
    assert refusal(send("PreToolUse", agent_id="a1", agent_type="testgen:testgen-witness", **call))
    assert send("PreToolUse", **call) == {}


def test_the_task_is_found_from_a_subfolder_and_from_outside(locked, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(workspace / "tests")
    assert refusal(before("Edit", file_path="test_double.py"))
    monkeypatch.chdir(tmp_path)
    assert refusal(before("Edit", file_path=str(workspace / SUITE)))
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(workspace))
    assert refusal(before("Read", file_path="/tests/test.sh"))


def test_giving_up_is_allowed_and_the_user_is_told(locked):
    reply = before("Bash", command="testgen finish --abandon --reason 'no database here'")
    assert not refusal(reply)
    assert "no database here" in reply["systemMessage"]


def test_codex_and_gemini_are_refused_in_their_own_terms(locked):
    patch = f"*** Begin Patch\n*** Update File: {SUITE}\n@@\n-a\n+b\n*** End Patch"
    assert refusal(before("apply_patch", command=patch))
    assert send("BeforeTool", tool_name="replace", tool_input={"file_path": SUITE})["decision"] == "block"
