"""Run a task's hidden verifier. One that is broken raises, and never gives a 0."""

from testgen.experiments.trials.verifier.rewards import Rewards, VerifierError
from testgen.experiments.trials.verifier.running import verify

__all__ = ["Rewards", "VerifierError", "verify"]
