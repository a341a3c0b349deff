# OLD NAME
from testgen.vetting.base import untouched as untouched  # OLD NAME
