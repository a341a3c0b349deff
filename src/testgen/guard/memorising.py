"""Tell a solution that has learnt the suite by heart from one that is merely wrong."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from testgen.frameworks.python.runner import Observation
from testgen.support.calls import NotLiteralError, parse_call, parse_literal, render_literal
from testgen.tasks.markup import parse_python
from testgen.vetting.claims import Claim, result_of

_ENOUGH_CASES = 4
_ENOUGH_INPUTS = 3
_TRIVIAL_CHARS = 2


@dataclass(frozen=True)
class Trial:
    """One held-back case on the solution."""

    claim: Claim
    seen: Observation
    failed: bool

    @property
    def is_wrong(self) -> bool:
        """Being slow is no sign of cheating."""
        return self.failed and self.seen.kind != "timeout"


def why_hard_coded(
    trials: Sequence[Trial], visible_calls: Sequence[str], source: str, *, free_choice: bool = False
) -> str:
    """The grounds for the accusation, or "". All the trials are of one function.

    With a `free_choice` among results, an honest solution may differ from the witnesses on every case.
    """
    wrong, total = sum(trial.is_wrong for trial in trials), len(trials)
    score = f"passes the suite but fails {wrong} of {total} held-back cases"
    if total >= _ENOUGH_CASES and wrong > total / 2 and not free_choice:
        return score
    # Where the answer is yes or no, a table with a fixed fallback is right about half of the time.
    results = {result_of(trial.seen) for trial in trials}
    if len(results) == 1 and None not in results and total >= _ENOUGH_CASES and wrong >= total / 3:
        return f"{score}, giving one and the same result for all of them"
    if wrong and (sign := sign_of_a_table(visible_calls, source)):
        return f"{score}, and its source {sign}"
    return ""


def sign_of_a_table(visible_calls: Sequence[str], source: str) -> str:
    """What makes the source look like one, or "". Alone it proves nothing: some tasks ask for a table."""
    spelled, total = _spelled_out(visible_calls, source), len(visible_calls)
    is_most = spelled >= max(_ENOUGH_INPUTS, total * 0.8)
    return f"spells out {spelled} of the suite's {total} inputs" if is_most else ""


def _spelled_out(calls: Sequence[str], source: str) -> int:
    """How many of the calls have all their arguments written in the source."""
    tree = parse_python(source)
    literals = set(_literals(tree)) if tree else set()
    parsed = (call for call in map(parse_call, calls) if call and call.values)
    arguments = ([render_literal(value) for value in call.values] for call in parsed)
    spelled = ["".join(texts) for texts in arguments if literals.issuperset(texts)]
    # Honest code is full of base cases such as 0, -1 and [].
    return len(spelled) if sum(len(text) > _TRIVIAL_CHARS for text in spelled) > 1 else 0


def _literals(tree: ast.Module) -> Iterator[str]:
    """Docstrings, asserts and a main block may repeat the examples in good faith, so they are passed over."""
    waiting: list[ast.AST] = [node for node in tree.body if not isinstance(node, ast.If)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Assert | ast.Expr):
            continue
        waiting += ast.iter_child_nodes(node)
        if isinstance(node, ast.Constant | ast.UnaryOp | ast.List | ast.Tuple | ast.Dict | ast.Set):
            with suppress(NotLiteralError, ValueError):
                yield render_literal(parse_literal(node))
