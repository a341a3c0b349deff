"""Read the matrix, however its ticks are drawn and whichever way round it is."""

import re
from itertools import groupby

from testgen.assumptions.items import plain_name
from testgen.assumptions.names import NameIndex
from testgen.assumptions.reconcile import AsWritten, Ticks
from testgen.support.markdown import find_tables

Table = list[list[str]]

_YES = re.compile(
    r"[✓✔✅☑√🗸●•⚫🟢✚是]|\[x\]|:(?:white_check_mark|heavy_check_mark):|(?:x|y|yes|true|1)(?![\w/])", re.I
)
_NO = re.compile(r"$|[-–—−✗✘✖✕×❌❎☐○⬜➖·.否]|\[ ?\]|:x:|&nbsp;|(?:n|no|n/?a|false|0|none)\b", re.I)
_REMARKS = re.compile(r"notes?|comments?|description|rationale|reason|remarks?|details|#|", re.I)


def read_tables(lines: list[str]) -> list[Table]:
    """Runs of lines with pipes, as rows of cells. Models leave out the rule, or put blank lines between rows."""
    tables: list[list[str]] = []
    for has_pipes, run in groupby(
        (line.replace("｜", "|").strip() for line in lines), lambda line: "|" in line
    ):
        piped = list(run) if has_pipes else []
        rows = [line for line in piped if line.strip("|-:=+–— ")]
        is_ruled = piped[1:2] != rows[1:2]
        if rows and tables and not is_ruled and abs(_width(rows[0]) - _width(tables[-1][0])) <= 1:
            tables[-1] += rows
        elif rows:
            tables.append([rows[0], "|-" * _width(rows[0]) + "|", *rows[1:]])
    found = ([row.cells for row in table] for table in find_tables("\n\n".join(map("\n".join, tables))))
    return [table for table in found if len(table) > 1 and len(table[0]) > 1]


def _width(line: str) -> int:
    return line.replace("\\|", "_").removeprefix("|").removesuffix("|").count("|") + 1


def is_matrix(table: Table) -> bool:
    """Whether the cells are mostly ticks and blanks, with at least one tick."""
    marks = [is_ticked(cell) for row in table[1:] for cell in row[1:]]
    return True in marks and marks.count(None) * 2 <= len(marks)


def read_matrix(table: Table, written: AsWritten) -> Ticks:
    """The ticks by constraint. Cells past the header's last column are notes."""
    header, *rows = table
    entities = NameIndex(entity.name for entity in written.entities)
    labels = {i: plain_name(cell) for i, cell in enumerate(header) if i}
    columns = {i: label for i, label in labels.items() if label and not _is_remark(label, i, rows, entities)}
    ticks = []
    for row in rows:
        if (name := plain_name(row[0])) and row != header:
            cells = [(label, row[i]) for i, label in columns.items()]
            ticks.append((name, [label for label, cell in cells if is_ticked(cell)]))
            written.warnings += [
                f"The matrix has {cell[:40]!r} for {name!r} and {label!r}; it is read as not ticked."
                for label, cell in cells
                if is_ticked(cell) is None
            ]
    matrix = Ticks(list(columns.values()), ticks)
    return _transposed(matrix) if _has_entity_rows(header[0], matrix, entities) else matrix


def _is_remark(label: str, column: int, rows: Table, entities: NameIndex) -> bool:
    marks = [is_ticked(row[column]) for row in rows]
    return (
        bool(_REMARKS.fullmatch(label)) and not entities.same(label) and (None in marks or True not in marks)
    )


def is_ticked(cell: str) -> bool | None:
    """Ticked, not ticked, or None for anything else."""
    text = cell.strip("*_` ")
    return True if _YES.match(text) else False if _NO.match(text) else None


def _has_entity_rows(corner: str, matrix: Ticks, entities: NameIndex) -> bool:
    down = sum(bool(entities.same(name)) for name, _ in matrix.rows)
    across = sum(bool(entities.same(name)) for name in matrix.columns)
    return down > across if down or across else plain_name(corner).lower().startswith("entit")


def _transposed(matrix: Ticks) -> Ticks:
    rows: dict[str, list[str]] = {column: [] for column in matrix.columns}
    for name, ticked in matrix.rows:
        for column in ticked:
            rows[column].append(name)
    return Ticks([name for name, _ in matrix.rows], list(rows.items()))
