# OLD NAME
from testgen.vetting.evidence.derived import allows_several_results as allows_several_results  # OLD NAME
