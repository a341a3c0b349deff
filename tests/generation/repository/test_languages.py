"""`generate` in other languages than Python, with a scripted model. It proves wiring, never quality."""

import re

import pytest

import testgen
from testgen.generation.authors import calling
from testgen.generation.repository.excerpts import DEFINITION
from testgen.support.errors import InputError
from tests.support import require_program, write_files
from tests.support.generation import code
from tests.support.kits import KITS, RIGHT
from tests.support.scripted_model import ScriptedModel


def generate(monkeypatch, model, **flags):
    monkeypatch.setattr(calling, "open_model", lambda name, **_: model)
    return testgen.generate("fee.md", **flags)


def speaks_of_python(model):
    return [
        found for each in model.requests for found in re.findall(r"(?i)python|pytest|\.py\b", each.prompt)
    ]


@pytest.mark.slow
def test_a_report_gets_its_tests_in_the_package_that_it_bears_on(workspace, monkeypatch):
    kit = KITS["go"]
    kit.lay_out(workspace, "n")
    other = {"a.go": "package a\n", "tools/test_tool.py": ""}
    write_files(workspace, {"fee.md": "`Fee` gives the amount, and should double it.", **other})

    def reply(request):
        if "Your job: write tests" in request.prompt:
            return code(kit.tests(twice=kit.check(2, 4), mistaken=kit.check(3, 7)), "")
        return f"{kit.source}\n{code(kit.solution(RIGHT), '')}"

    report = generate(monkeypatch, model := ScriptedModel(reply))
    assert (report.suite, report.reproduces) == (kit.path("fee"), True)
    assert [test.evidence for test in report.tests] == ["agreed", "refuted"]
    assert not speaks_of_python(model)


@pytest.mark.slow
def test_a_new_function_gets_an_interface_that_the_witnesses_and_the_draft_share(workspace, monkeypatch):
    kit, interface = KITS["node"], "export function fee(amount)"
    require_program("node")
    write_files(workspace, {"fee.md": "The fee is twice the amount.", **kit.files})

    def reply(request):
        if "Your job: fix the interface" in request.prompt:
            return code(interface, "js")
        assert interface in request.prompt
        if "Your job: write tests" not in request.prompt:
            return code(kit.solution(), "js")
        draft = kit.tests(twice=kit.check(2, 4))
        return code(draft if "`.only`" in request.prompt else draft.replace('test("', 'test.only("'), "js")

    report = generate(monkeypatch, model := ScriptedModel(reply), solution=kit.source)
    assert (report.suite, report.ok) == ("src/fee.test.js", True)
    assert [(test.id, test.evidence) for test in report.tests] == [("draft.js::twice", "agreed")]
    assert not speaks_of_python(model)
    assert not (workspace / kit.source).exists()


@pytest.mark.parametrize(
    ("files", "flags", "complaint"),
    [
        ({}, {"solution": "fee.go"}, "No go.mod"),
        ({}, {"framework": "junit", "test_command": "true"}, "cannot generate it under junit"),
        (
            {"package.json": '{"scripts": {"test": "node --import nothing --test"}}'},
            {"solution": "a.ts"},
            "cannot run",
        ),
    ],
    ids=["no module", "junit", "no loader"],
)
def test_tests_that_could_never_run_cost_no_token(workspace, monkeypatch, files, flags, complaint):
    require_program("node")
    write_files(workspace, {"fee.md": "The fee is twice the amount.", **files})
    with pytest.raises(InputError, match=complaint):
        generate(monkeypatch, model := ScriptedModel(""), **flags)
    assert not model.requests


@pytest.mark.parametrize(
    "line",
    [
        "func (c *Cart) fee(n int) int {",
        "type fee struct {",
        "export const fee = (n) => n;",
        "export const fee: Rate = 2;",
        "const fee = (n) => n;",
        "    pub(crate) const fn fee() {",
    ],
)
def test_a_passage_begins_at_a_definition_in_any_language(line):
    assert [found[2] for found in DEFINITION.finditer(f"{line}\n  const local = 1;\n")] == ["fee"]
