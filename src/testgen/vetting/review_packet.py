# OLD NAME
from testgen.vetting.review.packet import MAX_SURVIVORS as MAX_SURVIVORS  # OLD NAME
from testgen.vetting.review.packet import REPLY_SCHEMA as REPLY_SCHEMA  # OLD NAME
from testgen.vetting.review.packet import review_packet as review_packet  # OLD NAME
