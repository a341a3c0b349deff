"""`testgen check`: the verdict on a branch, with no task and no model. `branch.py` reads top to bottom."""
