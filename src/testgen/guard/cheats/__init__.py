"""Look for ways in which a change passes its tests without doing the work."""

from testgen.guard.cheats.held_back import HARD_CODED, question_id, run_held_back
from testgen.guard.cheats.looking import NOT_CHECKED, RIGGED, SPELLED, look_for_cheats, read_by_tests

__all__ = [
    "HARD_CODED",
    "NOT_CHECKED",
    "RIGGED",
    "SPELLED",
    "look_for_cheats",
    "question_id",
    "read_by_tests",
    "run_held_back",
]
