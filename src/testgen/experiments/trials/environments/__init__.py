"""A task's machine: a container, or its Dockerfile replayed under bubblewrap."""

from testgen.experiments.trials.environments.archives import tree
from testgen.experiments.trials.environments.base import KIT, Cancelled, Environment, Stopped
from testgen.experiments.trials.environments.choose import check_sandbox, open_environment
from testgen.experiments.trials.environments.order import Order

__all__ = ["KIT", "Cancelled", "Environment", "Order", "Stopped", "check_sandbox", "open_environment", "tree"]
