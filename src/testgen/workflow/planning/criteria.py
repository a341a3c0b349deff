"""Find the acceptance criteria that no test speaks of. This goes by words, so it can only suggest."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from testgen.tasks.examples import find_examples
from testgen.tasks.records import CallExample
from testgen.workflow.paths import project_text

_SHARE = 0.7
"""Of a criterion's words, how many one test must have."""
_STEM = 5
_MAX_FILES = 2000
_TEST_START = re.compile(
    r"(?m)^(?=[ \t]{0,40}(?:(?:async )?def test|(?:it|test)(?:\.\w+)?\(|func Test|@Test|#\[test))"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[\u3400-\u9fff]")
_FILLER = re.compile(
    r"a|all|an|and|any|are|as|at|be|by|can|each|for|from|function|gives|has|have|if|in|is|its?|method|must|not?"
    r"|of|on|or|pass(?:es)?|returns?|shall|should|tests?|that|the|their|then|this|to|when|will|with|works?"
)
_OF_THE_RUN = (
    "existing current new unit integration suite still continue remain stay keep passing green successfully "
    "without break regression failure pytest npm 所有全部现有单元测试均都通过"
)
"""A criterion of these words alone, such as "Existing tests pass", is checked by the run and needs no test."""


def untested(criteria: Sequence[str], root: Path, test_files: Sequence[str]) -> list[str]:
    if not criteria:
        return []
    texts = [project_text(root, path) for path in test_files[:_MAX_FILES]]
    tests = [_stems(test) for text in texts for test in _TEST_START.split(text)[1:]]
    everything = _squeezed("\n".join(texts))
    return [criterion for criterion in criteria if not _is_tested(criterion, tests, everything)]


def _is_tested(criterion: str, tests: Iterable[set[str]], everything: str) -> bool:
    if calls := [example.call for example in find_examples(criterion) if isinstance(example, CallExample)]:
        return all(_squeezed(call) in everything for call in calls)
    wanted = _stems(criterion)
    return wanted <= _stems(_OF_THE_RUN) or any(len(wanted & test) >= _SHARE * len(wanted) for test in tests)


def _stems(text: str) -> set[str]:
    words = {word.lower() for word in _WORD.findall(text)}
    return {(word.removesuffix("s") or word)[:_STEM] for word in words if not _FILLER.fullmatch(word)}


def _squeezed(code: str) -> str:
    return "".join(code.replace('"', "'").split())
