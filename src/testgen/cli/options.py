"""Flags that several commands share, so that each has one name and one meaning."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option


def task_types() -> tuple[str, ...]:
    from testgen.tasks.kinds import TASK_TYPES

    return TASK_TYPES


TASK = Argument(
    metavar="TASK", help="The description: Markdown, text or a Python stub. `-` reads standard input."
)
TaskFile = Annotated[str, TASK]
DRAFTS = Option(
    "--tests", metavar="DRAFT", help="A draft: a test file, or a .diff that adds tests. May be repeated."
)
Witnesses = Annotated[
    str | None,
    Option(
        "--witnesses", metavar="DIR", help="A folder in which each file, diff or subfolder is one witness."
    ),
]
Witness = Annotated[
    list[str] | None,
    Option("--witness", metavar="X", help="One witness: a diff, a branch or a worktree. May be repeated."),
]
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
TaskType = Annotated[
    str | None,
    Option(
        "--task-type",
        metavar="TYPE",
        help="`refactoring` holds the new code to what the old code does, and asks for no failing test.",
        autocompletion=task_types,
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
        help="The interpreter for tests. Default: the project's environment.",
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


def _many(flag: str, metavar: str, text: str) -> object:
    return Annotated[
        list[str] | None,
        Option(flag, metavar=metavar, help=f"{text} May be repeated; '' takes back earlier ones."),
    ]


_PROJECT_FLAGS = {
    "framework": Annotated[
        str | None,
        Option(
            "--framework",
            metavar="NAME",
            help="pytest, unittest, django, vitest, jest, node, go, cargo or junit. Default: detected.",
        ),
    ],
    "test_command": Annotated[
        str | None, Option("--test-command", metavar="COMMAND", help="How the project runs its tests.")
    ],
    "exclude": _many("--exclude", "GLOB", "Leave files out of the copy that tests run in."),
    "env": _many("--env", "NAME[=VALUE]", "Give the tests a variable."),
    "env_file": _many("--env-file", "FILE", "Give the tests the variables in a file."),
    "service": _many("--service", "PORT", "Let the tests reach one TCP port of this machine."),
    "network": Annotated[
        bool | None, Option("--network/--no-network", help="Let the tests reach the whole network.")
    ],
    "probe_services": Annotated[
        bool | None,
        Option(
            "--probe-services/--no-probe-services",
            help="Let probes reach what the tests may. A varied test may write anything there.",
        ),
    ],
    "python": Python,
    "sandbox": Sandbox,
}


def runs_tests(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `ProjectFlags`. It gets them together, in its keyword argument `flags`."""

    @functools.wraps(command)
    def with_flags(**given: Any) -> None:
        flags = {name: given.pop(name) for name in _PROJECT_FLAGS}
        command(**given, flags=flags)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "flags"]
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(name, keyword, default=None, annotation=kind)
        for name, kind in _PROJECT_FLAGS.items()
    ]
    vars(with_flags)["__signature__"] = inspect.Signature([*own, *added])
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return with_flags


def grouped(group: str, metavar: str, text: str, least: int | None = None) -> Any:
    """An option of a command that has enough of them to sort into groups."""
    return Option(metavar=metavar, help=text, rich_help_panel=group, min=least)
