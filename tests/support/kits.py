"""One small project in each framework, and the words to write its tests with. Its function is `fee(n)`."""

import json
from dataclasses import dataclass, field

import pytest

from tests.support import require_program, write_files
from tests.support.running import needs

RIGHT, WRONG = "n * 2", "n * 3"


@dataclass(frozen=True)
class Kit:
    name: str
    program: str
    files: dict
    source: str
    """The path of the code under test."""
    code: str
    """With `{}` for what the function gives."""
    place: str
    """The path of a file of tests, with `{}` for its name."""
    head: str
    test: str
    skipped: str
    equals: str
    hang: str
    exit: str
    missing: str = ""
    """A statement that does not compile."""
    call: str = "fee({})"
    id: str = "{}"
    choice: str = "({}) ? {} : {}"
    formatter: list = field(default_factory=list)

    def path(self, name):
        return self.place.format(name)

    def id_of(self, file, name):
        return f"{self.path(file)}::{self.id.format(name)}"

    def solution(self, expression=RIGHT):
        return self.code.replace("{}", expression)

    def check(self, argument, result):
        return self.equals.format(self.call.format(argument), result)

    def tests(self, **bodies):
        """A body of None is skipped."""
        written = (
            (self.test if body else self.skipped)
            .replace("NAME", name)
            .replace("BODY", body or self.check(1, 9))
            for name, body in bodies.items()
        )
        return self.head + "".join(f"\n{test}\n" for test in written)

    def lay_out(self, root, expression=RIGHT):
        if self.program:
            require_program(self.program)
        if self.name == "django":
            needs("django")
        old = {self.source: self.solution(expression), self.path("old"): self.tests(zero=self.check(0, 0))}
        return write_files(root, self.files | old)


def _python(name, files):
    return Kit(
        name,
        "",
        {"shop/__init__.py": "", "tests/__init__.py": "", **files},
        "shop/fees.py",
        "def fee(n):\n    return {}\n",
        "tests/test_{}.py",
        "import os, unittest\nfrom shop.fees import fee\n\nclass T(unittest.TestCase):",
        "    def test_NAME(self): BODY",
        "    @unittest.skip('later')\n    def test_NAME(self): BODY",
        "self.assertEqual({}, {})",
        "sum(iter(int, 1))",
        "os._exit(0)",
        id="T::test_{}",
    )


def _script(name, script, suffix, head, equals, code, module):
    package = {"name": "shop", "scripts": {"test": script}} | ({"type": "module"} if module else {})
    return Kit(
        name,
        name,
        {"package.json": json.dumps(package), ".gitignore": "node_modules\n"},
        f"src/fees{suffix}",
        code,
        f"test/{{}}.test{suffix}",
        head,
        'test("NAME", () => {\n  BODY\n});',
        'test.skip("NAME", () => {\n  BODY\n});',
        equals,
        "for (;;);",
        "process.reallyExit(0);" if name == "vitest" else "process.exit(0);",
    )


_MANAGE = """
    import os, sys
    from django.core.management import execute_from_command_line
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    execute_from_command_line(sys.argv)
"""
KITS = {
    kit.name: kit
    for kit in (
        _python("pytest", {"pytest.ini": ""}),
        _python("unittest", {}),
        _python("django", {"manage.py": _MANAGE, "settings.py": "SECRET_KEY = 'x'"}),
        _script(
            "vitest",
            "vitest run",
            ".ts",
            'import { expect, test } from "vitest";\nimport { fee } from "../src/fees";\n',
            "expect({}).toBe({});",
            "export function fee(n: number): number {\n  return {};\n}\n",
            module=True,
        ),
        _script(
            "jest",
            "jest",
            ".js",
            'const { fee } = require("../src/fees");\n',
            "expect({}).toBe({});",
            "function fee(n) {\n  return {};\n}\nmodule.exports = { fee };\n",
            module=False,
        ),
        _script(
            "node",
            "node --test",
            ".js",
            'import assert from "node:assert/strict";\nimport { test } from "node:test";\n'
            'import { fee } from "../src/fees.js";\n',
            "assert.equal({}, {});",
            "export function fee(n) {\n  return {};\n}\n",
            module=True,
        ),
        Kit(
            "go",
            "go",
            {"go.mod": "module example.com/shop\n\ngo 1.19\n"},
            "fees/fees.go",
            "package fees\n\nfunc Fee(n int) int {\n\treturn {}\n}\n",
            "fees/{}_test.go",
            'package fees\n\nimport (\n\t"syscall"\n\t"testing"\n)\n\nvar _ = syscall.Exit\n',
            "func Test_NAME(t *testing.T) {\n\tBODY\n}",
            'func Test_NAME(t *testing.T) {\n\tt.Skip("later")\n\tBODY\n}',
            'if got := {0}; got != {1} {{\n\t\tt.Errorf("got %d, want {1}", got)\n\t}}',
            "for {\n\t}",
            "syscall.Exit(0)",
            "Unwritten()",
            "Fee({})",
            "Test_{}",
            "func() int {{ if {} {{ return {} }}; return {} }}()",
            ["gofmt", "-l", "."],
        ),
        Kit(
            "cargo",
            "cargo",
            {
                "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
                ".gitignore": "target\n",
            },
            "src/lib.rs",
            "pub fn fee(n: i32) -> i32 {\n    {}\n}\n",
            "tests/{}.rs",
            "use shop::*;\n",
            "#[test]\nfn NAME() {\n    BODY\n}",
            "#[test]\n#[ignore]\nfn NAME() {\n    BODY\n}",
            "assert_eq!({}, {});",
            "loop {}",
            "std::process::exit(0);",
            "unwritten();",
            choice="if {} {{ {} }} else {{ {} }}",
            formatter=["cargo", "fmt", "--", "-l", "--check"],
        ),
    )
}
OTHERS = ("vitest", "jest", "node", "go", "cargo")


def each_of(names, quick=("pytest", "unittest", "node")):
    return [
        pytest.param(KITS[name], id=name, marks=[] if name in quick else pytest.mark.slow) for name in names
    ]
