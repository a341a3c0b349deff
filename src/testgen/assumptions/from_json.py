"""Read assumptions written as JSON: the published form, and the near misses that models write."""

import json
from typing import Any

from pydantic import ValidationError

from testgen.assumptions.items import name_and_description, split_applies_to, split_names
from testgen.assumptions.reconcile import AsWritten, Ticks
from testgen.assumptions.records import FORMAT_VERSION, Assumptions
from testgen.assumptions.tables import is_ticked
from testgen.support.errors import InputError
from testgen.support.files import json_errors

_RENAMED = {"acceptance_criteria": "criteria", "task_analysis": "analysis", "appliesto": "applies_to"}


def read_json(text: str, source: str) -> AsWritten:
    """The object at the start of the text, checked against the records that the schema is made from."""
    with json_errors(source):
        data = _fields(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
        json.dumps(data, ensure_ascii=False).encode()  # refuses half a character
    version = data.get("format_version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{source}: format version {version} is newer than this TestGen reads. Upgrade TestGen."
        )
    try:
        found = Assumptions.model_validate(_respelled(data))
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3]]
        raise InputError(
            f"{source}: does not fit assumptions.schema.json ({'; '.join(problems)}). Correct it."
        ) from None
    return AsWritten(
        entities=list(found.entities),
        constraints=list(found.constraints),
        matrices=_matrices(data, source),
        criteria=list(found.criteria),
        interface=found.interface,
        analysis=found.analysis,
        warnings=list(found.warnings),
    )


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    keys = {key: key.strip().lower().replace(" ", "_").replace("-", "_") for key in record}
    return {_RENAMED.get(keys[key], keys[key]): value for key, value in record.items() if value is not None}


def _respelled(data: dict[str, Any]) -> dict[str, Any]:
    data = dict(data)
    for section, key in (("entities", "name"), ("constraints", "id")):
        if isinstance(entries := data.get(section), dict):
            entries = [
                {key: name, **(v if isinstance(v, dict) else {"description": v})}
                for name, v in entries.items()
            ]
        if isinstance(entries, list):
            data[section] = [_entry(entry, key) for entry in entries]
    if isinstance(criteria := data.get("criteria"), list):
        data["criteria"] = [
            c.get("description", c.get("text", c)) if isinstance(c, dict) else c for c in criteria
        ]
    if isinstance(interface := data.get("interface"), list) and all(
        isinstance(line, str) for line in interface
    ):
        data["interface"] = "\n".join(interface)
    elif isinstance(interface, dict | list):
        data["interface"] = json.dumps(interface, ensure_ascii=False) if interface else ""
    return data


def _entry(entry: Any, key: str) -> Any:
    if isinstance(entry, str):
        rest, applies_to = split_applies_to(entry)
        name, description = name_and_description(rest)
        return {key: name, "description": description, "applies_to": applies_to}
    if not isinstance(entry, dict):
        return entry
    fields = _fields(entry)
    if label := fields.get("id" if key == "name" else "name"):
        fields.setdefault(key, label)
    if isinstance(fields.get("applies_to"), str):
        fields["applies_to"] = split_names(fields["applies_to"])
    if key == "name" and isinstance(fields.get("description", ""), str):
        details = [fields.get(name) for name in ("description", "format", "validation", "validation_rules")]
        fields["description"] = ", ".join(
            ", ".join(map(str, d)) if isinstance(d, list) else str(d) for d in details if d
        )
    return fields


def _matrices(data: dict[str, Any], source: str) -> list[Ticks]:
    pairs = [pair for name in ("matrix", "cells") for pair in _ticks(data.get(name) or [], name, source)]
    if not all(isinstance(name, str) and name.strip() for pair in pairs for name in pair):
        raise InputError(f"{source}: a cell of the matrix lacks its `entity` or its `constraint`. Add it.")
    rows = [(constraint, [entity]) for constraint, entity in pairs]
    return [Ticks(list(dict.fromkeys(entity for _, entity in pairs)), rows)] if pairs else []


def _ticks(matrix: Any, name: str, source: str) -> list[tuple[Any, Any]]:
    """Constraint and entity of each tick, from a list of cells or from an object of rows."""
    if isinstance(matrix, list) and all(isinstance(cell, dict) for cell in matrix):
        return [(cell.get("constraint"), cell.get("entity")) for cell in matrix]
    if isinstance(matrix, dict) and all(isinstance(row, list | dict) for row in matrix.values()):
        return [
            (constraint, entity)
            for constraint, row in matrix.items()
            for entity in row
            if isinstance(row, list) or is_ticked(str(row[entity]))
        ]
    raise InputError(
        f"{source}: `{name}` must list cells, or map each constraint to its entities. Correct it."
    )
