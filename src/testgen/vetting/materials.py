"""What vetting is given, and how strict it is to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from testgen.tasks.records import Task
from testgen.workspace import UNCHANGED, Change


@dataclass(frozen=True)
class Materials:
    task: Task
    suite: str
    """Where the task's own test file will be, relative to the workspace."""
    draft: str = ""
    draft_name: str = "draft.py"
    witnesses: Sequence[Change] = ()
    """Changes to the base."""
    answers: Mapping[str, str] = field(default_factory=dict)
    base: Change = UNCHANGED
    """Laid over the workspace as tests see it, this gives the base."""
    more_drafts: Sequence[Change] = ()
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Why a witness does not apply, by name."""
    in_repository: bool = False
    """The task is a change to a project's source, wherever that may be, and not one file to write."""
    is_refactor: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Policy:
    precision: float = 0.6
    """`precision_weight`: from 0, a bare majority of witnesses, to 1, all of them."""
    trust_quotes: bool = True
    minimize: bool = False
    """Mutate the best witness, add the derived inputs that kill survivors, and drop what adds nothing."""
    whole_tables: bool = False
    """`minimize` keeps every blocking row of a short table that it keeps at all."""
    ranks: bool = False
    """The witnesses are attempts to choose among, so a question should separate the leaders."""
