# OLD NAME
from testgen.vetting.review.reply import Gap as Gap  # OLD NAME
from testgen.vetting.review.reply import Review as Review  # OLD NAME
from testgen.vetting.review.reply import parse_review as parse_review  # OLD NAME
