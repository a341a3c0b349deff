# OLD NAME
from testgen.vetting.questions.question import headline as headline  # OLD NAME
