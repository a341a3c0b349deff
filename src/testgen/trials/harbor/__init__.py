"""The protocol under `harbor run`: `--agent testgen.trials.harbor:ProtocolAgent --ak agent=claude-code`."""

from testgen.trials.harbor.agent import ProtocolAgent

__all__ = ["ProtocolAgent"]
