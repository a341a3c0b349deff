"""The witness that the work started from. Its votes backed the suite, and are no evidence for its own code."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from testgen.support.text import count
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged
from testgen.vetting.evidence.qualifying import MIN_AGREEING
from testgen.vetting.saved import load_report


@dataclass(frozen=True)
class Adopted:
    witness: str
    others: int
    """How many other witnesses qualified."""
    unbacked: int
    """How many agreed tests are agreed only with its vote."""

    def counted(self, evidence: Mapping[str, int]) -> dict[str, int]:
        """How many blocking tests have each kind of evidence, without its votes."""
        lost = min(self.unbacked, evidence.get("agreed", 0))
        counts = {**evidence, "agreed": evidence.get("agreed", 0) - lost, "unconfirmed": lost}
        return {kind: number for kind, number in counts.items() if number}

    def doubt(self, *, held_back: bool, superseded: bool) -> str:
        """What rests on its word, or ""."""
        alone = self.others < MIN_AGREEING
        resting = [count(self.unbacked, "blocking test")] * bool(self.unbacked)
        resting += ["the held-back cases"] * (alone and held_back)
        resting += ["the superseding of old tests"] * (alone and superseded)
        if not resting:
            return ""
        what = " and ".join(resting)
        return f"The work started from {self.witness}. Without its vote, too few witnesses back {what}."


def record_adopted(state: TaskState, witness: str) -> Adopted:
    """The counts are committed, since the votes stay on this machine."""
    report = load_report(state) or {}
    others = [w["name"] for w in report.get("witnesses", ()) if w["qualified"] and w["name"] != witness]
    agreed = (t["witnesses"] for t in report.get("tests", ()) if t["blocking"] and t["evidence"] == "agreed")
    unbacked = sum(bool(votes.get(witness)) and sum(votes.values()) <= MIN_AGREEING for votes in agreed)
    adopted = Adopted(witness, len(others), unbacked)
    state.save_part("adopted", **asdict(adopted))
    return adopted


def load_adopted(state: TaskState) -> Adopted | None:
    match state.part("adopted"):
        case None:
            return None
        case {"witness": str(witness), "others": int(others), "unbacked": int(unbacked)}:
            return Adopted(witness, others, unbacked)
    raise damaged(state.place_of("adopted"))
