# OLD NAME
from testgen.vetting.evidence.vote import MIN_AGREEING as MIN_AGREEING  # OLD NAME
