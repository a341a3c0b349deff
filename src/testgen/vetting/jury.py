# OLD NAME
from testgen.vetting.evidence.qualifying import MIN_AGREEING as MIN_AGREEING  # OLD NAME
