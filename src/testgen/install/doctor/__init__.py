"""Check a set-up by trying it. Each problem comes with its remedy."""

from pathlib import Path

from testgen.install.doctor.agents import check_agents
from testgen.install.doctor.check import Check
from testgen.install.doctor.machine import check_home, check_model, check_running
from testgen.support.config import Settings

__all__ = ["Check", "diagnose"]


def diagnose(workspace: Path, settings: Settings, *, try_model: bool = False) -> list[Check]:
    """Nothing is downloaded and no token is spent unless `try_model` is set."""
    return [
        check_home(),
        *check_running(workspace, settings),
        check_model(settings, call=try_model),
        *check_agents(workspace),
    ]
