# OLD NAME
from testgen.frameworks.python.drafts.claim_reader import ClaimReader as ClaimReader  # OLD NAME
from testgen.frameworks.python.drafts.claim_reader import Claims as Claims  # OLD NAME
from testgen.frameworks.python.drafts.claim_reader import Function as Function  # OLD NAME
