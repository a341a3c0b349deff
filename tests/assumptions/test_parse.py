import json
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testgen.assumptions import json_schema, parse_assumptions, render_markdown
from testgen.support.errors import InputError

ENTITIES = "### ENTITIES\n- title: one line of text\n- Page_Count: whole number, at least 1\n\n"
CONSTRAINTS = """### CONSTRAINTS
- present: may not be empty, applies_to: [title, Page_Count]
- capped: at most 5000, applies_to: [Page_Count]

"""
TABLE = """| Constraint | Title | Page_Count |
|---|---|---|
| present | ✓ | ✓ |
| capped |  | ✓ |
"""
FULL = ENTITIES + CONSTRAINTS + "### MATRIX\n" + TABLE
UNLISTED = FULL.replace(", applies_to: [title, Page_Count]", "").replace(", applies_to: [Page_Count]", "")
NAMES = ["test_title_present", "test_page_count_present", "test_page_count_capped"]
OLDER = """### TASK ANALYSIS
**Goal**: Count pages.
**Output:** `pages.txt`
**Constraints**:
- no network
- one pass

### ACCEPTANCE CRITERIA
1. The file exists
2) It holds one number,
   and nothing else

Let me know if this helps.
"""


def names(text):
    return [cell.test_name for cell in parse_assumptions(text).cells]


@pytest.mark.parametrize(
    "text",
    [
        f"Sure! Here it is:\n\n{FULL}\nNotes:\n- extra: not an entity\n",
        f"Here it is:\n```markdown\n{FULL}```\nDone: all good.",
        f"<think>\n### ENTITIES\n- draft: no\n</think>\n{FULL}",
        "# My analysis\n\n" + FULL,
        "\ufeff" + FULL.replace("\n", "\r\n"),
        FULL.replace("\n", "\n\n"),
        "".join(f"    {line}\n" for line in FULL.splitlines()),
        FULL.replace("### ENTITIES", "ENTITIES:").replace("### CONSTRAINTS", "**CONSTRAINTS:**"),
        FULL.replace("### ENTITIES", "## 1. Entities").replace("### CONSTRAINTS", "Constraints\n-----"),
        FULL.replace("MATRIX", "CONSTRAINT-ENTITY MATRIX"),
        FULL.replace("- title:", "1. **title**:").replace("- Page_Count:", "2. `Page_Count` -"),
        FULL.replace("- title:", "* **title:**").replace("- capped", "* capped"),
        FULL.replace("\n- ", "\n"),
        FULL.replace(", applies_to:", "\n  - Applies to:"),
        FULL.replace(", applies_to: [Page_Count]", " (applies_to: page count)"),
        FULL.replace("[title, Page_Count]", "[all]"),
        ENTITIES + CONSTRAINTS,
        ENTITIES + CONSTRAINTS + "That covers it: every rule.\n\n- more: prose",
        UNLISTED,
        UNLISTED.replace("### MATRIX\n", ""),
        *(UNLISTED.replace("✓", tick) for tick in ("✔", "✔️", "✅", "x", "X", "yes", "**Yes**", "✓ (always)")),
        *(UNLISTED.replace("|  |", f"| {blank} |") for blank in ("-", "✗", "❌", "no", "N/A")),
        UNLISTED.replace("| present |", "| **Present** |"),
        UNLISTED.replace("| ✓ |\n", "| ✓ | see above\n"),
        UNLISTED.replace("Page_Count |", "Page_Count | Notes |").replace("| ✓ |\n", "| ✓ | why not |\n"),
        UNLISTED.replace("|---|---|---|\n", ""),
        *(
            UNLISTED.replace("| Page_Count |", f"| {short} |")
            for short in ("Page", "Pages", "Count", "Pg Cnt", "PC")
        ),
        UNLISTED.replace(
            TABLE, "| Entity | present | capped |\n|-|-|-|\n| title | ✓ | |\n| Page_Count | ✓ | ✓ |"
        ),
        UNLISTED.replace(TABLE, "Constraint | title | Page_Count\n-|-|-\npresent | ✓ | ✓\ncapped | - | ✓"),
        FULL.replace(
            ENTITIES,
            "### ENTITIES\n| Name | About |\n|-|-|\n| title | one line of text |\n"
            "| Page_Count | whole number, at least 1 |\n",
        ),
    ],
)
def test_every_way_of_writing_it_reads_the_same(text):
    assert parse_assumptions(text) == parse_assumptions(FULL)


def test_reads_the_standard_form():
    found = parse_assumptions(FULL)
    assert found.entities[1].model_dump() == {"name": "Page_Count", "description": "whole number, at least 1"}
    assert found.constraints[1].model_dump() == {
        "id": "capped",
        "description": "at most 5000",
        "applies_to": ("Page_Count",),
    }
    assert (names(FULL), found.warnings) == (NAMES, ())


def test_reads_only_the_table():
    assert names(TABLE) == NAMES


def test_a_row_may_be_named_constraint_or_have_any_punctuation():
    table = TABLE.replace("present", "Length Constraint").replace("capped", "min/max-size")
    assert names(table)[1:] == ["test_page_count_length_constraint", "test_page_count_min_max_size"]


def test_takes_both_and_warns_where_matrix_and_list_differ():
    found = parse_assumptions(FULL.replace("| capped |  | ✓ |", "| capped | ✓ |  |"))
    assert found.constraints[1].applies_to == ("title", "Page_Count")
    assert ["differ" in warning and "capped" in warning for warning in found.warnings] == [True]


def test_adds_an_undeclared_column_with_a_warning():
    found = parse_assumptions(UNLISTED.replace("| Title |", "| Author |"))
    assert found.cells[1].test_name == "test_author_present"
    assert "'Author' is used but never declared" in found.warnings[0]


def test_an_abbreviation_that_fits_two_entities_is_not_guessed():
    text = UNLISTED.replace("- title", "- page_size: mm\n- title").replace("| Page_Count |", "| Page |")
    assert names(text)[-1] == "test_page_capped"


def test_reads_the_older_form():
    found = parse_assumptions(OLDER)
    assert found.criteria == ("The file exists", "It holds one number, and nothing else")
    assert found.analysis.model_dump() == {
        "goal": "Count pages.",
        "output": "`pages.txt`",
        "constraints": ("no network", "one pass"),
    }


def test_keeps_the_interface_as_written():
    code = "# Constraints\ndef pages(title: str) -> int | None:\n    ..."
    found = parse_assumptions(f"### INTERFACE\n```python\n{code}\n```\n\n{FULL}")
    assert (found.interface, len(found.cells)) == (code, 3)


@pytest.mark.parametrize("text", [FULL, OLDER, TABLE, FULL + "### INTERFACE\n- `pages(title)`\n"])
def test_json_and_markdown_read_back_the_same(text):
    found = parse_assumptions(text)
    jsonschema.validate(json.loads(found.model_dump_json()), json_schema())
    assert parse_assumptions(found.model_dump_json()) == found
    assert parse_assumptions(render_markdown(found)) == found


def test_reads_the_json_that_models_write():
    data = {
        "Entities": {"title": "text"},
        "constraints": [{"name": "present"}],
        "matrix": {"present": {"Title": True}},
    }
    assert names(f"Here:\n```json\n{json.dumps(data, indent=1)}\n```\nDone.") == ["test_title_present"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no assumptions found"),
        ("I cannot help with that.", "no assumptions found"),
        ('{"entities": [', "not valid JSON"),
        ('{"constraints": [{"description": "d"}]}', r"constraints\.0\.id"),
        ('{"format_version": 2, "criteria": ["a"]}', "newer"),
        ('{"criteria": ["a"], "matrix": 3}', "`matrix` must"),
        ('{"a": ' * 5_000, "nested too deeply"),
        ("### ENTITIES\n" + "".join(f"- e{n}: x\n" for n in range(501)), "more than 500"),
    ],
    ids=range(8),
)
def test_says_what_is_wrong(text, message):
    with pytest.raises(InputError, match=f"^a.md: .*{message}"):
        parse_assumptions(text, "a.md")


def test_the_shipped_schema_matches_the_records():
    shipped = json.loads(files("testgen.assumptions").joinpath("assumptions.schema.json").read_text())
    assert shipped == json_schema()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"constraints": [{"description": "no id"}]}, shipped)


PIECES = [
    *FULL.splitlines(keepends=True),
    *OLDER.splitlines(keepends=True),
    "|",
    "```\n",
    "- ",
    "**",
    ":",
    "x",
    "\n",
    "### INTERFACE\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_whatever_is_read_survives_json(extra):
    found = parse_assumptions(FULL + extra)
    assert parse_assumptions(found.model_dump_json()) == found
