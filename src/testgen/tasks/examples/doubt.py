"""Decide from its surroundings whether a stated result is what the task wants.

Descriptions also show what broken code does today, what a solution must not do, and results that hold
only after some earlier step.
"""

import re
from bisect import bisect_right

from testgen.support.markdown import find_fences, lines_with_offsets
from testgen.tasks.functions import Names

_FAULT = (
    r"\b(?:currently|at (?:the moment|present)|right now|today|(?<!is )(?<!be )(?<!are )used to|previously"
    r"|wrong(?:ly)?|incorrect(?:ly)?|mistake\w*|erroneous\w*|bug(?:gy)?|broken|naive\w*|observed|got"
    r"|counter[- ]?examples?|non-?examples?|before the (?:fix|change)|reproduc\w+|repro"
    r"|(?:current|old|existing|previous|actual) (?:behaviou?r|output|result|implementation|code|version)s?"
    r"|not (?:like this|this|acceptable|what|correct|right|ok))\b|[❌✗✘🚫]|目前|现在|错误|实际"
)
_SAYS_FAULT = re.compile(_FAULT, re.I)
_FAULT_LABEL = re.compile(
    rf"{_FAULT}|\bwhat not\b|\bout of scope\b|\bnon-goals?\b"
    r"|^\W*(?:actual(?:ly)?|current|before|now|bad|old|don't|do not|avoid|not)"
    r"(?: examples?| this| do this)?\W*$"
    r"|\b(?:must|should|shall|do|does)(?: not|n't| never) (?:happen|hold|do this|behave|be true|pass)\b",
    re.I,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|unless|when(?!\W+(?:called|calling|you call))|whether|after|once|then|again|second|suppose"
    r"|assum\w+|with|without|given|not|never|no longer|nor|instead|actual(?:ly)?|now|bad|before|might|may"
    r"|could)\b|n't\b|如果|之后",
    re.I,
)
_OPENING_CLAUSE = re.compile(r"\W*(?:if|when|with|without|given|for)\b[^,:]*[,:]", re.I)
_STATE = re.compile(
    r"\b(?:set|enabled|disabled|mode|env\w*|config\w*|setting|flag|cache|file|exists?|already|registered"
    r"|called|locale|timezone|database|table|rates?|seed|on|off|above|below|this|these|that)\b|[=`]",
    re.I,
)
_BUG_OPENING = re.compile(
    r"\b(?:bugs?|buggy|is broken|regression(?! line| model)|crash(?:es)?|incorrectly|wrongly|debug|repair"
    r"|fails (?:on|for|when|with|to)|mishandles|(?:does not|doesn't) work"
    r"|(?:wrong|incorrect) (?:result|answer|value|output)s?|(?:is|are) (?:wrong|incorrect))\b"
    r"|(?:^\W*|please |[.:] )fix\b",
    re.I | re.M,
)
_NEW_WORK = re.compile(r"\b(?:write|implement|create) (?:a|an|the) (?:\w+ )?(?:function|class)", re.I)
_BUG_SECTION = re.compile(
    r"^[#* ]{0,9}(?:(?:actual|current|observed)(?: behaviou?r| results?| output)?"
    r"|(?:steps |how )?to reproduce)[*: ]*$",
    re.I | re.M,
)
_WANTED = re.compile(
    r"\b(?:expect\w*|should|must|desired|correct|want(?:ed)?|acceptance|after (?:the|your) (?:fix|change)"
    r"|once fixed)\b|^\W*(?:after|good)\W*$",
    re.I,
)
_RETRACTS = re.compile(
    r"\W*(?:but )?(?:(?:this|that|which|these|it)(?: \w+)? (?:is|are) (?:wrong|incorrect|a bug|the bug|not)"
    r"|(?:this|that|it|the (?:result|answer|output)) should (?:be|return|give|have)(?: been)? [-\d`\"'\[({]"
    r"|(?:I|we) (?:would )?expect)",
    re.I,
)
_TRAILING_FIX = re.compile(r"\b(?:should (?:be|return|give|have)|expected|actual|now|current)\b", re.I)
_HEADING = re.compile(r"(#{1,6}) ")
_SENTENCE_START = re.compile(
    r".*(?:(?<!e\.g)(?<!i\.e)[.!?;]\s|\n\s*\n|\n\s*(?:[-*+•]|\d+[.)]) |\"\"\"|:\n)", re.S
)
_QUOTED = re.compile(r"\"[^\"\n]*\"|(?<!\w)'[^'\n]*'|\w+\([^()\n]*\)")


class Surroundings:
    """The headings, lead-ins and sentences around the places in one description."""

    def __init__(self, text: str, names: Names) -> None:
        self._text = text
        self._is_bug_report = not names.is_stub and (names.shows_present_code or _is_bug_report(text))
        self._fences = find_fences(text)
        self._fence_starts = [fence.start for fence in self._fences]
        self._starts, self._labels = self._find_labels(names.is_stub)

    def doubts(self, start: int, end: int, demanded: bool = False) -> bool:
        """Whether the claim between two positions may be something other than a requirement."""
        before, after = self._before(start), _QUOTED.sub("", self._text[end : end + 200].partition("\n")[0])
        after = re.split(r"\. |; ", after)[0]
        heading, lead_in = self.labels(start)
        # "If the list is empty," only describes the arguments. "If the cache is warm," adds a condition.
        if (
            (clause := _OPENING_CLAUSE.match(before))
            and not speaks_of_state(clause[0])
            and not _SAYS_FAULT.search(clause[0])
        ):
            before = before[clause.end() :]
        if demanded:
            return bool(
                _CONDITIONAL.search(re.sub(r"(?i)\b(?:after|once) (?:the |your )?fix\w*|\bnow\b", "", before))
            )
        if (
            _CONDITIONAL.search(before)
            or _SAYS_FAULT.search(f"{before} {after}")
            or _TRAILING_FIX.search(after)
        ):
            return True
        if self.is_counter_example(start) or _RETRACTS.match(self._following(end)):
            return True
        return self._is_bug_report and not (
            _WANTED.search(before) or _WANTED.search(lead_in or heading) or self._specifies(start, end)
        )

    def doubts_assertion(self, start: int, end: int) -> bool:
        """Whether an assert is shown as one that holds today or must not hold."""
        remark = self._before(start) + self._text[start : end + 100].partition("\n")[0].partition("#")[2]
        label = " ".join(self.labels(start))
        fails = re.search(r"\b(?:fail|reproduc|repro\b)", f"{label} {remark}", re.I)
        return not fails and (self.is_counter_example(start) or bool(_SAYS_FAULT.search(remark)))

    def is_counter_example(self, position: int) -> bool:
        """Whether the heading or the lead-in announces wrong behaviour."""
        heading, lead_in = self.labels(position)
        if _FAULT_LABEL.search(lead_in):
            return True
        return bool(_FAULT_LABEL.search(heading)) and not _WANTED.search(lead_in)

    def announces_examples(self, position: int) -> bool:
        """Whether the lead-in or, without one, the heading says that examples follow."""
        heading, lead_in = self.labels(position)
        return bool(re.search(r"\bexamples?\b|\be\.g\.", lead_in or heading, re.I))

    def labels(self, position: int) -> tuple[str, str]:
        """The section's heading, and the sentence that introduces the list or block at the position."""
        return self._labels[bisect_right(self._starts, position) - 1]

    def _specifies(self, start: int, end: int) -> bool:
        """In a bug report, "Example" may show the bug. It does not when it ends a specification."""
        heading, lead_in = self.labels(start)
        return bool(
            re.fullmatch(r"\W*examples?\W*", lead_in or heading, re.I)
            and re.search(r"\b(?:must|should)\b", self._text[:start])
            and not re.search(r"(?i)\b(?:expect|should|instead|wrong)", self._text[end : end + 400])
        )

    def _before(self, position: int) -> str:
        """The words of the sentence up to the position. A claim that opens its line has none."""
        window = self._text[max(0, position - 300) : position]
        line = window.rpartition("\n")[2]
        if not re.search(r"[^\W\d]", line) and not self._is_wrapped(window):
            return line
        opening = _SENTENCE_START.match(window)
        sentence = window[opening.end() if opening else 0 :]
        return _QUOTED.sub(
            "", re.split(r"(?i)\b(?:for example|for instance|e\.g\.|examples?:)", sentence)[-1]
        )

    @staticmethod
    def _is_wrapped(window: str) -> bool:
        return bool(re.search(r"[a-z`,]\n[ \t]*+`\Z", window[-40:]))

    def _fence_end(self, position: int) -> int | None:
        index = bisect_right(self._fence_starts, position) - 1
        return self._fences[index].end if index >= 0 and position < self._fences[index].end else None

    def _following(self, position: int) -> str:
        """What comes after the claim, or after the code block that holds it."""
        position = self._fence_end(position) or position
        return self._text[position : position + 200]

    def _find_labels(self, is_stub: bool) -> tuple[list[int], list[tuple[str, str]]]:
        starts, labels, heading, paragraph, fresh = [0], [("", "")], "", "", True
        for offset, raw in lines_with_offsets(self._text):
            line, fenced = raw.strip()[-400:], is_stub or self._fence_end(offset) is not None
            lead_in = None
            if not fenced and (title := _HEADING.match(line)):
                # The document's title names the task, so "Fix the bug" there taints nothing.
                heading, lead_in, paragraph = line if offset > 2 or len(title[1]) > 1 else "", "", ""
            elif line.startswith(("```", "~~~")):
                lead_in, paragraph = _last_sentence(paragraph) or None, ""
            elif fenced and line.startswith("#"):
                lead_in = line if _FAULT_LABEL.search(line) or _WANTED.search(line) else None
            elif line.startswith(("def ", "class ")):
                lead_in = ""
            elif line and (is_stub or not fenced or _is_label(line)):
                paragraph = (
                    "" if fenced and not is_stub else (line if fresh else f"{paragraph[-300:]} {line}")
                )
                if _is_label(line):
                    lead_in = (
                        line if line[0].isupper() and len(line) < 25 else _last_sentence(paragraph or line)
                    )
            fresh = not line
            if lead_in is not None:
                starts.append(offset + len(raw))
                labels.append((heading, lead_in))
        return starts, labels


def speaks_of_state(clause: str) -> bool:
    """Whether a condition is about something other than the call's arguments."""
    return bool(_STATE.search(clause))


def _is_bug_report(text: str) -> bool:
    opening = _QUOTED.sub("", text.lstrip()[:300])
    return bool(_BUG_SECTION.search(text) or (_BUG_OPENING.search(opening) and not _NEW_WORK.search(opening)))


def _is_label(line: str) -> bool:
    if re.fullmatch(r"\W*(?:input|output|explanation)s?\W*|traceback .*", line, re.I):
        return False
    return line.rstrip("*_").endswith(":") or bool(
        re.fullmatch(r"\*\*[^*]+\*\*|[A-Za-z-]+(?: [a-z]+)?", line)
    )


def _last_sentence(paragraph: str) -> str:
    """A bare "For example:" says nothing, so it brings the sentence before it."""
    parts = re.split(r"(?<!e\.g)[.!?] ", paragraph)
    return ". ".join(parts[-2:] if len(parts[-1]) < 15 else parts[-1:])
