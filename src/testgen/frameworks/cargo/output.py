"""Read what `cargo test` prints: JSON while it builds, and then plain text, since stable Rust has nothing else."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from testgen.frameworks.programs.reports import Fault, Launch, Report, ending, last_words, message
from testgen.frameworks.records import WHOLE_RUN, Outcome, file_of
from testgen.frameworks.trees.syntax import offset_of
from testgen.sandbox import Completed
from testgen.support.errors import InputError

if TYPE_CHECKING:
    from testgen.frameworks.cargo.framework import Cargo

DOC_TEST = "::doc of "
_PROGRAM = re.compile(r"^ +(?:Running (?:unittests )?.*? \((.*)\)|Doc-tests .*)$", re.M)
_RESULT = re.compile(r"^test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (.*)$", re.M)
_FAILURE = re.compile(r"^---- (.+?) stdout ----\n(.*?)(?=^---- .+ stdout ----$|^failures:$|\Z)", re.M | re.S)
_EXAMPLE = re.compile(r"(.+?\.\w+) - (.*?) ?\(line (\d+)\)")
_NOISE = re.compile(
    r"^(?:thread '.*?'(?: \(\d+\))? panicked at (?:\S+:\n)?|note: run with `RUST_BACKTRACE.*)", re.M
)


def read_output(framework: "Cargo", launch: Launch, output: str, done: Completed) -> Report:
    events = list(_events(output))
    plain = re.sub(r'^\{"reason":.*\n?', "", output, flags=re.M)
    if not events and re.search(
        r"^error: (?:unexpected argument|Found argument|toolchain|rustup)", plain, re.M
    ):
        raise InputError(
            f"cargo cannot run ({last_words(plain[:400])}). Correct that, or give --test-command."
        )
    report = Report(faults=[fault for event in events for fault in _faults(framework, launch, event)])
    built = [event["success"] for event in events if event["reason"] == "build-finished"]
    if (not built or not all(built)) and done.exit_code and not done.timed_out:
        why = next((fault.message for fault in report.faults), last_words(plain))
        if not built and re.search(r"offline|failed to (?:download|get|load source)", plain):
            why += " Tests have no network, so run `cargo fetch` first."
        report.errors = dict.fromkeys(
            framework.wanted_files(launch) or [WHOLE_RUN], f"it does not build: {why}"
        )
        # A suite's own run builds no example and not every program, so it would not meet their faults.
        if not launch.files and any(_is_fault_beside_the_library(event) for event in events):
            report.errors[WHOLE_RUN] = f"it does not build: {why}"
        return report
    roots = {
        posixpath.basename(e["executable"]): e["target"]["src_path"] for e in events if e.get("executable")
    }
    pieces = _PROGRAM.split(plain)[1:]
    is_cut = False
    for number, (program, said) in enumerate(zip(pieces[::2], pieces[1::2], strict=True), 1):
        root = roots.get(posixpath.basename(program or ""), "")
        results = list(_results(said))
        report.results += (
            _named(framework, launch, root, results) if program else _examples(framework, results)
        )
        if re.search(r"^running \d+ tests?$", said, re.M) and not re.search(r"^test result: ", said, re.M):
            is_cut, last = True, done.timed_out and 2 * number == len(pieces)
            # Which files make up one program is known only from its tests, so all that were wanted are suspects.
            cut = ending(
                timed_out=last, said=_RESULT.sub("", said).partition("\nerror: test failed")[0][-600:]
            )
            report.cut_short = dict.fromkeys(framework.wanted_files(launch) or [WHOLE_RUN], cut)
    if done.timed_out and not is_cut:
        report.errors[WHOLE_RUN] = "cargo ran out of time."
    ran = {file_of(test) for test, _ in report.results}
    for path in launch.files if launch.unfiltered else ():
        if path not in ran and framework.is_undeclared(path, launch.change):
            report.errors[path] = "it is not built: no `mod` of its crate leads to it"
    return report


def _is_fault_beside_the_library(event: dict[str, Any]) -> bool:
    is_error = event.get("message", {}).get("level") == "error"
    return is_error and not {"bin", "example", "bench"}.isdisjoint(event.get("target", {}).get("kind", ()))


def _events(output: str) -> Iterator[dict[str, Any]]:
    for line in re.findall(r'^\{"reason":.*', output, re.M):
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _faults(framework: "Cargo", launch: Launch, event: dict[str, Any]) -> Iterator[Fault]:
    said = event.get("message", {})
    for span in (span for span in said.get("spans", ()) if span["is_primary"] and said["level"] == "error"):
        while span.get("expansion"):  # out of a macro, to where it was used
            span = span["expansion"]["span"]
        path = framework.in_workspace(span["file_name"])
        if not path.startswith(("/", "..")) and (source := framework.read(launch.change, path)):
            line = source.split(b"\n")[span["line_start"] - 1 :][:1] or [b""]
            column = len(line[0].decode(errors="replace")[: span["column_start"] - 1].encode()) + 1
            yield Fault(path, offset_of(source, span["line_start"], column), f"{path}: {said['message']}")


def _results(said: str) -> Iterator[tuple[str, Outcome]]:
    """What a test's own subprocess prints can land inside a line, so the closing lists have the last word."""
    running, _, closing = said.partition("\nfailures:\n")
    why = {name: message(_NOISE.sub("", text)) for name, text in _FAILURE.findall(closing)}
    failed = set(re.findall(r"^    (.+)$", closing.rpartition("\nfailures:\n")[2], re.M))
    is_complete = bool(re.search(r"^test result: ", said, re.M))
    for name, word in _RESULT.findall(running):
        if word.startswith("ignored"):
            yield name, Outcome("skipped", message=word.partition(", ")[2])
        elif not is_complete and word != "ok":
            continue  # its message comes only at the end, so it runs again
        elif word == "FAILED" or name in failed:
            text = why.get(name, "")
            yield name, Outcome("failed", "AssertionError" if "assertion" in text else "panic", text)
        else:
            yield name, Outcome("passed")


def _named(
    framework: "Cargo", launch: Launch, root: str, results: list[tuple[str, Outcome]]
) -> Iterator[tuple[str, Outcome]]:
    """A test belongs to the file of the innermost module that has one. What a macro adds to its name is its case."""
    files, written = framework.modules(root, launch.change), dict[str, dict[str, str]]()
    for name, outcome in sorted(results, key=lambda result: result[0]):
        words = name.split("::")
        depth = max(n for n in range(len(words)) if tuple(words[:n]) in files)
        path, words = files[tuple(words[:depth])], words[depth:]
        if path not in written:
            written[path] = framework.list_tests(path, framework.read(launch.change, path) or b"")
        ids = ((f"{path}::{'::'.join(words[:n])}", "::".join(words[n:])) for n in range(len(words), 0, -1))
        test, case = next(
            (each for each in ids if each[0] in written[path]), (f"{path}::{'::'.join(words)}", "")
        )
        yield test + f"[{case}]" * bool(case), outcome


def _examples(framework: "Cargo", results: list[tuple[str, Outcome]]) -> Iterator[tuple[str, Outcome]]:
    """Named without their lines, which move."""
    found = [(match, outcome) for name, outcome in results if (match := _EXAMPLE.fullmatch(name))]
    for match, outcome in sorted(found, key=lambda each: (each[0][1], int(each[0][3]))):
        item = re.sub(r"[\[\]]|::", ".", match[2]) or "the module"
        yield f"{framework.in_workspace(match[1])}{DOC_TEST}{item}", outcome
