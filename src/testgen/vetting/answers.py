# OLD NAME
from testgen.vetting.questions.answers import NO as NO  # OLD NAME
from testgen.vetting.questions.answers import SKIP as SKIP  # OLD NAME
from testgen.vetting.questions.answers import YES as YES  # OLD NAME
from testgen.vetting.questions.answers import Answers as Answers  # OLD NAME
from testgen.vetting.questions.answers import parse_answers as parse_answers  # OLD NAME
from testgen.vetting.questions.answers import read_answers as read_answers  # OLD NAME
