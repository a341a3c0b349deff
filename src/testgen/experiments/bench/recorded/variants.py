"""The conditions under which the recordings can be vetted."""

from dataclasses import dataclass

from testgen.experiments.bench.recorded.data import Recording
from testgen.experiments.bench.recorded.drafts import find_asserts
from testgen.support.errors import InputError


@dataclass(frozen=True)
class BenchVariant:
    title: str
    gpt4_tests: bool = False
    gpt4_witness: bool = False
    witnesses: int | None = None
    """How many of CodeGen's witnesses, if not all."""
    examples: bool = True
    minimize: bool = False
    quoting: bool = False
    """Every test quotes the description, which is the most that a model could claim."""

    def description(self, recording: Recording) -> str:
        return recording.entry.description if self.examples else recording.bare_description

    def asserts(self, recording: Recording) -> list[str]:
        opened = (f"assert {sample}" for sample in recording.test_samples)  # CodeT's prompt ends in `assert `
        return find_asserts(
            recording.gpt4_tests if self.gpt4_tests else opened, str(recording.entry.entry_point)
        )

    def witness_sources(self, recording: Recording) -> tuple[str, ...]:
        return recording.gpt4_solutions[:1] if self.gpt4_witness else recording.witnesses[: self.witnesses]


VARIANTS = {
    "standard": BenchVariant("CodeGen-16B's tests and witnesses"),
    "five-witnesses": BenchVariant("CodeGen-16B's tests and only 5 of its witnesses", witnesses=5),
    "no-examples": BenchVariant("CodeGen-16B's tests and witnesses, the examples removed", examples=False),
    "minimized": BenchVariant("CodeGen-16B's tests and witnesses, suites minimised", minimize=True),
    "gpt4": BenchVariant(
        "GPT-4's tests, its one solution as the witness", gpt4_tests=True, gpt4_witness=True
    ),
    "gpt4-tests": BenchVariant("GPT-4's tests, CodeGen-16B's witnesses", gpt4_tests=True),
    "quoted": BenchVariant(
        "CodeGen-16B's tests, all quoting the task, and 1 witness", witnesses=1, quoting=True
    ),
    "quoted-gpt4": BenchVariant(
        "GPT-4's tests, all quoting the task, and its one solution",
        gpt4_tests=True,
        gpt4_witness=True,
        quoting=True,
    ),
}


def pick_variants(names: list[str]) -> list[str]:
    """Known names in the order given: `standard` for none, and every one for `all`."""
    wanted = [part.strip().lower() for name in names for part in name.split(",")] or ["standard"]
    for name in wanted:
        if name not in (*VARIANTS, "all"):
            raise InputError(
                f"--variant {name}: there is no such variant. Choose from {', '.join(VARIANTS)} or all."
            )
    return list(VARIANTS if "all" in wanted else dict.fromkeys(wanted))
