"""Find the command, run it, and turn every way it can end into a message and an exit code."""

import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Annotated

import typer

from testgen import __version__
from testgen.cli import options
from testgen.cli.helptext import use_plain_help
from testgen.cli.output import emit_json, say, warn
from testgen.support.errors import BackendError, InputError, MissingLibraryError, TestGenError
from testgen.support.scratch import clear_abandoned

GROUPS = {
    "Every day": ("start", "lock", "finish", "status", "verify", "appeal", "check"),
    "Set up": ("install", "uninstall", "doctor", "hook"),
    "At full depth": ("parse", "expand", "witness", "vet", "answer", "review"),
    "More tools": ("generate", "compare", "mutate"),
    "Evaluate agents": ("run", "wrap", "audit", "curves"),
    "Measure and improve TestGen": ("bench", "evolve", "stats", "export", "config", "dashboard"),
    "Test finished work": ("workflow",),
}
INTERRUPTED = 130
# The public functions, and so their commands, record a task for themselves.
_MOVE_A_TASK = ("start", "lock", "finish")
_PYDANTIC_WORDS = re.compile(r"Value error, |, unable to parse string as an? \w+")
_EPILOG = """\
Every command takes --help and --json. It exits 0 when it is done or its check holds, 1 when the check fails,
2 for bad usage or input, and 3 when a model, an agent or the sandbox failed.

Example: `testgen start task.md --depth short`"""


def run(args: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    words = _as_meant(list(sys.argv[1:] if args is None else args))
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        clear_abandoned()
        code = build_app(_wanted(words))(words, prog_name="testgen", standalone_mode=False)
        if code == INTERRUPTED:
            raise KeyboardInterrupt
        if _wanted(words) in _MOVE_A_TASK:
            from testgen.history import record_task

            record_task(Path.cwd())
        return code if isinstance(code, int) else 0
    except TestGenError as error:
        return _fail(str(error), error.exit_code, words)
    except ModuleNotFoundError as error:
        return _fail(str(MissingLibraryError.of(error.name)), InputError.exit_code, words)
    except typer.TyperException as error:
        return _fail(_usage_message(error, words), InputError.exit_code, words)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("Interrupted.", INTERRUPTED, words)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        message = f"{where}{error.strerror or error}. Check the path, permissions and free space."
        return _fail(message, InputError.exit_code if error.filename else BackendError.exit_code, words)


def build_app(only: str | None = None) -> typer.Typer:
    """The whole application or, to start quickly, just the command that is about to run."""
    app = typer.Typer(
        help="Turn a task description into tests that you can trust, and hold a coding agent to them.",
        epilog=_EPILOG,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_main)
    for group, names in GROUPS.items():
        for name in names:
            if name == only or not _is_command(only):
                _register(app, name, group)
    use_plain_help(app)
    return app


def _wanted(words: Sequence[str]) -> str | None:
    """The first word. On Tab there are no arguments, and the shell passes the line in a variable."""
    line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS") or ""
    return next(iter(line.split()[1:] if "_TESTGEN_COMPLETE" in os.environ else words), None)


def _as_meant(words: list[str]) -> list[str]:
    """Accept `testgen help vet` and `testgen --json vet`, which other tools have taught people to type."""
    if words[:1] == ["help"]:
        return [*words[1:], "--help"]
    if words[:1] == ["--json"] and words[1:] and _is_command(words[1]):
        return [*words[1:], "--json"]
    return words


def _usage_message(error: typer.TyperException, words: Sequence[str]) -> str:
    if context := getattr(error, "ctx", None):
        command = context.command_path
    else:
        command = " ".join(["testgen", *filter(_is_command, words[:1])])
    message = _PYDANTIC_WORDS.sub("", error.format_message().replace("Input should be", "give"))
    return f"{message}{'' if message.endswith(('.', '?', '?)')) else '.'} See `{command} --help`."


def _register(app: typer.Typer, name: str, group: str) -> None:
    module = import_module(f"testgen.cli.commands.{name}")
    if isinstance(module.command, typer.Typer):
        app.add_typer(module.command, name=name, rich_help_panel=group)
    else:
        app.command(name, rich_help_panel=group, context_settings=getattr(module, "CONTEXT", None))(
            module.command
        )


def _is_command(name: str | None) -> bool:
    return any(name in names for names in GROUPS.values())


def _main(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    as_json: options.Json = False,
) -> None:
    if version:
        if as_json:
            emit_json({"version": __version__})
        else:
            say(f"testgen {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        raise InputError("Name a command. `testgen --help` lists them.")


def _interrupt(number: int, frame: FrameType | None) -> None:
    """SIGTERM unwinds as Ctrl-C does, so that sandboxes and scratch folders are cleaned up."""
    raise KeyboardInterrupt


def _fail(message: str, code: int, words: Sequence[str]) -> int:
    if "--json" in words:
        emit_json({"error": message, "exit_code": code})
    warn(message, label="Error" if code != INTERRUPTED else "")
    return code
