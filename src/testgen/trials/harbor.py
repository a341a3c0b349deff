"""The protocol under `harbor run`: `--agent testgen.trials.harbor:ProtocolAgent --ak agent=claude-code`."""

from testgen.experiments.trials.harbor.agent import ProtocolAgent

__all__ = ["ProtocolAgent"]
