"""Examples in Markdown tables: a call and its result, or a column for each parameter."""

import re
from collections.abc import Iterator
from dataclasses import replace

from testgen.support.markdown import TableRow
from testgen.tasks.examples.prose import Argument, bound_example, read_arguments, stated_example
from testgen.tasks.examples.reading import Found, Reading
from testgen.tasks.examples.results import ANY_ORDER, Shown, literal, read_claim, read_result

_RESULT = re.compile(
    r"(?:(?:expected|desired|correct|wanted) ?)?(?:output|result|returns?|returned|return value|answer|outcome|gives)?"
    r"|should (?:return|be|give)|expected (?:value|behaviou?r)|out"
)
_INPUT = re.compile(r"(?:example )?(?:inputs?|arguments?|args|in|given)(?: (?:string|text|value|list))?")
_NOTE = re.compile(
    r"|#|no|notes?|why|comments?|reason|explanation|description|case|scenario|example|name|remarks?|rule"
)
_OBSERVED = re.compile(r"(?:actual|current|currently|today|now|got|before|observed)\b.*")


def table_examples(table: list[TableRow], reading: Reading) -> Iterator[Found]:
    """The rows of a table that has one column of results."""
    header, *rows = table
    function = reading.function_at(header.start)
    types = reading.signatures[function.name].types if function else {}
    parameters = {name.lower(): name for name in function.parameters} if function else {}
    titles = [re.sub(r"[`*]|\(.*|:.*", "", cell).strip().lower() for cell in header.cells]
    others = {i: title for i, title in enumerate(titles) if title not in parameters}
    results = [
        i for i, t in others.items() if t and (_RESULT.fullmatch(t) or t in map(str.lower, reading.functions))
    ]
    if len(results) != 1:
        return
    openings = tuple(f"{name}(" for name in reading.functions)
    calls = [i for i in others if any(opening in row.cells[i] for row in rows for opening in openings)]
    notes = [i for i, title in others.items() if _NOTE.fullmatch(title) and i not in calls]
    ignored = [*results, *notes, *(i for i, title in others.items() if _OBSERVED.fullmatch(title))]
    inputs = [i for i in range(len(titles)) if i not in ignored]
    declared = {
        i: types.get(parameters.get(titles[i]) or next(iter(parameters.values()), "")) for i in inputs
    }
    untyped = [i for i, kind in (declared | {results[0]: types.get("return")}).items() if not kind]
    if any(_is_text_with_digits(row.cells[i].strip("`")) for row in rows[:50] for i in untyped):
        return
    demanded = bool(re.match(r"expected|should|desired|correct", titles[results[0]]))
    for row in rows:
        remarks, cell, quote = " ".join(row.cells[i] for i in notes), row.cells[results[0]], row.line.strip()
        text = _unquoted_text(cell, types.get("return"))
        shown = Shown(text) if text else read_result(cell, 0) or read_claim(cell, 0)
        # A pipe that is not escaped cuts a cell in two.
        if not shown or _pipes(row) != _pipes(header):
            continue
        if reading.surroundings.doubt(re.search(r"(?i)\b(?:wrong|currently|after|if)\b", remarks)):
            continue
        shown = replace(shown, unordered=shown.unordered or bool(ANY_ORDER.search(remarks)))
        if len(inputs) == 1 and inputs[0] in calls:
            example = stated_example(row.cells[inputs[0]].strip("`"), shown, quote, reading)
        else:
            cells = {titles[i]: row.cells[i] for i in inputs}
            example = bound_example(_arguments(cells, parameters, types), function, shown, quote, reading)
        if example and not reading.surroundings.doubts(row.start, row.start + len(row.line), demanded):
            yield row.start, example


def _arguments(cells: dict[str, str], parameters: dict[str, str], types: dict[str, str]) -> list[Argument]:
    """From a column for each parameter, or from one column of inputs."""
    names: list[str | None] = [parameters[title] for title in cells if title in parameters]
    if not names and len(cells) == 1 and all(map(_INPUT.fullmatch, cells)):
        [cell] = cells.values()
        listed, end = read_arguments(cell, 0)
        if (
            listed
            and not cell[end:].strip("`")
            and (listed[0][0] or (len(listed) > 1 and len(parameters) != 1))
        ):
            return listed
        names = [next(iter(parameters.values()), None)]
    arguments: list[Argument] = []
    for name, cell in zip(names, cells.values(), strict=False):
        text, value = _unquoted_text(cell, types.get(name or "")), literal(cell.strip("`"))
        arguments += [(name, text)] if text else [(name, value.value)] if value else []
    return arguments if len(arguments) == len(cells) else []


def _unquoted_text(cell: str, declared: str | None) -> str | None:
    """A string that is set in backticks and has no quotes. Only the signature can tell `90` from a number."""
    found = re.fullmatch(r"`(?![-?(<*_ ]|None|\w*(?:Error|Exception)|raises)([^`\"'“\\…]*[^`\"'\\. ])`", cell)
    return found[1] if found and declared == "str" else None


def _is_text_with_digits(cell: str) -> bool:
    """`90` in a column that also holds `1h30m` is probably text too."""
    return bool(re.fullmatch(r"(?=.*\d)[\w:/@.-]+", cell)) and not literal(cell)


def _pipes(row: TableRow) -> int:
    return row.line.replace("\\|", "_").strip().removeprefix("|").removesuffix("|").count("|")
