# OLD NAME
from testgen.vetting.vet import Vetting as Vetting  # OLD NAME
