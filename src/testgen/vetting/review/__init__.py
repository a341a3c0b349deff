"""A second opinion on the suite, of which only what can be checked counts."""
