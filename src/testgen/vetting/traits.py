# OLD NAME
from testgen.vetting.probes.domain import Domain as Domain  # OLD NAME
