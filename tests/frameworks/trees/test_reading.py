"""What TestGen reads in JavaScript, Go and Rust without running anything."""

# ruff: noqa: E501

import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen import roles
from testgen.frameworks.cargo.modules import modules_of
from testgen.frameworks.languages import is_reformatted, language_of
from testgen.frameworks.node.scripts import read_script
from testgen.frameworks.parts import find_parts
from testgen.frameworks.programs import words
from testgen.frameworks.records import function_of
from testgen.frameworks.trees.calls import examples_in, spells_literal, variations
from testgen.frameworks.trees.mutants import Mutable
from testgen.frameworks.trees.syntax import first_error
from testgen.frameworks.trees.writer import NewTest
from testgen.support.errors import InputError
from testgen.vetting.trees.probes import result_in
from testgen.workspace.set_up import is_named_as_set_up, settings_in
from tests.support import write_files

PATHS = {"a.test.ts": "vitest", "a.test.js": "node", "a_test.go": "go", "tests/a.rs": "cargo"}
_PIECES = [
    *"(){}[];,'\"`\n #!",
    "test",
    "it.each",
    "func TestA",
    "#[test]",
    "fn a",
    "mod ",
    "import ",
    "=>",
    "//",
    "é",
]
_CODE = st.lists(st.sampled_from(_PIECES), max_size=40).map("".join)


@pytest.mark.parametrize(
    ("path", "old", "formatted", "changed"),
    [
        (
            "a.test.ts",
            "import {b,a} from 'x'\nit('t',n=>{expect(a&&b||f({'k':1.50})).toBe((1+2)*3)})",
            'import { a, b } from "x";\n\n// why\nit("t", (n) => {\n  expect((a && b) || f({ k: 1.5 })).toBe(\n(1 + 2) * 3,\n);\n});\n',
            "import {b,a} from 'x'\nit('t',n=>{expect(a&&b||f({'k':1.50})).toBe(1+2*3)})",
        ),
        (
            "a_test.go",
            'package a\nimport ("testing";"fmt")\nfunc TestA(t *testing.T){fmt.Print(1)}',
            'package a\r\n\r\nimport (\r\n\t"fmt"\r\n\t"testing"\r\n)\r\n\r\nfunc TestA(t *testing.T) {\r\n\tfmt.Print(1)\r\n}\r\n',
            '//go:build never\n\npackage a\nimport ("testing";"fmt")\nfunc TestA(t *testing.T){fmt.Print(1)}',
        ),
        (
            "tests/a.rs",
            "use a::{c,b};#[test] fn t(){assert_eq!(b(),c);}",
            "\ufeffuse a::{b, c};\n\n#[test]\nfn t() {\n    assert_eq!(b(), c);\n}\n",
            "use a::{c,b};#[test] #[should_panic] fn t(){assert_eq!(b(),c);}",
        ),
    ],
)  # fmt: skip
def test_formatting_is_no_change_and_anything_else_is(path, old, formatted, changed):
    assert is_reformatted(path, old.encode(), formatted.encode())
    assert not is_reformatted(path, old.encode(), changed.encode())


def test_a_title_that_only_a_run_can_spell_becomes_a_case_of_the_likest_test():
    source = (
        b"describe('a [b]', () => { it(`is ${x}`, f); it(`is not ${y}`, f); it.each(rows)('adds %i', f) })"
    )
    language = language_of("app/[id]/a.test.js")
    names = [
        language.name_at_run_time(source, ["a [b]", title]) for title in ("is 1", "is not 2", "adds 3", "new")
    ]
    assert names == ["a (b)::is _[1]", "a (b)::is not _[2]", "a (b)::adds _[3]", "a (b)::new"]
    assert function_of(f"app/[id]/a.test.js::{names[0]}") == "app/[id]/a.test.js::a (b)::is _"


def test_a_focused_test_is_refused():
    with pytest.raises(InputError, match=r"a.test.js, line 2: `.only`"):
        language_of("a.test.js").check("a.test.js", b"describe.only('a', () => {\nit('b', f) })")


def test_a_shift_operator_is_no_doctest_and_rusts_examples_are_put_back():
    for path in ("a.js", "A.java"):
        assert language_of(path).with_old_tests(b"x >>> 0", b"x >>> 1") == b"x >>> 1"
    code = "impl A {\n    /// ```\n    /// assert!(%s);\n    /// ```\n    #[inline]\n    fn f() { %s }\n}\n"
    old, new, mixed = ((code % parts).encode() for parts in (("f()", 1), ("true", 2), ("f()", 2)))
    assert language_of("a.rs").with_old_tests(old, new) == mixed


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.ts", "const f = (a: 1 | 2) => { console.log(a + 1); return a <= 0; }", ["a < 0", "a > 0", "a <= 1"]),
        ("a.go", "package a\nfunc f(a int) bool {\nlog.Print(a + 1)\nreturn a <= 0\n}", ["a < 0", "a > 0", "a <= 1"]),
        ("a.rs", "fn f(a: i32) -> bool {\ng(a + 1); // no mutate\na <= 0\n}\n#[test]\nfn t() { f(1 + 1); }", ["a < 0", "a > 0", "a <= 1"]),
    ],
)  # fmt: skip
def test_mutants_leave_logging_types_marked_lines_and_tests_alone(path, source, expected):
    mutants = Mutable(language_of(path), path, source.encode()).mutants(None)
    assert [mutant.after.rpartition("return ")[2].rstrip("; }") for mutant in mutants] == expected


@pytest.mark.parametrize(
    ("scripts", "runner", "line", "steps"),
    [
        ({"test": "npm run lint && npm run unit -- --config a.ts", "lint": "eslint .", "unit": "vitest run"}, "vitest", "vitest --config a.ts", []),
        ({"test": "cross-env TZ=UTC c8 node --import tsx --test 'test/*.ts'", "pretest": "tsc"}, "node", "TZ=UTC node --import tsx --test 'test/*.ts'", ["tsc"]),
        ({"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js | tap-min"}, "jest", "node --experimental-vm-modules node_modules/jest/bin/jest.js", []),
    ],
)  # fmt: skip
def test_the_test_script_gives_the_runner_with_its_flags(scripts, runner, line, steps):
    script = read_script({"scripts": scripts}, None)
    [found] = script.invocations
    spelt = " ".join([*found.variables, *found.program, *(word for each in found.arguments for word in each)])
    assert (found.runner, spelt, script.steps) == (runner, line, steps)


def test_a_dependency_is_no_test_setting_and_a_switch_is():
    manifest = '[package]\nname = "a"\n%s\n[dependencies]\n%s\n'
    assert settings_in("Cargo.toml", (manifest % ("", 'b = "1"')).encode()) is None
    assert settings_in("Cargo.toml", (manifest % ("autotests = false", "")).encode()) == {
        "autotests": "false"
    }
    package = (
        b'{"scripts": {"test": "npm run unit", "unit": "jest", "start": "x"}, "dependencies": {"a": "1"}}'
    )
    assert settings_in("web/package.json", package) == {
        "scripts.test": "npm run unit",
        "scripts.unit": "jest",
    }


def test_a_file_that_the_settings_load_first_is_set_up(workspace):
    write_files(
        workspace, {"vitest.config.ts": "export default { test: { setupFiles: [\n'./src/boot.ts'] } }"}
    )
    assert [is_named_as_set_up(workspace, path) for path in ("src/boot.ts", "src/app.ts")] == [True, False]


def test_a_change_concerns_its_own_part_of_a_repository(workspace):
    files = ("tests/test_a.py", "api/go.mod", "core/Cargo.toml", "web/a.test.ts", "web/data.json")
    write_files(workspace, dict.fromkeys(files, "") | {"web/package.json": '{"scripts": {"test": "jest"}}'})

    def touched(*paths):
        return [(part.framework, part.folder) for part in find_parts(workspace, paths)[1]]

    assert touched("web/data.json", "README.md") == [("jest", "web")]
    assert touched("api/a.go", "core/src/lib.rs", "a.py") == [("", "."), ("go", "api"), ("cargo", "core")]


@pytest.mark.parametrize(
    ("files", "changed", "folders"),
    [
        (  # by way of a package that has no tests
            {
                "core/package.json": '{"author": {"name": "x"}, "name": "core", "scripts": {"test": "jest"}}',
                "mid/package.json": '{"name": "mid", "dependencies": {"core": "*"}}',
                "app/package.json": '{"name": "app", "scripts": {"test": "jest"}, "devDependencies": {"mid": "*"}}',
                "far/package.json": '{"name": "far", "scripts": {"test": "jest"}, "dependencies": {"core-js": "*"}}',
            },
            "core/a.js",
            {"core", "app"},
        ),
        (
            {"package.json": '{"scripts": {"test": "jest"}}', "e2e/a.test.js": "", "core/package.json": '{"scripts": {"test": "jest"}}'},
            "core/a.js",
            {".", "core"},
        ),
        (
            {"go.work": "", "a/go.mod": "module x/a", "b/go.mod": "module x/b", "b/b.go": 'import "x/a/c"', "c/go.mod": "module x/c"},
            "a/c/c.go",
            {"a", "b"},
        ),
        (
            {"Cargo.toml": '[workspace]\nexclude = ["x", "tools"]', "tools/a/Cargo.toml": "", "b/Cargo.toml": ""},
            "tools/a/src/lib.rs",
            {"tools/a"},
        ),
    ],
)  # fmt: skip
def test_every_part_that_a_change_can_break_is_run(workspace, files, changed, folders):
    write_files(workspace, files)
    assert {part.folder for part in find_parts(workspace, [changed])[1]} == folders


@pytest.mark.parametrize("flags", ["-w 2", "-w 50%", "--coverage false", "--silent true"])
def test_a_switchs_value_is_not_taken_for_a_file(flags):
    [found] = read_script({"scripts": {"test": f"jest {flags} --ci src"}}, None).invocations
    assert words.operands(found.arguments) == ["src"]


@pytest.mark.parametrize("path", ["spec/parse.go", "src/spec/mod.rs", "api_spec.go"])
def test_a_spec_is_source_in_go_and_rust(workspace, path):
    assert roles.role(workspace, path) == roles.SOURCE


def test_vitests_tests_within_source_are_put_back():
    code = (
        "export const f = () => %d;\nif (import.meta.vitest) {\n  it('a', () => expect(f()).toBe(%d));\n}\n"
    )
    old, new, mixed = ((code % numbers).encode() for numbers in ((1, 1), (2, 2), (2, 1)))
    language = language_of("a.ts")
    assert language.with_old_tests(old, new) == mixed
    assert language.with_old_tests(old, new.partition(b"\n")[0]) == mixed


def test_a_rust_module_is_found_where_it_is_declared_to_be():
    files = {
        "src/lib.rs": b'pub(crate) mod a;\n#[path = "lib.rs"] mod again;\nmod gone;',
        "src/a.rs": b'#[path = "a_tests.rs"]\n#[cfg(test)]\nmod tests;\nmod r#type;',
        "src/a_tests.rs": b"",
        "src/a/type/mod.rs": b"",
    }
    found = {"::".join(name): path for name, path in modules_of("src/lib.rs", files.get).items()}
    assert found == dict(zip(["", "a", "a::tests", "a::r#type"], files, strict=True))


def test_examples_and_variations_are_in_the_languages_own_spelling():
    rust = language_of("a.rs")
    prose = "So `top(vec![1, 2], 1)` returns `vec![2]`. Unlike top(values, n), top(vec![], 0) is odd."
    assert [each[:2] for each in examples_in(rust, prose, {"top"})] == [("top(vec![1, 2], 1)", "vec![2]")]
    assert {"top(vec![], 1)", "top(vec![1, 2], 0)"} <= set(variations(rust, "top(vec![1, 2], 1)"))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "answer", ["launch()", "1); launch(", "[launch()]", "`${launch()}`", "1 // x\nlaunch()"]
)
def test_an_answer_is_never_code(path, answer):
    assert result_in(answer, language_of(path).writer(PATHS[path]), []) == ""


@pytest.mark.parametrize("path", PATHS)
@given(said=st.text(max_size=30))
def test_any_words_stay_text_in_a_new_test(path, said):
    language = language_of(path)
    writer = language.writer(PATHS[path])
    source = writer.added(b"package a\n" * path.endswith(".go"), [NewTest(said, writer.failing(said), said)])
    assert not first_error(language.tree(source))
    assert len(language.tests(source)) == 1


@pytest.mark.parametrize("path", PATHS)
@given(code=_CODE)
def test_any_source_can_be_read_and_keeps_what_is_asked_for(path, code):
    language, source = language_of(path), code.encode()
    tests = language.list_tests(path, source)
    assert language.shapes(path, source).keys() == {path, *tests}
    assert language.keeping(source, {test.name for test in language.tests(source)}) == source
    assert not spells_literal(language, f"{code} launch()")


@given(
    st.lists(
        st.sampled_from(["npm", "run", "test", "jest", "A=1", "--", "-x", "&&", "||", ";", "'a b'", "|"])
    )
)
def test_any_test_script_can_be_read(pieces):
    line = " ".join(pieces)
    assert all(each.runner == "jest" for each in read_script({"scripts": {"test": line}}, None).invocations)
    assert all(word in pieces for command in words.split(line) for word in command)
