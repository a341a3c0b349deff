"""Check a set-up by trying it. Each problem comes with its remedy."""

from collections.abc import Mapping
from pathlib import Path

from testgen.install.doctor.agents import check_agents
from testgen.install.doctor.check import Check
from testgen.install.doctor.machine import check_home, check_model, check_reliance, check_running
from testgen.install.doctor.project import check_project
from testgen.support.config import Settings

__all__ = ["Check", "diagnose"]


def diagnose(
    workspace: Path,
    settings: Settings,
    *,
    try_model: bool = False,
    outside: bool = False,
    suite: Mapping[str, bytes | None] | None = None,
) -> list[Check]:
    """Only `try_model` downloads anything or spends a token, and only `outside` runs anything unconfined."""
    running = check_running(workspace, settings)
    if all(check.status != "failed" for check in running):
        running += check_project(workspace, settings, outside=outside, suite=suite or {})
    return [
        check_home(),
        *running,
        *check_reliance(),
        check_model(settings, call=try_model),
        *check_agents(workspace),
    ]
