# OLD NAME
from testgen.frameworks.python.drafts.draft import Draft as Draft  # OLD NAME
from testgen.frameworks.python.drafts.draft import is_project_module as is_project_module  # OLD NAME
