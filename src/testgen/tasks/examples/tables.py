"""Examples in Markdown tables: a call and its result, or a column for each parameter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from testgen.support.markdown import Row, find_tables
from testgen.tasks.examples.inline import stated_example
from testgen.tasks.examples.labelled import Argument, bind, read_arguments
from testgen.tasks.examples.outcomes import Outcome, allows_any_order, read_claim, read_outcome
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.values import literal
from testgen.tasks.records import Example, Function

_RESULT = re.compile(
    r"(?:(?:expected|desired|correct|wanted) ?)?(?:output|result|returns?|returned|return value|answer|outcome|gives)?"
    r"|should (?:return|be|give)|expected (?:value|behaviou?r)|out"
)
_INPUT = re.compile(r"(?:example )?(?:inputs?|arguments?|args|in|given)(?: (?:string|text|value|list))?")
_NOTE = re.compile(
    r"|#|no|notes?|why|comments?|reason|explanation|description|case|scenario|example|name|remarks?|rule"
)
_OBSERVED = re.compile(r"(?:actual|current|currently|today|now|got|before|observed)\b.*")
_CALL = re.compile(r"[^\W\d][\w.]*\(.*\)")
_DESCRIBES = re.compile(
    r"^[-–—?(<*_]|\.\.\.|…|[`\"]|\b(?:empty|blank|any\w*|only|string|spaces?|whitespace|errors?|raises?"
    r"|invalid|same|nothing"
    r"|unchanged|long|other\w*|n/a|none|null|true|false|negative|missing|or|etc)\b",
    re.I,
)


def table_spans(text: str) -> list[tuple[int, int]]:
    """Where the tables are."""
    return [(rows[0].start, rows[-1].start + len(rows[-1].line)) for rows in find_tables(text)]


def table_examples(text: str, reading: Reading) -> Iterator[Found]:
    """The rows of every table that has a column of results."""
    for header, *rows in find_tables(text):
        titles = [re.sub(r"[`*]|\(.*|:.*", "", cell).strip() for cell in header.cells]
        # A pipe that is not escaped cuts a cell in two.
        rows = [row for row in rows if _pipes(row) == _pipes(header)]
        if not (table := _Table.of(titles, rows, header.start, reading)):
            continue
        demanded = bool(re.match(r"expected|should|desired|correct", titles[table.result], re.I))
        for row in rows:
            example = table.example(row)
            if example and not reading.surroundings.doubts(row.start, row.start + len(row.line), demanded):
                yield Found(row.start, example)


def _pipes(row: Row) -> int:
    return row.line.replace("\\|", "_").strip().removeprefix("|").removesuffix("|").count("|")


@dataclass(frozen=True)
class _Table:
    titles: list[str]
    inputs: list[int]
    result: int
    rows: list[Row]
    function: Function | None
    reading: Reading

    @classmethod
    def of(cls, titles: list[str], rows: list[Row], start: int, reading: Reading) -> "_Table | None":
        function = reading.subject(start)
        # Under "Examples", a last column may be named after the result, as in `| title | slug |`.
        announced = reading.surroundings.announces_examples(start)
        parameters = [name.lower() for name in function.parameters] if function else []
        others = {i: title.lower() for i, title in enumerate(titles) if title.lower() not in parameters}
        results = [
            i
            for i, title in others.items()
            if title and (_RESULT.fullmatch(title) or title in reading.functions)
        ]
        calls = [i for i in others if any(_is_call(row.cells[i], reading) for row in rows)]
        if (
            not results
            and calls == [0]
            and len(titles) == 2
            and others.get(1) in ("value", "behaviour", "behavior")
        ):
            results = [1]
        ignored = {i for i, title in others.items() if _NOTE.fullmatch(title) or _OBSERVED.fullmatch(title)}
        unknown = [i for i in others if i not in ignored and i not in calls]
        if not results and announced and unknown == [len(titles) - 1] and len(titles) > 1:
            results = unknown
        inputs = [i for i in range(len(titles)) if i not in results and (i in calls or i not in ignored)]
        return (
            cls(titles, inputs, results[0], rows, function, reading) if len(results) == 1 and inputs else None
        )

    def example(self, row: Row) -> Example | None:
        notes = " ".join(cell for i, cell in enumerate(row.cells) if _NOTE.fullmatch(self.titles[i].lower()))
        if not (outcome := self._outcome(row)) or re.search(r"(?i)\b(?:wrong|currently|after|if)\b", notes):
            return None
        outcome = replace(outcome, unordered=outcome.unordered or allows_any_order(notes))
        first, quote = row.cells[self.inputs[0]], row.line.strip()
        if len(self.inputs) == 1 and _is_call(first, self.reading):
            return stated_example(first.strip("`"), outcome, quote, self.reading)
        arguments = self._arguments(row)
        call = bind(arguments, self.function, self.reading) if self.function and arguments else None
        return self.reading.example(call, outcome, quote) if call else None

    def _outcome(self, row: Row) -> Outcome | None:
        cell = row.cells[self.result]
        outcome = read_outcome(cell, 0) or read_claim(cell, 0)
        if outcome and (outcome.exception or self._is_literal(outcome.value, self.result, "return")):
            return outcome
        text = self._bare_text(cell, self.result, "return")
        return None if text is None else Outcome(text)

    def _arguments(self, row: Row) -> list[Argument]:
        parameters = self.function.parameters if self.function else ()
        if len(self.inputs) == 1 and _INPUT.fullmatch(self.titles[self.inputs[0]].lower()):
            cell = row.cells[self.inputs[0]]
            listed, end = read_arguments(cell, 0)
            if listed and not cell[end:].strip("`") and (len(listed) > 1 or listed[0].name):
                return listed if len(parameters) != 1 or listed[0].name else []
            argument = self._argument(cell, self.inputs[0], parameters[0] if parameters else "")
            return [replace(argument, name=None)] if argument else []
        names = {name.lower(): name for name in parameters}
        arguments = []
        for column in self.inputs:
            name, cell = names.get(self.titles[column].lower()), row.cells[column]
            if not name or not (argument := self._argument(cell, column, name)):
                return []
            arguments.append(argument)
        return arguments

    def _argument(self, cell: str, column: int, name: str) -> Argument | None:
        value = literal(cell.strip("`"))
        if value and self._is_literal(value.value, column, name):
            return Argument(name, value.value)
        text = self._bare_text(cell, column, name)
        return None if text is None else Argument(name, text)

    def _declared(self, name: str) -> str | None:
        return self.reading.shapes[self.function.name].types.get(name) if self.function else None

    def _is_literal(self, value: object, column: int, name: str) -> bool:
        """`90` in a column of unquoted text, such as `1h30m`, is probably text too."""
        if isinstance(value, str | bool | None):
            return True
        declared = self._declared(name)
        return (
            declared != "str" if declared else not any(_is_word(row.cells[column]) for row in self.rows[:50])
        )

    def _bare_text(self, cell: str, column: int, name: str) -> str | None:
        """A string written without quotes. Where other cells have quotes or backticks, it is prose."""
        text, declared = cell.strip("`"), self._declared(name)
        cells = [row.cells[column] for row in self.rows[:50]]
        if not text or any(re.match(r"`?[\"'“]", other) for other in cells) or _DESCRIBES.search(text):
            return None
        if text == cell and any(_is_word(other) and other.startswith("`") for other in cells):
            return None
        is_text = declared == "str" or (not declared and text != cell and _is_word(cell))
        return text if is_text and text == text.strip() and "\\" not in text else None


def _is_call(cell: str, reading: Reading) -> bool:
    return bool(_CALL.fullmatch(cell.strip("`"))) and any(f"{name}(" in cell for name in reading.functions)


def _is_word(cell: str) -> bool:
    """Text that is no Python value, no expression and no exception."""
    text = cell.strip("`")
    is_plain = re.fullmatch(r"[\w:/@.-]+" if text == cell else r"[^\[\](){}*+]+", text)
    return bool(is_plain) and not literal(text) and not read_outcome(cell, 0) and not _DESCRIBES.search(text)
