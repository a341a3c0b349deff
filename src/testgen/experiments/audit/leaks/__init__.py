"""Whether a suite holds what only the hidden tests could have supplied."""
