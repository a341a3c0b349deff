# OLD NAME
from testgen.vetting.evidence.runs import run_checks as run_checks  # OLD NAME
