"""An implementation session from a description."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from testgen.models import Request, extract_json, open_model
from testgen.support.config import Settings
from testgen.support.errors import ModelError
from testgen.support.events import Listener, Stage
from testgen.support.markdown import without_fences
from testgen.tasks.examples import find_examples
from testgen.tasks.markup import sentences
from testgen.tasks.paths import named_files
from testgen.workflow.paths import is_source, project_path
from testgen.workflow.planning import schema
from testgen.workflow.planning.records import details
from testgen.workflow.planning.start import start_implementation
from testgen.workflow.planning.task_files import save_tasks
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.session import Session
from testgen.workflow.text import one_line, render
from testgen.workspace.listing import list_files

MAX_TASKS = 10
_FILES_SHOWN = 150
_PROMISE = re.compile(r"(?i)\b(?:must|should|shall|returns?|raises?|never|always)\b|应|必须")


class Piece(BaseModel):
    """One task, as a description or a model gives it."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    title: schema.Text
    requirements: list[str]
    acceptance: list[str]
    files: list[str]


class Pieces(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    tasks: list[Piece] = Field(min_length=1, max_length=MAX_TASKS)


def plan(sessions: Sessions, description: str, settings: Settings, listener: Listener) -> Session:
    """One task, or as many as the model, if one is named, divides the work into. Each follows the last."""
    root = sessions.root
    divide = settings.model and description.strip()
    pieces = _divided(description, root, settings, listener) if divide else None
    session = start_implementation(sessions, description)
    tasks = [
        _task(number, piece, root) for number, piece in enumerate(pieces or [_whole(description, root)], 1)
    ]
    save_tasks(session, tasks, render("plan", session=session, description=description, tasks=tasks))
    return session


def _whole(description: str, root: Path) -> Piece:
    promises = [text.strip("-* ") for text in sentences(without_fences(description)) if _PROMISE.search(text)]
    examples = [e.quote for e in find_examples(description) if not any(e.quote in text for text in promises)]
    return Piece(
        title=one_line(description.strip().partition("\n")[0].lstrip("# "), 100) or "The work described",
        requirements=[description.strip()],
        acceptance=promises + examples,
        files=named_files(description, root),
    )


def _divided(description: str, root: Path, settings: Settings, listener: Listener) -> Sequence[Piece]:
    listener(Stage("Dividing the work into tasks"))
    files = [path for path in list_files(root) if is_source(root, path)][:_FILES_SHOWN]
    prompt, why = render("divide", description=description, files=files, most=MAX_TASKS), ""
    with closing(open_model(settings.model or "", base_url=settings.base_url, listener=listener)) as model:
        for seed in range(2):
            reply = model.complete(Request(prompt, schema=Pieces.model_json_schema(), seed=seed))
            try:
                return Pieces.model_validate(extract_json(reply.texts[0].content)).tasks
            except ValidationError as error:
                why = details(error)
    raise ModelError(f"{settings.model} gave no valid plan in two tries ({why}). Plan without --model.")


def _task(number: int, piece: Piece, root: Path) -> schema.TaskFile:
    paths = list(dict.fromkeys(filter(None, (project_path(path, root) for path in piece.files))))
    return schema.TaskFile(
        id=f"IMPL-{number:03}",
        title=piece.title,
        meta=schema.Meta(type="feature", agent="@code-developer"),
        context=schema.TaskContext(
            requirements=list(filter(None, piece.requirements)) or [piece.title],
            focus_paths=paths,
            acceptance=list(filter(None, piece.acceptance)) or ["All tests pass"],
            depends_on=[f"IMPL-{number - 1:03}"] if number > 1 else [],
        ),
        flow_control=schema.FlowControl(
            pre_analysis=[],
            implementation_approach=schema.Approach(
                task_description=piece.title,
                modification_points=paths,
                logic_flow=[
                    "Read the code that the task concerns",
                    "Make the change",
                    "Keep the tests passing",
                ],
            ),
            target_files=paths,
        ),
    )
