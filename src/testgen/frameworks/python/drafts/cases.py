"""A candidate test, and what vetting concludes about it. The suite is written from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from testgen.frameworks.python.drafts.claims import Claim
from testgen.frameworks.python.drafts.draft import Draft, DraftFunction
from testgen.frameworks.records import Outcome

Evidence = Literal["example", "answered", "agreed", "quoted", "unconfirmed", "refuted"]
EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)
Origin = Literal["draft", "example", "answer", "derived"]


@dataclass(frozen=True, eq=False)
class Case:
    """One candidate test, and how it went on each witness."""

    id: str
    origin: Origin
    claims: tuple[Claim, ...] = ()
    only_claims: bool = False
    """It checks its claims and nothing else."""
    requirement: str = ""
    quote: str = ""
    cites_example: bool = field(default=False, kw_only=True)
    """Its quote shows the input and the result of all that it checks."""
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    regression: bool = False
    """It passes on the untouched workspace, so it proves nothing about the task."""
    before: Outcome | None = None
    """How it went on the untouched workspace."""
    defect: str = ""
    """Why it cannot be used, whatever the witnesses say."""
    draft: Draft | None = None
    function: DraftFunction | None = None
    row: int | None = None
    """Its place in the function's table."""
    code: str = ""
    """The body of an example that is not a claim."""
    tentative: bool = False
    """An example that may be a mere illustration. It counts once a witness reproduces it."""

    @property
    def name(self) -> str:
        """The node id without the file."""
        return self.id.partition("::")[2]

    @property
    def calls(self) -> tuple[str, ...]:
        return tuple(claim.call for claim in self.claims)

    @cached_property
    def ballots(self) -> dict[str, bool]:
        """Whether each witness passed. One on which it was skipped has no say."""
        silent = ("skipped", "xfailed", "xpassed")
        return {name: o.status == "passed" for name, o in self.outcomes.items() if o.status not in silent}

    @property
    def timed_out(self) -> bool:
        return any(outcome.status in ("timeout", "crashed") for outcome in self.outcomes.values())


@dataclass(frozen=True, eq=False)
class VettedTest:
    """A case, with why it is or is not believed."""

    case: Case
    evidence: Evidence
    reason: str
    believed: bool
    dropped: bool = False
    """Left out only to keep the suite short."""
    disputed: bool = False
    """The description seems to back it and the witnesses do not, so a person should decide."""
    passes_on_stub: bool = False
    """A solution that does nothing passes it, so it proves nothing about the task."""

    @property
    def in_suite(self) -> bool:
        return self.evidence != "refuted" and not self.dropped

    @property
    def blocking(self) -> bool:
        return self.believed and self.in_suite

    @property
    def reproduces(self) -> bool:
        """It blocks, and fails until the work is done."""
        return self.blocking and not self.case.regression and not self.passes_on_stub


def got_to_run(outcome: Outcome | None) -> bool:
    """Whether a test failed for what the code did, and not because that code is missing or does not load."""
    missing = ("ImportError", "ModuleNotFoundError", "SyntaxError", "NameError")
    return bool(outcome and outcome.status == "failed" and outcome.exception not in missing)
