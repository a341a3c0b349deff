# OLD NAME
from testgen.vetting.vet import Materials as Materials  # OLD NAME
from testgen.vetting.vet import Policy as Policy  # OLD NAME
from testgen.vetting.vet import vet_draft as vet_draft  # OLD NAME
