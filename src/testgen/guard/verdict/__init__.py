"""`testgen verify`: the verdict on a locked task. `verify.py` reads top to bottom."""
