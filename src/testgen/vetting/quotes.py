# OLD NAME
from testgen.frameworks.python.drafts.quotes import plain_words as plain_words  # OLD NAME
