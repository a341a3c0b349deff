# OLD NAME
from testgen.vetting.suite.minimize import Kills as Kills  # OLD NAME
