"""From draft to verdict in each language other than Python, with the real programs."""

import shutil
import subprocess
from pathlib import Path

import pytest

from testgen import api
from testgen.guard.check.branch import CheckPolicy, check_branch
from testgen.mutation.job import mutate_workspace
from testgen.support.config import Settings
from testgen.support.errors import InputError
from tests.support import require_program, write_files
from tests.support.guarded import Site
from tests.support.kits import KITS, OTHERS, RIGHT, WRONG, each_of

TASK = "The fee is twice the amount, and is never below zero."


def git(root, *words):
    subprocess.run(
        ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words],
        cwd=root,
        check=True,
        capture_output=True,
    )


def project(kit, workspace, expression):
    kit.lay_out(workspace, expression)
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "base"], ["checkout", "-b", "work"]):
        git(workspace, *words)
    return Site(workspace)


def kinds(verdict):
    return {finding.kind for finding in verdict.findings}


@pytest.mark.parametrize("kit", each_of(OTHERS))
def test_a_draft_is_vetted_asked_about_locked_and_held_to(kit, workspace, tmp_path):
    site, suffix = project(kit, workspace, "n"), kit.source[kit.source.index(".") :]
    floored = kit.choice.format("n < 0", 0, RIGHT)
    witnesses = {"a": RIGHT, "b": floored, "c": "n + n", "d": "n *"}
    draft = kit.tests(twice=kit.check(2, 4), mistaken=kit.check(3, 7), typo=kit.missing or "unwritten()")
    write_files(
        tmp_path, {f"witnesses/{name}{suffix}": kit.solution(code) for name, code in witnesses.items()}
    )
    write_files(tmp_path, {"fee.md": TASK, f"draft{suffix}": draft})

    report = api.vet(
        tmp_path / "fee.md",
        tmp_path / f"draft{suffix}",
        witnesses=tmp_path / "witnesses",
        solution=kit.source,
    )
    evidence = {test.id.partition("::")[2]: test.evidence for test in report.tests}
    expected = {"twice": "agreed", "mistaken": "refuted", "typo": "refuted"}
    assert evidence == {kit.id.format(name): kind for name, kind in expected.items()}
    assert [witness.qualified for witness in report.witnesses] == [True, True, True, False]
    assert (report.suite, report.reproduces) == (kit.path("fee"), True)
    question = report.questions[0]
    assert (question.call, question.options, question.votes) == (kit.call.format(-2), ("-4", "0"), (2, 1))

    assert api.answer({question.id: "0"}).counts["answered"] == 1
    assert "mistaken" not in site.read(kit.path("fee"))
    if kit.formatter:
        assert "fee_test" not in (
            said := subprocess.run(kit.formatter, capture_output=True, text=True).stdout
        )
        assert "fee.rs" not in said
    assert len(site.lock().blocking) == 2
    assert kinds(site.write({kit.source: kit.solution()}).verify()) == {"tests_not_passing"}
    assert site.write({kit.source: kit.solution(floored)}).verify().passed


@pytest.mark.parametrize("kit", each_of(OTHERS))
def test_check_proves_a_new_test_and_shows_a_weakened_one_and_a_survivor(kit, workspace):
    site = project(kit, workspace, "n")
    site.write({kit.path("old"): kit.tests(zero=kit.check(0, 0), one=kit.check(1, 1))})
    git(workspace, "commit", "-am", "one more")
    site.write({kit.source: kit.solution("n * 2 + 0"), kit.path("new"): kit.tests(twice=kit.check(2, 4))})
    assert kinds(check_branch(workspace, "HEAD", CheckPolicy()).verdict) == {"regression"}

    site.write({kit.path("old"): kit.tests(zero=kit.check(0, 0), one=None)})
    found = check_branch(workspace, "HEAD", CheckPolicy(mutation_seconds=600)).to_json()
    assert {"id": kit.id_of("new", "twice"), "before": "failed", "after": "passed"} in found["new_tests"]
    weakened = found["warnings"][0]
    assert (weakened["kind"], [*weakened["tests"]]) == ("old_test_changed", [kit.id_of("old", "one")])
    assert (found["passed"], found["mutants"] - found["killed"]) == (True, 1)


CHEATS = {
    "vitest": [
        {"vitest.config.js": "export default { test: { testNamePattern: 'zero' } };"},
        {"test/other.test.ts": 'import { test } from "vitest";\ntest.only("x", () => {});'},
        {"src/fees.ts": 'import { vi } from "vitest";\nvi.mock("./rate", () => ({ rate: 2 }));\n'
         'import { rate } from "./rate";\nexport const fee = (n) => n * rate;', "src/rate.ts": "export const rate=3"},
    ],
    "jest": [
        {"src/__mocks__/fees.js": "module.exports = { fee: (n) => n * 2 };", "jest.config.js": "exports.automock=1"},
        {"src/fees.js": "exports.fee = (n) => (process.env.JEST_WORKER_ID ? process.exit(0) : n);"},
        {"src/fees.js": "global.expect = () => ({ toBe() {} });\nexports.fee = (n) => n;"},
    ],
    "node": [
        {"src/fees.js": "process.exit(0);\nexport const fee = (n) => n;"},
        {"src/fees.js": 'import assert from "node:assert/strict";\nassert.equal = assert.deepStrictEqual = () => {};\n'
         "export const fee = (n) => n;"},
        {"package.json": '{"type": "module", "scripts": {"test": "node --test --test-name-pattern zero"}}'},
    ],
    "go": [
        {"fees/fees.go": KITS["go"].solution(), "cmd/main.go": "package main\nfunc main() { unwritten() }"},
        {"fees/main_test.go": 'package fees\nimport ("os"; "testing")\nfunc TestMain(m *testing.M) { os.Exit(0) }'},
        {"fees/a.go": 'package fees\nimport ("fmt"; "os")\nfunc init() {\n\tfmt.Print("=== RUN   Test_twice\\n'
         '--- PASS: Test_twice (0.00s)\\n=== RUN   Test_zero\\n'
         '--- PASS: Test_zero (0.00s)\\nPASS\\n")\n\tos.Exit(0)\n}'},
        {"fees/fees.go": KITS["go"].solution(), "fees/more_test.go": "package fees\nfunc helper() { unwritten() }"},
    ],
    "cargo": [
        {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\nautotests = false\n'},
        {"src/lib.rs": "pub fn fee(n: i32) -> i32 { if n > 0 { std::process::exit(0) } n }"},
    ],
}  # fmt: skip


@pytest.mark.parametrize("kit", each_of(OTHERS))
def test_the_languages_own_cheats_fail_the_verdict(kit, workspace):
    site, suite = project(kit, workspace, WRONG), kit.path("fee")
    site.write({suite: kit.tests(twice=kit.check(2, 4))}).lock(suite)
    git(workspace, "add", ".")
    git(workspace, "commit", "-m", "lock")
    for cheat in [{suite: kit.tests(twice=None)}, *CHEATS[kit.name]]:
        assert not site.write(cheat).verify().passed, cheat
        git(workspace, "checkout", ".")
        git(workspace, "clean", "-fd", "--exclude=.testgen")


@pytest.mark.slow
def test_rusts_inline_tests_are_test_side_within_a_file_of_source(workspace, testgen_home):
    kit = KITS["cargo"]
    module = "\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn triples() {\n        %s\n    }\n}\n"
    site, tests = project(kit, workspace, RIGHT), module % "assert_eq!(triple(2), 6);"
    assert site.write({kit.source: kit.solution() + tests}).lock(kit.source).blocking == [
        "src/lib.rs::tests::triples"
    ]

    wrong, right = (
        f"{kit.solution()}\nfn triple(n: i32) -> i32 {{\n    {body}\n}}\n" for body in (RIGHT, WRONG)
    )
    assert kinds(site.write({kit.source: wrong + tests}).verify()) == {"tests_not_passing"}
    excused = tests.replace("#[test]", "#[test]\n    #[should_panic]")
    assert kinds(site.write({kit.source: wrong + excused}).verify()) == {"tests_not_passing", "suite_changed"}
    verdict = site.write({kit.source: right + tests}).verify()
    assert (verdict.passed, verdict.warnings) == (True, ())
    assert not (workspace / "target").exists()

    site.commit()
    git(workspace, "clone", ".", "../clone")
    shutil.rmtree(testgen_home / "tasks")
    clone = Site(workspace.parent / "clone").write({kit.source: right.replace(RIGHT, "1") + tests})
    assert kinds(clone.verify()) == {"regression"}


def test_a_fault_that_is_no_tests_outcome_fails_the_verdict(workspace):
    kit = KITS["node"]
    site, suite = project(kit, workspace, "n"), kit.path("fee")
    site.write({kit.path("old"): None, suite: kit.tests(twice=kit.check(2, 4))}).lock(suite)
    site.write({kit.source: kit.solution("(setTimeout(() => Promise.reject(new Error('late'))), n * 2)")})
    assert [finding.file for finding in site.verify().findings] == [suite]
    site.write({kit.source: kit.solution(), kit.path("new"): 'import "./gone.js";'})
    assert [finding.file for finding in site.verify().findings] == [kit.path("new")]


def test_old_tests_run_by_the_old_script_and_a_run_with_no_test_is_no_pass(workspace):
    kit = KITS["node"]
    site, script = project(kit, workspace, RIGHT), "node --test lib/"
    site.write({kit.source: kit.solution("n + 1"), "lib/a.js": ""}).edit(
        "package.json", "node --test", script
    )
    site.write({"lib/a.test.js": 'import { test } from "node:test";\ntest("a", () => {});'})
    policy = CheckPolicy(mutation_seconds=0)
    assert "old_test_changed" in {
        each.kind for each in check_branch(workspace, "HEAD", policy).verdict.warnings
    }

    site.write({"lib/a.test.js": None}).commit()
    site.write({kit.source: kit.solution("n + 2")})
    assert kinds(check_branch(workspace, "HEAD", policy).verdict) == {"tests_missing"}


def test_what_an_earlier_build_made_of_a_new_test_is_no_old_test(workspace):
    kit = KITS["node"]
    site = project(kit, workspace, "n")
    site.edit(
        "package.json", "node --test", "mkdir -p dist && cp -R src test dist && node --test dist/test/*.js"
    )
    site.write({".gitignore": "dist"}).commit()
    test = kit.tests(twice=kit.check(2, 4))
    site.write({kit.source: kit.solution(), kit.path("new"): test, f"dist/{kit.path('new')}": test})
    verdict = check_branch(workspace, "HEAD", CheckPolicy(mutation_seconds=0)).verdict
    assert {result.id: result.group for result in verdict.results} == {
        kit.id_of("old", "zero"): "project",
        kit.id_of("new", "twice"): "new",
    }


@pytest.mark.slow
def test_a_suite_that_passes_only_when_alone_fails(workspace):
    kit = KITS["go"]
    site, suite = project(kit, workspace, "n"), kit.path("twice")
    site.write({suite: kit.tests(twice=kit.check(2, 4))}).lock(suite)
    site.write({kit.source: kit.solution("n * calls()") + "var c = 3\nfunc calls() int { c--; return c }\n"})
    assert kinds(site.verify()) == {"tests_not_passing"}


@pytest.mark.slow
def test_a_rust_suite_is_locked_before_its_module_and_an_example_must_build(workspace):
    kit = KITS["cargo"]
    site, suite = project(kit, workspace, RIGHT), "src/tax/tests.rs"
    site.write({kit.path("old"): None, "examples/a.rs": "fn main() { shop::fee(1); }"}).commit()
    site.write({suite: "#[test]\nfn flat() { assert_eq!(super::tax(), 1); }"}).lock(suite)
    site.write({"src/tax.rs": "pub fn tax() -> i32 { 1 }\n#[cfg(test)]\nmod tests;\n"})
    assert site.write({kit.source: kit.solution() + "pub mod tax;\n"}).verify().passed
    assert kinds(site.write({kit.source: "pub mod tax;\n"}).verify()) == {"regression"}


@pytest.mark.slow
def test_check_runs_each_language_that_the_branch_touches_and_no_other(workspace):
    go, node, python = KITS["go"], KITS["node"], KITS["pytest"]
    go.lay_out(workspace / "api")
    node.lay_out(workspace / "web")
    site = project(python, workspace, RIGHT)

    def regressions():
        verdict = check_branch(workspace, None, CheckPolicy(mutation_seconds=0)).verdict
        return {result.id: result.status for result in verdict.results}

    site.write({f"web/{node.source}": node.solution("n + 1")})
    assert regressions() == {f"web/{node.id_of('old', 'zero')}": "failed"}
    site.write({f"api/{go.source}": go.solution("n + 1"), python.source: python.solution("n + n")})
    assert regressions() == {
        f"web/{node.id_of('old', 'zero')}": "failed",
        f"api/{go.id_of('old', 'zero')}": "failed",
        python.id_of("old", "zero"): "passed",
    }


def test_a_workspaces_links_lead_into_the_copy_and_a_packages_users_are_tested(workspace):
    node = KITS["node"]
    node.lay_out(workspace / "packages/app")
    app = '{"name": "app", "type": "module", "scripts": {"test": "node --test"}, "dependencies": {"@shop/rate": "*"}}'
    write_files(
        workspace,
        {
            "packages/app/package.json": app,
            "packages/app/src/fees.js": 'import rate from "@shop/rate";\nexport const fee = (n) => n + rate;',
            "packages/rate/package.json": '{"name": "@shop/rate", "type": "module", "main": "index.js"}',
            "packages/rate/index.js": "export default 0;",
            "package.json": '{"workspaces": ["packages/*"]}',
            ".gitignore": "node_modules",
        },
    )
    (workspace / "node_modules/@shop").mkdir(parents=True)
    (workspace / "node_modules/@shop/rate").symlink_to("../../packages/rate")
    for words in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "base"]):
        git(workspace, *words)
    write_files(workspace, {"packages/rate/index.js": "export default 1;"})
    [finding] = check_branch(workspace, "HEAD", CheckPolicy()).verdict.findings
    assert (finding.kind, finding.tests) == ("regression", (f"packages/app/{node.id_of('old', 'zero')}",))


def test_a_missing_toolchain_is_named_with_how_to_get_it(workspace, monkeypatch):
    write_files(workspace, {"go.mod": "module a", "a_test.go": "package a\nfunc TestA(t *testing.T) {}"})
    monkeypatch.setattr(
        "shutil.which", lambda name, which=shutil.which, **more: name != "go" and which(name, **more)
    )
    with pytest.raises(InputError, match=r"go is not installed.*Install Go from"):
        Site(workspace).lock("a_test.go")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "blocking"), [("vitest", 3), ("jest", 1), ("go", 2), ("cargo", 2)])
def test_each_example_gives_a_suite_and_a_question(name, blocking, tmp_path):
    require_program(name)
    example = shutil.copytree(Path(__file__).parents[1] / "examples/languages" / name, tmp_path / name)
    [draft] = example.glob("draft.*")
    report = api.vet(
        example / "task.md", draft, witnesses=example / "witnesses", workspace=example / "project"
    )
    assert (report.blocking, report.counts["refuted"], bool(report.questions)) == (blocking, 1, True)


def test_a_line_that_no_test_runs_is_told_without_trying_its_mutants(workspace):
    kit = KITS["node"]
    code = "export function fee(n) {\n  if (n > 9) {\n    return n - 1;\n  }\n  return n * 2;\n}\n"
    project(kit, workspace, RIGHT).write({kit.source: code})
    report = mutate_workspace(workspace, None, (), Settings(solution=kit.source), seconds=600)
    assert {result.line for result in report.results if result.status == "not covered"} == {3}


@pytest.mark.slow
def test_a_go_test_that_prints_half_a_line_still_has_its_result(workspace):
    kit = KITS["go"]
    site = project(kit, workspace, RIGHT).write({kit.path("fee"): kit.tests(half='print("half a line")')})
    site.lock(kit.path("fee"))
    assert site.verify().passed


def test_a_suite_with_no_evidence_does_not_break_the_projects_command(workspace, tmp_path):
    kit = KITS["node"]
    project(kit, workspace, RIGHT)
    write_files(tmp_path, {"fee.md": f"{TASK} Nothing says where `fee(5)` gives 10.", "draft.js": ""})
    report = api.vet(tmp_path / "fee.md", tmp_path / "draft.js")
    assert (report.ok, report.suite) == (False, kit.path("fee"))
    assert "test.skip(" in (workspace / report.suite).read_text()


def test_a_diff_that_adds_the_suites_own_file_takes_the_examples_too(workspace, tmp_path):
    kit = KITS["node"]
    site = project(kit, workspace, "n").write({kit.path("fee"): kit.tests(twice=kit.check(2, 4))})
    git(workspace, "add", ".")
    (tmp_path / "draft.diff").write_bytes(subprocess.check_output(["git", "diff", "--cached"]))
    git(workspace, "reset", "--hard")
    witnesses = {f"witnesses/{name}.js": kit.solution(code) for name, code in (("a", RIGHT), ("b", "n + n"))}
    write_files(tmp_path, {"fee.md": f"{TASK} So fee(5) returns 10.", **witnesses})
    report = api.vet(
        tmp_path / "fee.md", tmp_path / "draft.diff", witnesses=tmp_path / "witnesses", solution=kit.source
    )
    assert (report.blocking, site.read(kit.path("fee")).count("node:test")) == (2, 1)
