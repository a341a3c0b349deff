# OLD NAME
from testgen.frameworks.python.drafts.cases import Case as Case  # OLD NAME
from testgen.frameworks.python.drafts.cases import VettedTest as VettedTest  # OLD NAME
from testgen.vetting.questions.question import Question as Question  # OLD NAME
