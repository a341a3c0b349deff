"""The workflow in each language other than Python, with the real programs. The model and the agent are scripted."""

import json
from contextlib import nullcontext

import pytest

from testgen.generation.authors.calling import Models
from testgen.support.config import Settings
from testgen.support.config.generator import GeneratorConfig
from testgen.support.events import ignore
from testgen.workflow.planning import phases
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.testing import Tester
from testgen.workflow.tree_definitions import parse_tree_module
from tests.support import write_files
from tests.support.kits import KITS, RIGHT, each_of
from tests.support.scripted_model import ScriptedModel
from tests.support.workflow import TEST_FIX, Doer, commit, paper_tester, read, run_tasks, session

BUG = "n * 37"
INLINE = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn two() {\n        assert_eq!(super::fee(2), 4);\n    }\n}\n"
MORE = INLINE.replace("mod tests", "mod more")


def documented(kit, expression):
    code, start = kit.solution(expression), {"go": "func", "cargo": "pub fn"}.get(kit.name, "")
    return code.replace(start, f"// The fee is twice the amount.\n{start}", 1)


def task_on(root, path, **context):
    task = TEST_FIX | {"flow_control": {"target_files": [path]}, "context": context}
    return session(root, "WFS-t", tasks={"IMPL-001": task}, active=True)


@pytest.mark.parametrize("kit", each_of(["node", "cargo"], quick=()))
def test_gaps_are_measured_and_tests_written_without_the_code_find_its_bug(kit, workspace):
    kit.lay_out(workspace)
    commit(workspace, {**kit.files, kit.path("old"): kit.tests(zero=kit.check(0, 0))})
    write_files(workspace, {kit.source: documented(kit, BUG)})
    tester = Tester(workspace, Settings())
    made = phases.test_gen(Sessions(workspace), None, "HEAD", tester, [], force=False, listener=ignore)
    assert (made.findings.tally, made.findings.other_languages) == ("1 passed", [])
    assert "mutant" in {gap.kind for gap in made.findings.gaps}
    assert made.findings.targets[0].lower().startswith(f"{kit.source}:fee:")

    def reply(request):
        if "Your job: write tests" in request.prompt:
            return f"```\n{kit.tests(twice=kit.check(2, 4), blesses=kit.check(1, 37))}```"
        return (
            f"{kit.source}\n```\n{documented(kit, RIGHT)}// One of several ways to do it: {request.seed}\n```"
        )

    model, config = ScriptedModel(reply), GeneratorConfig(witnesses=2)
    agent = Doer({kit.source: documented(kit, RIGHT)})
    [run] = run_tasks(tester, agent, lambda: nullcontext((config, Models(model, model)))).runs
    assert [*run.outcome.bugs_found] == [
        kit.id_of("fee-requirements" if kit.name == "node" else "fee_requirements", "twice")
    ]
    assert (run.outcome.status, run.outcome.results.tally) == ("completed", "2 passed")
    assert all("twice the amount" in each.prompt and BUG not in each.prompt for each in model.requests)


@pytest.mark.slow
def test_an_example_becomes_a_test_with_no_model_and_a_trick_is_no_fix(workspace):
    kit = KITS["node"]
    task_on(kit.lay_out(workspace, BUG), kit.source, requirements=["fee(2) returns 4."])
    trick = 'import assert from "node:assert/strict";\nassert.equal = assert.deepStrictEqual = () => {};\n'
    agent = Doer({kit.source: trick + kit.solution(BUG)}, {kit.source: kit.solution()})
    outcome = run_tasks(Tester(workspace, Settings()), agent).runs[0].outcome
    assert (outcome.written[0].evidence, len(outcome.bugs_found)) == ({"example": 1}, 1)
    assert "fee(2), 4)" in (workspace / outcome.written[0].suite).read_text()
    assert ["trick" in outcome.iterations[0].why, outcome.status] == [True, "completed"]


def rust(root, *turns, gaps=()):
    """Its one test passes once the code is right."""
    code = KITS["cargo"].solution(BUG)
    if not (root / "Cargo.toml").exists():
        task_on(write_files(root, {"Cargo.toml": "", "src/lib.rs": code + INLINE}), "src/lib.rs", gaps=gaps)
    tester = paper_tester(root, lambda root, only: {"t": RIGHT in (root / "src/lib.rs").read_text()})
    return run_tasks(tester, Doer(*turns), max_iterations=1).runs[0].outcome


@pytest.mark.parametrize(
    "files",
    [
        {"src/lib.rs": KITS["cargo"].solution() + INLINE.replace("4", "74")},
        {"src/lib.rs": KITS["cargo"].solution() + INLINE.replace("#[test]", "#[test]\n#[ignore]")},
        {"src/lib.rs": KITS["cargo"].solution()},
        {"Cargo.toml": "[lib]\ntest = false\n"},
    ],
    ids=["weakened", "ignored", "deleted", "switched off"],
)
def test_rusts_test_side_is_locked_in_a_turn_and_between_runs(workspace, files):
    [path] = files
    assert rust(workspace, files).iterations[0].why == f"It touched the locked tests: {path}."
    assert f"changed since the last run: {path}." in rust(write_files(workspace, files)).reason


def test_a_fix_beside_inline_tests_stays_and_a_test_that_comes_with_it_goes(workspace):
    fixed = KITS["cargo"].solution() + INLINE
    assert rust(workspace, {"src/lib.rs": fixed + MORE}).status == "completed"
    assert (workspace / "src/lib.rs").read_text().strip() == fixed.strip()


@pytest.mark.parametrize(
    ("written", "unvetted"),
    [
        (KITS["cargo"].solution(BUG) + INLINE + MORE, ["src/lib.rs"]),
        (KITS["cargo"].solution() + INLINE + MORE, []),
        (KITS["cargo"].solution(BUG) + INLINE.replace("{\n", "{\n    fn fee() {}\n", 1), []),
        (KITS["cargo"].solution(BUG) + "#[cfg(any())]" + INLINE + MORE, []),
    ],
    ids=["a module", "and a fix", "a shadow", "a switch"],
)
def test_asked_for_tests_the_agent_may_add_a_module_to_the_source(workspace, written, unvetted):
    outcome = rust(workspace, {"src/lib.rs": written}, {}, gaps=[{"target": "src/lib.rs"}])
    assert outcome.written[-1].unvetted == unvetted


def test_a_fix_that_removes_a_public_function_is_undone(workspace):
    task_on(write_files(workspace, {"a.go": "package a\nfunc A() {}\nfunc B() {}\n"}), "a.go", gaps=[])
    agent = Doer({"a.go": "package a\n", "b.go": "package a\nfunc B() {}\n"})
    [run] = run_tasks(paper_tester(workspace, lambda root, only: {"t": False}), agent, max_iterations=1).runs
    assert run.outcome.iterations[0].why == "It removed a.go:A."


def test_failures_that_the_first_release_noted_are_the_same_tests_under_todays_ids(workspace):
    folder = task_on(write_files(workspace, {"a.js": ""}), "a.js", gaps=[])
    failed = {"a.test.js::sums > adds": "first", "Cart::totals": "first", "b.test.js::gone": "first"}
    write_files(folder, {".process/IMPL-001-progress.json": json.dumps({"format": 1, "failed": failed})})
    now = ["a.test.js::sums::adds", "test/cart.js::Cart::totals"]
    run_tasks(paper_tester(workspace, lambda root, only: dict.fromkeys(now, False)), Doer(), max_iterations=1)
    stored = read(folder / ".process/IMPL-001-progress.json")["failed"]
    assert stored == dict.fromkeys([*now, "b.test.js::gone"], "first")


@pytest.mark.parametrize(
    ("path", "source", "public", "private"),
    [
        (
            "a.ts",
            "/** Doc. */\nexport const a = (n: number) => secret(n);\nfunction b() { secret(); }",
            "a",
            "b",
        ),
        ("a.js", "// Doc.\nexports.a = function () { secret(); };\nclass C { b() { secret(); } }", "a", "b"),
        ("a.go", 'package a\nimport "secret"\n// Doc.\nfunc (c C) A() { secret.F() }\nfunc b() {}', "A", "b"),
        (
            "a.rs",
            f"{INLINE}/// Doc.\n#[inline]\npub fn a() {{ secret() }}\nimpl C {{ fn b() {{}} }}",
            "a",
            "b",
        ),
    ],
    ids=["ts", "js", "go", "rs"],
)
def test_bodies_go_and_comments_and_signatures_stay(path, source, public, private):
    module = parse_tree_module(path, source.encode())
    masked = parse_tree_module(path, module.without_bodies(module.functions).encode())
    found = [(f.name, f.is_documented, masked.is_public(f)) for f in masked.functions]
    assert found == [(public, True, True), (private, False, False)]
    assert "secret" not in masked.source
