"""Score suites against references, and spread work over machines."""
