# OLD NAME
from testgen.frameworks.python.drafts.claims import Claim as Claim  # OLD NAME
from testgen.frameworks.python.drafts.claims import function_of as function_of  # OLD NAME
from testgen.frameworks.python.drafts.claims import leaves as leaves  # OLD NAME
from testgen.frameworks.python.drafts.claims import result_of as result_of  # OLD NAME
