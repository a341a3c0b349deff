"""A second opinion on the suite, of which only what can be checked counts."""

from testgen.vetting.review.rounds import Grounds as Grounds  # OLD NAME
from testgen.vetting.review.rounds import Round as Round  # OLD NAME
from testgen.vetting.review.rounds import WeighedGap as WeighedGap  # OLD NAME
from testgen.vetting.review.rounds import load_rounds as load_rounds  # OLD NAME
from testgen.vetting.review.rounds import passes_suite as passes_suite  # OLD NAME
from testgen.vetting.review.rounds import save_rounds as save_rounds  # OLD NAME
from testgen.vetting.review.rounds import uncovered_cells as uncovered_cells  # OLD NAME
from testgen.vetting.review.rounds import weigh_review as weigh_review  # OLD NAME
