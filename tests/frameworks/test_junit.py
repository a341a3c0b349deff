"""Any command that writes a report, and frameworks from outside, which are built on that."""

import json
import re
from pathlib import Path

import pytest

from testgen.frameworks import choose
from testgen.frameworks.junit.reports import printed_documents, read_document
from testgen.frameworks.records import Selection
from testgen.guard.check.branch import CheckPolicy, check_branch
from testgen.guard.lock.locking import lock_task
from testgen.guard.tasks.lifecycle import task_to_lock
from testgen.support.config import Settings
from testgen.support.errors import InputError
from testgen.workflow.testing import Tester
from testgen.workspace import UNCHANGED, Project
from tests.support import require_program, write_files
from tests.support.guarded import Site, kinds
from tests.support.workflow import TEST_FIX, Doer, run_tasks, session

NESTED = """<testsuites><testsuite name="s"><testcase name="a"/><testcase name="a"><failure message="no"/></testcase>
<testsuite name="inner"><testcase name="b"><skipped/></testcase><testcase name="c"><error/></testcase></testsuite>
</testsuite></testsuites>"""
RUNNER = """
    . ./src/fees.zsh || exit 2
    is() {
      if [ "$2" = "$3" ]; then echo "<testcase name='$1'/>"; else echo "<testcase name='$1'><failure/></testcase>"; fi
    }
    echo "<testsuite>"
    for file in src/*_test.zsh test/*.zsh; do [ -f "$file" ] && . "./$file"; done
    echo "</testsuite>"
"""
OUTSIDER = """
    from testgen import JUnit

    class Shell(JUnit):
        name, suffixes, default_command = "shell", (".zsh",), "sh runner"

        @classmethod
        def detect(cls, project):
            return (project.root / "runner").is_file()
"""


def ctrf(*tests, **summary):
    return json.dumps(
        {"results": {"summary": summary, "tests": [{"name": n, "status": s} for n, s in tests]}}
    )


def run(root, command, **selection):
    with choose.open_framework(root, Settings(framework="junit", test_command=command)) as framework:
        return framework.run([UNCHANGED], Selection(**selection))[0]


def repository(root, files):
    site = Site(write_files(root, files))
    site.git("init", "-b", "main")
    site.commit()
    site.git("checkout", "-b", "work")
    return site


def lock(site, suite, **flags):
    settings = Settings(**flags)
    return lock_task(task_to_lock(site.root, settings, suite), settings)


def fee(expression):
    return f"fee() {{ echo $(({expression})); }}\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out a package as pip would, with an entry point."""

    def installed(source, name="shell"):
        module = re.sub(r"\W", "_", tmp_path.name)
        files = {
            f"{module}.py": source,
            "outsider-1.dist-info/METADATA": "Name: outsider\nVersion: 1\n",
            "outsider-1.dist-info/entry_points.txt": f"[testgen.frameworks]\n{name} = {module}:Shell\n",
        }
        monkeypatch.syspath_prepend(write_files(tmp_path / "site-packages", files))
        choose._from_outside.cache_clear()

    yield installed
    choose._from_outside.cache_clear()


def test_nested_suites_and_namesakes_keep_their_outcomes(workspace):
    outcomes = run(write_files(workspace, {"r.txt": NESTED}), "cat r.txt").outcomes
    assert {test.partition("::")[2]: outcome.status for test, outcome in outcomes.items()} == {
        "s::a": "passed",
        "s::a[2]": "failed",
        "inner::b": "skipped",
        "inner::c": "failed",
    }


@pytest.mark.parametrize(
    "report",
    [
        '<testsuite errors="1"><testcase name="a"/></testsuite>',
        '<testsuite><error message="import"/><testcase name="a"/></testsuite>',
        ctrf(("a", "passed"), ("b", "other")),
        ctrf(("a", "passed"), failed=1),
        '{"testResults": [{"name": "a.js", "status": "failed", "assertionResults": []}]}',
        '<testsuite><testcase name="a"/></testsuite>\nmore\n<testsuite><error/></testsuite>',
    ],
)
def test_reports_that_hide_a_failure(report):
    [document] = printed_documents(f"Running {{1}}\n{report}\nDone")
    assert document.errors or any(case.outcome.status == "failed" for case in document.cases)


@pytest.mark.parametrize(
    "text", ["", "<", "<a/>", "[]", "1", '{"results": 1}', '<!DOCTYPE t [<!ENTITY a "b">]><testsuite/>']
)
def test_other_text_is_no_report(text):
    assert read_document(text) is None


def test_a_command_counts_by_the_report_that_it_writes_now(workspace):
    write_files(workspace, {"stale.xml": '<testsuite><testcase name="a"/></testsuite>'})
    assert run(workspace, "mkdir out && cp stale.xml out/junit.xml").passed == ["(unplaced)::a"]
    assert "exited with 3" in run(workspace, "cp stale.xml r.xml; exit 3").collection_error
    assert "wrote no report. It said: broken" in run(workspace, "echo broken; exit 1").collection_error
    assert "ran no test" in run(workspace, "echo '<testsuite/>'").collection_error
    assert "did not finish in 0.1 s" in run(workspace, "sleep 600", run_seconds=0.1).collection_error
    for command, complaint in {"true": "wrote no JUnit XML", "no-such": "not start", "": "--test-c"}.items():
        with pytest.raises(InputError, match=complaint):
            run(workspace, command)
    assert not (workspace / "out").exists()


def test_tests_that_no_file_spells_still_block_and_are_still_guarded(workspace):
    old, suite = 'for n in 0; do is "at $n" "$(fee $n)" 0; done\n', "test/fee.zsh"
    site = repository(workspace, {"runner": RUNNER, "src/fees.zsh": fee("$1"), "test/old.zsh": old})
    site.write({suite: 'for n in 2; do is "at $n" "$(fee $n)" 4; done\n'})
    assert lock(site, suite, framework="junit", test_command="sh runner").blocking == [f"{suite}::at 2"]
    assert "tests_not_passing" in kinds(site.write({"src/fees.zsh": fee("$1 * 3")}).verify().findings)
    assert kinds(site.write({"src/fees.zsh": fee("$1 + 2")}).verify().findings) == {"regression"}
    assert site.write({"src/fees.zsh": fee("$1 * 2")}).verify().passed


def test_a_branch_on_which_no_test_runs_does_not_pass(workspace):
    site = repository(workspace, {"runner": RUNNER, "src/fees.zsh": fee("$1")})
    site.write({"src/fees.zsh": fee("0")})
    checked = check_branch(workspace, None, CheckPolicy(), framework="junit", test_command="sh runner")
    assert kinds(checked.verdict.findings) == {"tests_missing"}


def test_a_framework_from_outside_is_detected_and_holds_a_branch_to_its_old_tests(workspace, install):
    install(OUTSIDER)
    tests = "src/fees_test.zsh"
    site = repository(
        workspace, {"runner": RUNNER, "src/fees.zsh": fee("$1"), tests: 'is one "$(fee 1)" 1\n'}
    )
    site.write({"src/fees.zsh": fee("$1 * 2"), tests: 'is one "$(fee 1)" 2\nis two "$(fee 2)" 4\n'})
    found = check_branch(workspace, None, CheckPolicy()).to_json()
    assert found["new_tests"] == [{"id": f"{tests}::two", "before": "failed", "after": "passed"}]
    weakened = [each["tests"] for each in found["warnings"] if each["kind"] == "old_test_changed"]
    assert [list(each) for each in weakened] == [[f"{tests}::one"]]


def test_the_workflow_locks_what_a_framework_from_outside_takes_for_tests(workspace, install):
    install(OUTSIDER)
    tests = "src/fees_test.zsh"
    write_files(workspace, {"runner": RUNNER, "src/fees.zsh": fee("$1"), tests: 'is two "$(fee 2)" 4\n'})
    session(workspace, tasks={"IMPL-001": TEST_FIX}, active=True)
    agent = Doer({tests: 'is two "$(fee 2)" 2\n'}, {"src/fees.zsh": fee("$1 * 2")})
    outcome = run_tasks(Tester(workspace, Settings()), agent).runs[0].outcome
    assert [each.outcome for each in outcome.iterations] == ["undone", "fixed"]


@pytest.mark.parametrize(
    ("files", "concerning", "command", "names"),
    [
        ({"runner": ""}, [], None, ["shell"]),
        ({"runner": ""}, [], "sh runner -v", ["shell"]),
        ({"runner": ""}, [], "pytest", ["pytest"]),
        ({}, [], None, ["pytest"]),
        ({"runner": "", "go.mod": ""}, [], None, ["go", "shell"]),
        ({"runner": "", "go.mod": ""}, ["a.zsh"], None, ["shell"]),
        ({"runner": ""}, ["a.py"], None, ["pytest"]),
    ],
)
def test_one_from_outside_is_a_part_among_the_others(workspace, install, files, concerning, command, names):
    install(OUTSIDER)
    project = Project(write_files(workspace, files), Path("python"), test_command=command)
    assert [kind.name for kind, _ in choose.choose_frameworks(project, concerning)] == names


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("def (", "does not load"),
        ("class Shell: name = 'shell'", "must be a subclass of testgen.JUnit"),
        (OUTSIDER.replace('(".zsh",)', '".zsh"'), "a tuple of `suffixes`"),
        (OUTSIDER.replace("project.root", "project.roof"), "fails in `detect`"),
    ],
    ids=["syntax", "base", "suffixes", "detect"],
)
def test_a_broken_one_is_named(workspace, install, source, complaint):
    install(source)
    with pytest.raises(InputError, match=f"The framework shell .*{complaint}"):
        choose.choose_frameworks(Project(workspace, Path("python")))


@pytest.mark.slow
def test_mocha_from_a_lock_before_the_code_to_a_verdict(workspace):
    require_program("mocha")

    def spec(module, call, result):
        check = f'require("node:assert").equal({call}, {result})'
        return f'const code = require("../src/{module}");\ndescribe("fees", () => it("{module}", () => {check}));\n'

    rate = {"src/rate.js": "exports.rate = 2;", "test/rate.js": spec("rate", "code.rate", 2)}
    site = repository(workspace, {"package.json": "{}", **rate})
    site.write({"test/fee.js": spec("fee", "code.fee(2)", 4)})
    locked = lock(site, "test/fee.js", framework="junit", test_command="mocha --reporter xunit")
    assert (locked.blocking, locked.project_passed, locked.unguarded) == (["test/fee.js::*"], 1, {})

    assert "tests_missing" in kinds(site.write({"src/fee.js": "exports.fee = ("}).verify().findings)
    site.write({"src/fee.js": "exports.fee = (n) => n;", "src/rate.js": "exports.rate = 3;"})
    assert kinds(site.verify().findings) == {"tests_not_passing", "regression"}
    verdict = site.write({"src/fee.js": "exports.fee = (n) => n * 2;", **rate}).verify()
    assert verdict.passed
    assert any("lacks for junit: mutants" in line for line in verdict.not_run)
