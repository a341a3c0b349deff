"""From a transcript's tool calls to the few actions that bear on the protocol. `history.py` is the way in."""
