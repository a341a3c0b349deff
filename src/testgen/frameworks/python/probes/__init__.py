"""Turn any test into probes: its set-up with one input changed, and an observation where it had an assertion."""
