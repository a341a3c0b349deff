"""Tell from its surroundings that a stated result may not be what the task wants.

Descriptions also show what broken code does today, and results that hold only after some earlier step.
Words cannot settle that, so they only set an example apart: see `sure_and_doubtful`.
"""

import re
from bisect import bisect_right

from testgen.support.markdown import lines_with_offsets, without_fences
from testgen.tasks.functions import Names
from testgen.tasks.records import CallExample

_FAULT = re.compile(
    r"\b(?:currently|at (?:the moment|present)|right now|today|(?<!is )(?<!be )(?<!are )used to|previously"
    r"|wrong(?:ly)?|incorrect(?:ly)?|mistake\w*|erroneous\w*|bug(?:gy)?|broken|naive\w*|observed|got"
    r"|counter[- ]?examples?|non-?examples?|before the (?:fix|change)|reproduc\w+|repro|out of scope|non-goals?"
    r"|(?:current|old|existing|previous|actual) (?:behaviou?r|output|result|implementation|code|version)s?"
    r"|what not|not (?:like this|this|acceptable|what|correct|right|ok|happen|hold|do this|behave|be true))\b"
    r"|^\W*(?:actual(?:ly)?|current|before|now|bad|old|don't|do not|avoid|not)(?: examples?| this| do this)?\W*$"
    r"|[❌✗✘🚫]|目前|现在|错误|实际",
    re.I,
)
_CONDITIONAL = re.compile(
    r"\b(?:if|unless|when(?!\W+(?:called|calling|you call))|whether|after|once|then|again|second|suppose|assum\w+"
    r"|with|without|given|not|never|no longer|nor|instead|actual(?:ly)?|now|bad|before|might|may|could)\b"
    r"|n't\b|如果|之后",
    re.I,
)
# "If the list is empty," only describes the arguments. "If the cache is warm," adds a condition.
_OPENING_CLAUSE = re.compile(r"\W*(?:if|when|with|without|given|for)\b[^,:]*[,:]", re.I)
_STATE = re.compile(
    r"\b(?:set|enabled|disabled|mode|env\w*|config\w*|setting|flag|cache|file|exists?|already|registered"
    r"|called|locale|timezone|database|table|rates?|seed|on|off|above|below|this|these|that)\b|[=`]",
    re.I,
)
_WANTED = re.compile(
    r"\b(?:expect\w*|should|must|desired|correct|want(?:ed)?|acceptance|after (?:the|your) (?:fix|change)"
    r"|once fixed)\b|^\W*(?:after|good)\W*$",
    re.I,
)
_RETRACTS = re.compile(
    r"\W*(?:but )?(?:(?:this|that|which|these|it)(?: \w+)? (?:is|are) "
    r"(?:wrong|incorrect|a bug|the bug|not (?:right|what))"
    r"|(?:this|that|it|the (?:result|answer|output)) should (?:be|return|give|have)(?: been)? [-\d`\"'\[({]"
    r"|(?:I|we) (?:would )?expect)",
    re.I,
)
_TRAILING_FIX = re.compile(r"\b(?:should (?:be|return|give|have)|expected|actual|now|current)\b", re.I)
# Only what the function is introduced as. Where more is said of it further on, the witnesses show that.
_NOT_RETURNED = re.compile(
    r"(?i)(?:\b(?:it|which|that|function)|\)`?),?(?: (?:should|must|will))? "
    r"(?:prints?\b(?! no)|(?:sort|revers|modif|updat|shuffl)[^.\n]{0,40} in.place(?! of)|is a generator)"
)
_STAND_IN = re.compile(r'\.\.\.|…|YYYY|HH:MM|(?<=^"<)\w{3,}(?=>"$)')
_SHORTENS = re.compile(r"ellips|truncat|shorten|abbreviat|dots|[`\"'](?:\.\.\.|…)[`\"']", re.I)
_SENTENCE_START = re.compile(
    r".*(?:(?<!e\.g)(?<!i\.e)[.!?;]\s|\n\s*\n|\n\s*(?:[-*+•]|\d+[.)]) |\"\"\"|:\n)", re.S
)
_QUOTED = re.compile(r"\"[^\"\n]*\"|(?<!\w)'[^'\n]*'|\w+\([^()\n]*\)")
_LABEL = re.compile(
    r"(?i:(?!\W*(?:input|output|explanation)s?\W*$|traceback ))(?:.*:[*_]*|\*\*[^*]+\*\*|[A-Za-z-]+(?: [a-z]+)?)"
)


class Surroundings:
    """The headings, lead-ins and sentences around the places in one description."""

    def __init__(self, text: str, names: Names) -> None:
        self.trusting = self.has_doubted = False
        self._text, self._prose = text, without_fences(text)
        self._shows_the_present = names.shows_present_code and not names.is_stub
        main = names.wanted[0].name if names.wanted else "\0"
        opening = next((part for part in self._prose.split("\n\n") if main in part), "")
        self._is_returned = not _NOT_RETURNED.search(opening) or "return" in opening.lower()
        self._shortens = bool(_SHORTENS.search(text))
        self._starts, self._labels = self._find_labels(names.is_stub)

    def doubts(self, start: int, end: int, demanded: bool = False) -> bool:
        """Whether the claim between two positions may be something other than a requirement."""
        before, after = self._before(start), _QUOTED.sub("", self._text[end : end + 200].partition("\n")[0])
        after = re.split(r"\. |; ", after)[0]
        if (clause := _OPENING_CLAUSE.match(before)) and not (
            _STATE.search(clause[0]) or _FAULT.search(clause[0])
        ):
            before = before[clause.end() :]
        if demanded:
            before = re.sub(r"(?i)\b(?:after|once) (?:the |your )?fix\w*|\bnow\b", "", before)
            return self.doubt(_CONDITIONAL.search(before))
        heading, lead_in = self.labels(start)
        # After a claim in a code block comes the prose that follows the block.
        following = self._text if self._prose.startswith(self._text[start:end], start) else self._prose
        return self.doubt(
            _CONDITIONAL.search(before)
            or _FAULT.search(f"{before} {after}")
            or _TRAILING_FIX.search(after)
            or self.is_counter_example(start)
            or _RETRACTS.match(following[end : end + 2000].lstrip()[:200])
            or (self._shows_the_present and not _WANTED.search(f"{before} {lead_in or heading}"))
        )

    def doubts_assertion(self, start: int, end: int) -> bool:
        """Whether an assert is shown as one that holds today or must not hold. One that is said to fail is wanted."""
        remark = self._before(start) + self._text[start : end + 100].partition("\n")[0].partition("#")[2]
        fails = re.search(r"\b(?:fail|reproduc|repro\b)", " ".join([*self.labels(start), remark]), re.I)
        return self.doubt(not fails and (self.is_counter_example(start) or _FAULT.search(remark)))

    def doubts_result(self, example: CallExample) -> bool:
        """Whether the result is a stand-in, or is not returned. Code that compares means it."""
        stand_in = _STAND_IN.search(example.result)
        is_stand_in = stand_in and stand_in[0] not in example.call and not self._shortens
        return self.doubt(
            is_stand_in or not (self._is_returned or re.match(r"assert|.*==(?!>)", example.quote))
        )

    def labels(self, position: int) -> tuple[str, str]:
        """The section's heading, and the sentence that introduces the list or block at the position."""
        return self._labels[bisect_right(self._starts, position) - 1]

    def doubt(self, cause: object) -> bool:
        """Whether to pass over what has this cause for doubt. A second, trusting reading then takes it."""
        self.has_doubted |= bool(cause)
        return bool(cause) and not self.trusting

    def is_counter_example(self, position: int) -> bool:
        heading, lead_in = self.labels(position)
        return bool(_FAULT.search(lead_in) or (_FAULT.search(heading) and not _WANTED.search(lead_in)))

    def _before(self, position: int) -> str:
        """The words of the sentence up to the position. A claim that opens its line has none, unless it wrapped."""
        window = self._text[max(0, position - 300) : position]
        line = window.rpartition("\n")[2]
        if not re.search(r"[^\W\d]", line) and not re.search(r"[a-z`,]\n[ \t]*+`\Z", window[-40:]):
            return line
        opening = _SENTENCE_START.match(window)
        sentence = window[opening.end() if opening else 0 :]
        return _QUOTED.sub(
            "", re.split(r"(?i)\b(?:for example|for instance|e\.g\.|examples?:)", sentence)[-1]
        )

    def _find_labels(self, is_stub: bool) -> tuple[list[int], list[tuple[str, str]]]:
        starts, labels, heading, paragraph, fresh = [0], [("", "")], "", "", True
        for offset, raw in lines_with_offsets(self._text):
            line, lead_in = raw.strip()[-400:], None
            is_code = is_stub or not self._prose.startswith(raw, offset)
            if not is_code and (title := re.match(r"(#{1,6}) ", line)):
                # The document's title names the task, so "Fix the bug" there taints nothing.
                heading, lead_in, paragraph = line if offset > 2 or len(title[1]) > 1 else "", "", ""
            elif line.startswith(("```", "~~~")):
                lead_in, paragraph = _last_sentence(paragraph) or None, ""
            elif is_code and line.startswith("#"):
                lead_in = line if _FAULT.search(line) or _WANTED.search(line) else None
            elif line.startswith(("def ", "class ")):
                lead_in = ""
            elif line:
                paragraph = "" if is_code and not is_stub else line if fresh else f"{paragraph[-300:]} {line}"
                if _LABEL.fullmatch(line):
                    lead_in = (
                        line if line[0].isupper() and len(line) < 25 else _last_sentence(paragraph or line)
                    )
            fresh = not line
            if lead_in is not None:
                starts.append(offset + len(raw))
                labels.append((heading, lead_in))
        return starts, labels


def _last_sentence(paragraph: str) -> str:
    """A bare "For example:" says nothing, so it brings the sentence before it."""
    parts = re.split(r"(?<!e\.g)[.!?] ", paragraph)
    return ". ".join(parts[-2:] if len(parts[-1]) < 15 else parts[-1:])
