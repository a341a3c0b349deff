"""The host's side of `testgen` in a trial. The lock and the verdict stay here, out of the agent's reach."""

from testgen.experiments.trials.desk.mirror import Mirror
from testgen.experiments.trials.desk.server import Desk

__all__ = ["Desk", "Mirror"]
