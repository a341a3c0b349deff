"""The review loop. It converges because a gap counts only for a reason that can be checked."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from testgen import roles
from testgen.frameworks.languages import TREE_SUFFIXES
from testgen.frameworks.protocol import Framework
from testgen.frameworks.python.drafts.quotes import find_quote, is_quote, plain_words
from testgen.frameworks.records import FAILURES, Selection, file_of, function_of
from testgen.frameworks.sides import laid
from testgen.support.errors import InputError
from testgen.tasks.state import TaskState
from testgen.tasks.stored import damaged
from testgen.vetting.review.reply import Gap, Review
from testgen.vetting.witnesses import lay_over, witness_from_source
from testgen.workspace import Change
from testgen.workspace.diffs import from_diff

if TYPE_CHECKING:
    from testgen.assumptions import Cell

MAX_ROUNDS = 5


@dataclass(frozen=True)
class WeighedGap:
    description: str
    grounds: str
    """Why it counts, or why it does not."""
    quote: str = ""


@dataclass(frozen=True)
class Round:
    number: int
    gaps: tuple[WeighedGap, ...]
    """Those that count."""
    dismissed: tuple[WeighedGap, ...] = ()
    suggestions: tuple[str, ...] = ()
    by: str = "agent"
    """`agent` for a reply that was handed to `testgen review`, `model` for a call that TestGen made itself."""

    @property
    def thorough_enough(self) -> bool:
        return not self.gaps

    @property
    def ends_the_loop(self) -> bool:
        return self.thorough_enough or self.number >= MAX_ROUNDS

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return {"round": fields.pop("number"), "thorough_enough": self.thorough_enough, **fields}


@dataclass(frozen=True)
class UnderReview:
    """What a reviewer's gaps are checked against."""

    description: str
    suite: str
    """The suite's source."""
    uncovered: Sequence["Cell"]
    passes_suite: Callable[[str], bool]
    """Runs the suite on the source of a solution."""
    inputs: str = ""
    """The first lines of the files that the task reads."""
    in_repository: bool = False


def weigh_review(review: Review, earlier: Sequence[Round], under_review: UnderReview) -> Round:
    """The next round."""
    counted: list[WeighedGap] = []
    dismissed: list[WeighedGap] = []
    for gap in review.gaps:
        text = under_review.description
        quote = gap.quote if is_quote(gap.quote, text) else find_quote(gap.description, text)
        counts, why = _weigh(gap, quote, review, earlier, under_review)
        (counted if counts else dismissed).append(
            WeighedGap(gap.description or gap.quote or gap.cell, why, quote)
        )
    return Round(len(earlier) + 1, tuple(counted), tuple(dismissed), review.suggestions)


def uncovered_cells(cells: Sequence["Cell"], blocking_ids: Iterable[str]) -> list["Cell"]:
    """A test covers the cell whose name its own begins with: `test_sku_required_when_blank`."""
    covered = set()
    for test in blocking_ids:
        name = function_of(test).rpartition("::")[2] + "_"
        if file_of(test).endswith(TREE_SUFFIXES):  # `TestSkuRequired`, or "sku required"
            name = "_".join(
                ["test", *re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", re.sub("^[Tt]est", "", name)), ""]
            ).lower()
        matching = [cell.test_name for cell in cells if name.startswith(f"{cell.test_name}_")]
        covered.add(max(matching, key=len, default=""))
    return [cell for cell in cells if cell.test_name not in covered]


def passes_suite(
    framework: Framework, state: TaskState, suite: str | Mapping[str, bytes], source: str
) -> bool:
    """Whether a suite, one source or several files, accepts a reviewer's solution: a diff, Python, or data."""
    root, path = state.task.workspace, state.task.solution
    files = {state.suite: suite.encode()} if isinstance(suite, str) else suite
    if re.match(r"\s*(diff --git |--- \S.*\n\+\+\+ )", source):
        try:
            changed = from_diff("wrong", source.lstrip().encode(), state.base).files
        except InputError:
            return False
        own = {name: data for name, data in changed.items() if not roles.is_test_side(root, name)}
        given = Change("wrong", {path: state.original_solution, **own})
    elif path.endswith((".py", *TREE_SUFFIXES)) or (
        re.search(r"\bopen\(|write_text\(", source) and path in source
    ):
        given = witness_from_source("wrong", source, path)
    else:
        given = Change("wrong", {path: source.encode()})
    tests = [name for name in files if name == state.suite or roles.role(root, name) == roles.TESTS]
    (wrong,) = lay_over(Change("", {}), [given], framework, path)
    (run,) = framework.run([laid(wrong, files, framework)], Selection(tests))
    statuses = {outcome.status for outcome in run.outcomes.values()}
    return not run.collection_error and bool(statuses - {"skipped"}) and statuses.isdisjoint(FAILURES)


def load_rounds(state: TaskState) -> list[Round]:
    try:
        return [
            Round(
                int(item["round"]),
                tuple(WeighedGap(**gap) for gap in item["gaps"]),
                tuple(WeighedGap(**gap) for gap in item["dismissed"]),
                tuple(item["suggestions"]),
                str(item.get("by", "agent")),
            )
            for item in (state.part("reviews") or {"rounds": ()})["rounds"]
        ]
    except (KeyError, TypeError, ValueError):
        raise damaged(state.place_of("reviews")) from None


def save_rounds(state: TaskState, rounds: Sequence[Round]) -> None:
    state.save_part("reviews", rounds=[round_.to_json() for round_ in rounds])


def _weigh(
    gap: Gap, quote: str, review: Review, earlier: Sequence[Round], under_review: UnderReview
) -> tuple[bool, str]:
    if gap.wrong_solution.strip() and under_review.passes_suite(gap.wrong_solution):
        return True, "its wrong solution passes the suite"
    if review.thorough_enough:
        return False, "the reviewer approves the suite all the same"
    if cell := next((cell for cell in under_review.uncovered if _names(gap, cell)), None):
        return True, f"no blocking test covers {cell.test_name}"
    if gap.wrong_solution.strip() and not quote:
        return False, "the suite already rejects its wrong solution"
    if not quote:
        return False, "it has no quote of the task, uncovered cell or wrong solution"
    raised = any(plain_words(old.quote) == plain_words(quote) for round_ in earlier for old in round_.gaps)
    if raised and is_quote(quote, under_review.suite):
        return False, "an earlier round raised these words, and a test now cites them"
    return True, "it quotes the task"


def _names(gap: Gap, cell: "Cell") -> bool:
    text = f" {plain_words(f'{gap.cell} {gap.description}')} "
    named = [f" {plain_words(part)} " in text for part in (cell.test_name, cell.entity, cell.constraint)]
    return named[0] or (named[1] and named[2])
