"""Check the data folder, the sandbox, the interpreter or toolchain, and the model."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Literal

from testgen.frameworks.choose import PYTHONS, choose_frameworks
from testgen.frameworks.programs.framework import ProgramFramework
from testgen.frameworks.protocol import FrameworkClass
from testgen.frameworks.python.runner import Runner
from testgen.frameworks.python.runner.own_pytest import lacks_pytest
from testgen.hook.task import IN_PROJECT
from testgen.install.doctor.check import Check
from testgen.models import Request, open_model
from testgen.models.names import require_libraries
from testgen.sandbox import Command, Sandbox, open_sandbox
from testgen.sandbox.agents_own import GIVES_UP, AgentsOwn, is_relied_on
from testgen.support.config import Settings, home
from testgen.support.config.data_folder import is_closed, user_home
from testgen.support.errors import MissingLibraryError, SandboxError, TestGenError
from testgen.support.events import ignore
from testgen.support.scratch import Scratch
from testgen.workspace import Change, Project
from testgen.workspace.environment import find_project
from testgen.workspace.interpreter import locate_python

_PROBE = b"def test_passes():\n    assert True\n\n\ndef test_fails():\n    assert False\n"
_OTHER_SANDBOX = "Choose another with TESTGEN_SANDBOX: bubblewrap, landlock, seatbelt, docker or podman."
_OTHER_PYTHON = "Repair the virtual environment, or name an interpreter with TESTGEN_PYTHON."
_TRY_MODEL = "`testgen doctor --try-model`"


def check_home() -> Check:
    if is_closed(user_home()):
        detail = f"{user_home()} cannot be written here, so a task's private files go in {IN_PROJECT}/."
        remedy = (
            "That is as it should be in an agent's sandbox. Elsewhere, set TESTGEN_HOME to a folder that can."
        )
        return Check("data folder", "warning", detail, remedy)
    try:
        home().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = f"{home()} cannot be written ({error.strerror})."
        return Check("data folder", "failed", problem, "Set TESTGEN_HOME to a folder that can.")
    return Check("data folder", "ok", str(home()))


def check_running(workspace: Path, settings: Settings) -> list[Check]:
    try:
        sandbox = open_sandbox(settings.sandbox)
        confinement = _check_sandbox(sandbox, settings.sandbox)
    except TestGenError as error:
        untried = Check("interpreter", "warning", "Not tried.", "It needs a working sandbox.")
        return [Check("sandbox", "failed", str(error), _OTHER_SANDBOX), untried]
    try:
        project = find_project(workspace, settings)
        chosen = choose_frameworks(project)
    except TestGenError:  # the checks of the interpreter and the tests say what is wrong
        return [confinement, _check_interpreter(workspace, settings, sandbox)]
    others = [
        _check_toolchain(kind, part, settings, sandbox) for kind, part in chosen if kind.name not in PYTHONS
    ]
    python = [_check_interpreter(workspace, settings, sandbox)] if len(others) < len(chosen) else []
    return [confinement, *python, *dict.fromkeys(others)]


def check_reliance() -> list[Check]:
    """On macOS the user should hear of the choice before an agent runs into it."""
    if is_relied_on():
        detail = f"Where TestGen's sandbox cannot start inside an agent's, that one will do. {GIVES_UP}"
        return [
            Check("in an agent", "warning", detail, "`testgen doctor --no-rely-on-agent` takes that back.")
        ]
    if sys.platform == "darwin":
        detail = "Seatbelt cannot start inside an agent's own sandbox, so no test runs there."
        return [
            Check("in an agent", "warning", detail, f"`testgen doctor --rely-on-agent` lets them. {GIVES_UP}")
        ]
    return []


def _check_sandbox(sandbox: Sandbox, asked: str) -> Check:
    if isinstance(sandbox, AgentsOwn):
        return Check("sandbox", "warning", "Only the agent's own, since TestGen's cannot start inside it.")
    if sandbox.name == "none":
        return Check("sandbox", "warning", "None: model-written code runs unconfined.", _OTHER_SANDBOX)
    with Scratch() as scratch, Scratch() as outside:
        marker = Path(outside, "marker")
        script = 'echo > "$0"; echo ran'
        done = sandbox.run(Command(["/bin/sh", "-c", script, str(marker)], scratch))
        if "ran" not in done.stdout or marker.exists():
            problem = "let a command write outside" if marker.exists() else f"ran nothing: {done.stderr:.200}"
            return Check("sandbox", "failed", f"{sandbox.name} {problem}", _OTHER_SANDBOX)
    detail = f"{sandbox.name} ran a command and kept it from writing outside."
    return Check(
        "sandbox", "ok", detail, _why_landlock() if (asked, sandbox.name) == ("auto", "landlock") else ""
    )


def _why_landlock() -> str:
    try:
        open_sandbox("bubblewrap")
    except SandboxError as error:
        return f"--service, trials and tests that start a server need more: {error}"
    return ""


def _check_interpreter(workspace: Path, settings: Settings, sandbox: Sandbox) -> Check:
    try:
        python, origin = locate_python(workspace, settings.python)
        with Scratch() as empty, Runner(Project(empty, python), sandbox) as runner:
            (run,) = runner.run_tests(["test_it.py"], [Change("probe")], files={"test_it.py": _PROBE})
    except TestGenError as error:
        return Check("interpreter", "failed", str(error), _OTHER_PYTHON)
    if [outcome.status for outcome in run.outcomes.values()] != ["passed", "failed"]:
        problem = f"{python} did not run two trivial tests. {run.collection_error:.300}".strip()
        return Check("interpreter", "failed", problem, _OTHER_PYTHON)
    if lacks_pytest(python):
        detail = f"{python} ({origin}) cannot import pytest, so TestGen lends it its own."
        remedy = (
            "If the project's packages are in another environment, name its interpreter with TESTGEN_PYTHON."
        )
        return Check("interpreter", "ok", detail, remedy)
    return Check("interpreter", "ok", f"{python} ({origin}) runs tests in the sandbox.")


def _check_toolchain(kind: FrameworkClass, project: Project, settings: Settings, sandbox: Sandbox) -> Check:
    with closing(kind(project, sandbox, settings.test_timeout, ignore, ())) as framework:
        assert isinstance(framework, ProgramFramework)
        try:
            with framework.copy() as copy:
                program = copy.toolchain.programs[0]
        except TestGenError as error:
            return Check("toolchain", "failed", str(error))
    if "listing" in kind.lacks:
        return Check(
            "toolchain", "ok", f"{kind.name} knows the tests only by the report that the command writes."
        )
    return Check("toolchain", "ok", f"The tests are for {kind.name}, and will run with {program}.")


def check_model(settings: Settings, *, call: bool) -> Check:
    name = (settings.model or "local").strip()
    try:
        require_libraries(name.partition(":")[0].strip().lower())
    except MissingLibraryError as error:
        status: Literal["failed", "warning"] = "failed" if call or settings.model else "warning"
        return Check("model", status, str(error), "`check` and an agent need no model.")
    if not call and (repository := _not_downloaded(name)):
        remedy = f"`generate` fetches it on first use, as does {_TRY_MODEL}. An agent needs no model."
        return Check("model", "warning", f"{repository} is not downloaded yet.", remedy)
    if not call and name.lower().startswith("local:") and _is_convertible(name[6:]):
        return Check("model", "ok", f"{name} is there, and is prepared on first use. {_TRY_MODEL} calls it.")
    try:
        with closing(open_model(name, base_url=settings.base_url, cache=False)) as model:
            if call:
                model.complete(Request("Reply with the word OK.", max_tokens=16))
            state = "answered." if call else f"is set up, and was not called. {_TRY_MODEL} calls it."
            return Check("model", "ok", f"{model.profile.name} {state}")
    except TestGenError as error:
        return Check("model", "failed", str(error), "Or choose another with TESTGEN_MODEL.")


def _is_convertible(source: str) -> bool:
    """Opening a folder of weights would convert them, which takes minutes."""
    return any(Path(source.strip()).expanduser().glob("*.safetensors"))


def _not_downloaded(name: str) -> str:
    """What opening this model would fetch, if anything."""
    provider, _, source = (part.strip() for part in name.partition(":"))
    if provider.lower() != "local" or source.lower().endswith(".gguf") or source.startswith(("/", ".", "~")):
        return ""
    from testgen.models.local.weights import needs_download

    return (source or "The embedded model") if needs_download(source) else ""
