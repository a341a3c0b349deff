"""Improve the generator's configuration, adopting a change only when it has been shown to be better.

`climber.Climber.step` is the story. The search itself is `search.evolve`, which is imported on use
because it brings the whole generator with it.
"""

from testgen.experiments.evolution.controls import make_changes, override, reset, resolve, rollback, use
from testgen.experiments.evolution.daemon import (
    DaemonStatus,
    daemon_log,
    daemon_status,
    start_daemon,
    stop_daemon,
)
from testgen.experiments.evolution.knobs import Difference, describe, diff, values_of
from testgen.experiments.evolution.plan import Plan
from testgen.experiments.evolution.sequential import Standing, standing_of

__all__ = [
    "DaemonStatus",
    "Difference",
    "Plan",
    "Standing",
    "daemon_log",
    "daemon_status",
    "describe",
    "diff",
    "make_changes",
    "override",
    "reset",
    "resolve",
    "rollback",
    "standing_of",
    "start_daemon",
    "stop_daemon",
    "use",
    "values_of",
]
