"""Check what `install` wrote, and run the installed hooks as an agent would."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from testgen.hook.presence import HEARTBEAT, plugin_enabled
from testgen.install.bundle import Hooks, shipped_files, shipped_hooks
from testgen.install.doctor.check import Check
from testgen.install.places import Place, digest_of, places, wants_workflow
from testgen.install.settings import our_hooks, read_settings
from testgen.support.errors import TestGenError
from testgen.support.processes import run_process
from testgen.support.scratch import Scratch
from testgen.tasks.layout import DEFAULT_SUITE
from testgen.tasks.records import Task
from testgen.tasks.state import active_task, new_task
from testgen.workspace.base import digest

_HOOK_SECONDS = 60
_NEVER_FIRED = (
    "If an agent is at work on it, restart the agent, without --bare; trust the folder (in Codex, the hooks "
    "too: /hooks); and give it the same TESTGEN_HOME."
)


def check_agents(workspace: Path) -> list[Check]:
    scopes = [(place, " --user") for place in places(None)]
    scopes += [(place, "") for place in places(workspace) if (place, " --user") not in scopes]
    checks = [check for place, flag in scopes for check in _check_place(place, flag, workspace)]
    if plugin_enabled(workspace):
        checks.append(_check_hooks("claude", shipped_hooks("claude"), "the plugin", "", workspace))
    if not checks:
        return [Check("hooks", "warning", "Not installed for any agent.", "Run `testgen install`.")]
    return [*checks, *_check_heartbeat(workspace)]


def _check_place(place: Place, flag: str, workspace: Path) -> Iterator[Check]:
    agent = place.agents[0]
    flags = flag + (f" --agent {agent}" if agent != "claude" else "")
    installed = place.receipt.exists()
    if place.folders and (installed or (place.root / "skills" / "testgen-protocol").exists()):
        yield _check_files(place, flags)
    try:
        if place.settings and ((hooks := our_hooks(read_settings(place.settings))) or installed):
            yield _check_hooks(agent, hooks, str(place.settings), flags, workspace)
    except TestGenError as error:
        if installed:
            yield Check("hooks", "failed", str(error), f"Then run `testgen install{flags}`.")


def _check_files(place: Place, flags: str) -> Check:
    shipped = shipped_files(place.folders, workflow=wants_workflow(place))
    found = {name: digest_of(place.root / name) for name in shipped}
    if missing := [name for name in shipped if found[name] is None]:
        problem = f"{place.root} lacks {', '.join(missing)}."
        return Check("skill", "failed", problem, f"Run `testgen install{flags}`.")
    if other := [name for name in shipped if found[name] != digest(shipped[name])]:
        problem = f"Edited, or from another version, in {place.root}: {', '.join(other)}."
        return Check("skill", "warning", problem, f"Run `testgen install{flags}`; --force replaces edits.")
    return Check("skill", "ok", f"Up to date in {place.root}.")


def _check_hooks(agent: str, hooks: Hooks, where: str, flags: str, workspace: Path) -> Check:
    reinstall = f"Run `testgen install{flags}`."
    expected = shipped_hooks(agent)
    if unmatched := [event for event in expected if _matchers(hooks, event) != _matchers(expected, event)]:
        return Check("hooks", "failed", f"Missing or changed in {where}: {', '.join(unmatched)}.", reinstall)
    if switch := _switched_off(agent, workspace):
        return Check("hooks", "failed", f"{switch} turns every hook off.", "Remove that setting.")
    if problem := _fire(agent, hooks):
        return Check(
            "hooks", "failed", f"Those in {where} {problem}", f"Put `testgen` on PATH. Or: {reinstall}"
        )
    return Check(
        "hooks", "ok", f"Those in {where} refused an early solution and an early stop in a trial task."
    )


def _matchers(hooks: Hooks, event: str) -> list[object]:
    return [group.get("matcher") for group in hooks.get(event, ())]


def _switched_off(agent: str, workspace: Path) -> str:
    """The setting that disables hooks, if the last file to mention it does."""
    files = [p.settings for p in (*places(None), *places(workspace)) if p.settings and p.agents == (agent,)]
    for path in reversed([*files, files[-1].with_name("settings.local.json")]):
        try:
            settings = read_settings(path)
        except TestGenError:
            continue
        if "disableAllHooks" in settings:
            return f"disableAllHooks in {path}" if settings["disableAllHooks"] else ""
        if isinstance(config := settings.get("hooksConfig"), dict) and "enabled" in config:
            return "" if config["enabled"] else f"hooksConfig.enabled in {path}"
    return ""


def _fire(agent: str, hooks: Hooks) -> str:
    """What goes wrong when the hooks meet two things that they must refuse."""
    before, stop = ("BeforeTool", "AfterAgent") if agent == "gemini" else ("PreToolUse", "Stop")
    tool = "run_shell_command" if agent == "gemini" else "Bash"
    with Scratch() as scratch:
        state = new_task(Task("trial", "Check the hooks.", scratch), DEFAULT_SUITE)
        try:
            state.activate()
            call = {"tool_name": tool, "tool_input": {"command": "echo > solution.py"}, "cwd": str(scratch)}
            problems = (_try(hooks, name, call, str(scratch)) for name in (before, stop))
            return next(filter(None, problems), "")
        finally:
            shutil.rmtree(state.private, ignore_errors=True)


def _try(hooks: Hooks, name: str, fields: Mapping[str, object], folder: str) -> str:
    command = hooks[name][0]["hooks"][0]["command"]
    # Settings may come from a cloned repository, and no agent has asked the user to trust them here.
    if command != shipped_hooks("claude")["Stop"][0]["hooks"][0]["command"]:
        return "have a command that this version does not write, so it was not run."
    event = json.dumps({"hook_event_name": name, **fields})
    done = run_process(
        ["/bin/sh", "-c", command], stdin=event, cwd=Path(folder), env=os.environ, timeout=_HOOK_SECONDS
    )
    if done.stopped:
        return f"gave no answer to {name} in {_HOOK_SECONDS} seconds."
    refused = '"deny"' in done.stdout or '"block"' in done.stdout
    return "" if refused else f"do not fire on {name}. {done.stderr.strip():.300}".strip()


def _check_heartbeat(workspace: Path) -> Iterator[Check]:
    """Only this shows that the agent itself calls the hooks."""
    try:
        state = active_task(workspace)
    except TestGenError as error:
        yield Check("task", "failed", str(error))
        return
    if state and (state.private / HEARTBEAT).exists():
        yield Check("task", "ok", f"An agent has called the hooks during {state.task.name}.")
    elif state:
        yield Check(
            "task", "warning", f"No agent has called the hooks during {state.task.name}.", _NEVER_FIRED
        )
