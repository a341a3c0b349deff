# OLD NAME
from testgen.vetting.evidence.examples import example_cases as example_cases  # OLD NAME
