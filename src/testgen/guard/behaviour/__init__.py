"""Whether a change keeps what the code does. The old code is the reference."""
