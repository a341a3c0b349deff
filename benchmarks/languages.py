"""Measure whether the verdict agrees with the framework's own command, on HumanEvalPack in three languages.

    python benchmarks/languages.py DATA js|go|rust --out language-runs

DATA holds humanevalpack/. For each task the published tests are locked before any code exists. Then the
reference and the planted bug each get a verdict, and a run of the framework's own command in the sandbox.
Go's tests import testify and some of Rust's use crates: both come from Debian's packages. A run that is cut
short goes on from where it stopped.
"""

import argparse
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

from testgen.frameworks.choose import open_framework
from testgen.guard.lock.locking import lock_task
from testgen.guard.tasks.lifecycle import task_to_lock
from testgen.guard.verdict.verify import give_verdict
from testgen.support.config import Settings
from testgen.support.files import read_json, write_atomic, write_json
from testgen.workspace import UNCHANGED

SETTINGS = Settings(test_timeout=2.0)
GO_PACKAGES = (
    "github.com/stretchr/testify/assert",
    "github.com/davecgh/go-spew",
    "github.com/pmezard",
    "gopkg.in/yaml.v3",
)
CARGO = """\
[package]
name = "task"
version = "0.1.0"
edition = "2021"

[lib]
doctest = false

[dependencies]
"""
CRATES = (
    '[source.crates-io]\nreplace-with = "debian"\n[source.debian]\ndirectory = "/usr/share/cargo/registry"\n'
)


def javascript(task, body):
    """The published tests call console.assert, which only prints."""
    test = "const { test } = require('node:test');\nconsole.assert = require('node:assert').ok;\n"
    names = re.findall(r"^(?:const|function) (\w+)", task["declaration"] + task["canonical_solution"], re.M)
    imports = f"const {{ {', '.join(names)} }} = require('./solution');"
    test += f"test('published', () => {{\n{imports}\n{task['test']}\n}});\n"
    code = body and f"{task['declaration']}{body}\nmodule.exports = {{ {', '.join(names)} }};\n"
    return "solution.test.js", {"package.json": "{}", "solution.test.js": test, "solution.js": code}


def go(task, body):
    def with_imports(code, more=""):
        libraries = (
            "bytes",
            "fmt",
            "math",
            "math/rand",
            "regexp",
            "sort",
            "strconv",
            "strings",
            "time",
            "crypto/md5",
        )
        used = [name for name in libraries if re.search(rf"\b{name.rpartition('/')[2]}\.[A-Z]", code)]
        return "package main\n" + "".join(f'import "{name}"\n' for name in [*used, *more.split()]) + code

    test = with_imports(task["test"], "testing github.com/stretchr/testify/assert")
    code = body and with_imports(re.sub(r"(?s)import \(.*?\)|package main", "", task["prompt"]) + body)
    return "solution_test.go", {
        "go.mod": "module task\n\ngo 1.13\n",
        "solution_test.go": test,
        "solution.go": code,
    }


def rust(task, body):
    """The tests lie in the file of source, as published. A crate that the task does not use is left out."""
    code, crates = (
        task["declaration"] + (body or "todo!() }"),
        {"rand": "rand::", "regex": "Regex::", "md5": "md5::"},
    )
    whole = task["canonical_solution"] + task["buggy_solution"] + task["test"]
    used = [crate for crate, sign in crates.items() if sign in whole]
    code = re.sub(r"use (rand|regex|md5)\b.*", lambda found: found[0] * (found[1] in used), code)
    manifest = CARGO + "".join(f'{crate} = "*"\n' for crate in used)
    return "src/lib.rs", {
        "Cargo.toml": manifest,
        ".cargo/config.toml": CRATES,
        "src/lib.rs": code + task["test"],
    }


LANGUAGES = {
    "js": (javascript, "node --test"),
    "go": (go, "go test ./..."),
    "rust": (rust, "cargo test --offline"),
}


def lay_out(root, files):
    for path, text in files.items():
        write_atomic(root / path, text) if text else (root / path).unlink(missing_ok=True)


def passes_natively(root, command):
    with open_framework(root, SETTINGS) as framework, framework.copy() as copy:
        copy.lay(UNCHANGED)
        done = copy.run(f"timeout 20 {command}", ".", {})
        builds = not re.search(
            r"build failed|setup failed|could not compile|SyntaxError", copy.text("output")
        )
        return {"builds": builds, "native": done.exit_code == 0}


def measure(root, task, language):
    files_of, command = LANGUAGES[language]
    shutil.rmtree(root / ".testgen", ignore_errors=True)
    suite, files = files_of(task, None)
    lay_out(root, files)
    state = task_to_lock(root, SETTINGS, suite)
    lock_task(state, SETTINGS)
    results = {}
    for kind in ("canonical_solution", "buggy_solution"):
        lay_out(root, files_of(task, task[kind])[1])
        verdict = give_verdict(state, SETTINGS)
        said = [f"{each.kind}: {each.detail}" for each in (*verdict.findings, *verdict.warnings)]
        results[kind] = {"verdict": verdict.passed, "said": said, **passes_natively(root, command)}
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("language", choices=LANGUAGES)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    out = given.out.resolve() / given.language
    root = out / "project"
    os.environ |= {"TESTGEN_HOME": str(out / "home"), "GOFLAGS": "-mod=vendor"}
    for package in GO_PACKAGES if given.language == "go" and not root.exists() else ():
        unwanted = shutil.ignore_patterns("*_test.go", "go.mod")
        shutil.copytree(f"/usr/share/gocode/src/{package}", root / "vendor" / package, ignore=unwanted)
    counts = Counter()
    for line in (given.data / "humanevalpack" / f"{given.language}.jsonl").read_text().splitlines():
        task = json.loads(line)
        if not (kept := out / f"{task['task_id'].partition('/')[2]}.json").exists():
            write_json(kept, measure(root, task, given.language))
        for kind, result in read_json(kept).items():
            agrees = "agrees" if result["verdict"] == result["native"] else "DISAGREES"
            native = "passes" if result["native"] else "fails" if result["builds"] else "does not build"
            counts[f"{kind} {native} natively, and the verdict {agrees}"] += 1
    print(*(f"{number:4}  {what}" for what, number in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    main()
