"""Ask several models at once what they make of the facts."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from testgen.models import Request, open_model
from testgen.models.concurrency import gather
from testgen.support.errors import InputError, TestGenError
from testgen.support.events import Listener
from testgen.support.files import read_text
from testgen.tasks.layout import inside
from testgen.tasks.survey.secrets import without_secrets
from testgen.workflow.paths import is_source
from testgen.workflow.planning.records import Context, Findings, View
from testgen.workflow.text import render
from testgen.workspace.secrets import is_secret_path

_ROOM = {True: 3000, False: 60_000}
_REPLY_TOKENS = {True: 300, False: 3000}
"""Both by whether the model is small."""
_MAX_FILES = 20
_AROUND = 25


def ask_analysts(
    names: Sequence[str],
    context: Context,
    findings: Findings,
    root: Path,
    base_url: str | None,
    listener: Listener,
) -> list[View]:
    """One view for each name. That of an analyst who failed says why."""
    code = dict(_changed_code(context, root))
    return gather([partial(_ask, name, context, findings, code, base_url, listener) for name in names])


def _ask(
    name: str,
    context: Context,
    findings: Findings,
    code: dict[str, str],
    base_url: str | None,
    listener: Listener,
) -> View:
    try:
        with closing(open_model(name, base_url=base_url, listener=listener)) as model:
            small = model.profile.small
            prompt = render("analyst", context=context, findings=findings, code=code, room=_ROOM[small])
            reply = model.complete(Request(prompt, max_tokens=_REPLY_TOKENS[small]))
    except TestGenError as error:
        return View(analyst=name, error=str(error))
    text = reply.texts[0].content.strip()
    return View(analyst=name, text=text, error="" if text else "It gave an empty reply.")


def _changed_code(context: Context, root: Path) -> Iterator[tuple[str, str]]:
    files = [f for f in context.changed_files if is_source(root, f.path) and not is_secret_path(f.path)]
    for file in (file for file in files[:_MAX_FILES] if inside(root, file.path) == file.path):
        try:
            lines = read_text(root / file.path).split("\n")
        except InputError:
            continue
        spans = file.lines or [(1, len(lines))]
        shown = (
            text for n, text in enumerate(lines, 1) if any(a - _AROUND <= n <= b + _AROUND for a, b in spans)
        )
        yield file.path, without_secrets("\n".join(shown))
