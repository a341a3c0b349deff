"""Flags that several commands share, so that each has one name and one meaning."""

from typing import Annotated

from typer import Argument, Option


def task_types() -> tuple[str, ...]:
    from testgen.tasks import TASK_TYPES

    return TASK_TYPES


TASK = Argument(
    metavar="TASK", help="The description: Markdown, text or a Python stub. `-` reads standard input."
)
TaskFile = Annotated[str, TASK]
Json = Annotated[bool, Option("--json", help="Print one JSON document on standard output.")]
Force = Annotated[
    bool, Option("--force", help="Replace a file that TestGen did not write, or that was edited.")
]
Solution = Annotated[
    str | None,
    Option(
        "--solution",
        metavar="FILE",
        help="Where the solution is, or will be. Default: the task's, or solution.py.",
    ),
]
SuiteOut = Annotated[
    str | None,
    Option(
        "--out",
        metavar="FILE",
        help="Where to write the suite. Default: testgen_tests.py, or the test folder.",
    ),
]
Answers = Annotated[
    str | None, Option("--answers", metavar="FILE", help="A JSON file of answers to questions.")
]
Python = Annotated[
    str | None,
    Option(
        "--python",
        metavar="PATH",
        help="The interpreter for tests. Default: the workspace's virtual environment.",
    ),
]
Sandbox = Annotated[
    str | None,
    Option(
        "--sandbox",
        metavar="NAME",
        help="auto (default), bubblewrap, landlock, seatbelt, docker, podman or none.",
        autocompletion=lambda: ["auto", "bubblewrap", "landlock", "seatbelt", "docker", "podman", "none"],
    ),
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        metavar="NAME",
        help="local (default), local:PATH_OR_REPO, ollama:NAME, openai:NAME, openrouter:NAME, anthropic:NAME, "
        "cli:claude, cli:codex, cli:gemini or replay:FILE.",
    ),
]
BaseUrl = Annotated[
    str | None, Option("--base-url", metavar="URL", help="The address of the model's server.")
]
TokenBudget = Annotated[
    int | None, Option("--token-budget", metavar="N", help="Spend at most this many tokens.")
]
TimeBudget = Annotated[
    float | None, Option("--time-budget", metavar="SECONDS", help="Stop asking the model after this long.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Spread the work over this Dask cluster.")
]
