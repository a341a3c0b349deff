"""Phase 1: the test session, linked to its source."""

import re

from testgen.support.errors import InputError
from testgen.workflow.sessions.folders import PREFIX, Sessions
from testgen.workflow.sessions.session import Document, Session
from testgen.workflow.sessions.tasks import read_tasks
from testgen.workflow.text import one_line, slug
from testgen.workspace.git import Git

TEST_SESSION = "test_session"
_MENTION = re.compile(r"WFS-[^\s\"'`,;:()<>，。]+", re.IGNORECASE)


def start_for_source(sessions: Sessions, source_id: str) -> Session:
    """The source's test session: the unfinished one if there is one, and else a new one."""
    source = sessions.open(source_id)
    tasks = read_tasks(source)
    if not tasks.summaries and not any(task.done for task in tasks.tasks):
        cause = f" ({tasks.problems[0]})" if tasks.problems else ""
        raise InputError(
            f"{source.id}: it has no completed task{cause}, so there is nothing to test. "
            f"Finish one first, with `testgen workflow execute --session {source.id}`."
        )
    link: Document = {"source_session_id": source.id}
    name = f"{PREFIX}test-{source.id.removeprefix(PREFIX)}"
    return _resumed(sessions, link) or sessions.create(name, _record(source.id, link), beside=source)


def start_since(sessions: Sessions, ref: str) -> Session:
    link: Document = {"source_session_id": None, "base_commit": Git(sessions.root).base_of(ref)}
    name = f"{PREFIX}test-since-{slug(ref) or 'ref'}"
    return _resumed(sessions, link) or sessions.create(
        name, _record(f"changes since {ref}", link | {"since": ref})
    )


def start_from_text(sessions: Sessions, text: str) -> Session:
    """A test session if the text asks to test a session, and else an empty implementation session."""
    mention = _MENTION.search(text)
    if mention and re.search(r"(?i)test|valid|verif|测试|验证", text.replace(mention[0], "")):
        named = sorted((id for id in sessions.ids() if text.startswith(id, mention.start())), key=len)
        spelled = mention[0].rstrip(".!?")
        return start_for_source(sessions, max([spelled, *named], key=len))
    return start_implementation(sessions, text)


def start_implementation(sessions: Sessions, description: str) -> Session:
    if not description.strip():
        raise InputError('The description is empty. Say what the work is, as in "Add a median function".')
    title = one_line(description.strip().partition("\n")[0].lstrip("# "), 200)
    record = {"project": title, "workflow_type": "implementation", "base_commit": Git(sessions.root).head}
    return sessions.create(PREFIX + (slug(title) or "work"), record)


def _record(work: str, link: Document) -> Document:
    return {"project": f"Test validation for {work}", "workflow_type": TEST_SESSION, **link}


def _resumed(sessions: Sessions, link: Document) -> Session | None:
    for session in sessions.all():
        record = session.record
        is_linked = record.get("workflow_type", TEST_SESSION) == TEST_SESSION and all(
            record.get(key) == value for key, value in link.items()
        )
        if is_linked and not session.archived and not _is_finished(session):
            sessions.activate(session)
            return session
    return None


def _is_finished(session: Session) -> bool:
    tasks = read_tasks(session)
    return bool(tasks.tasks) and all(map(tasks.is_settled, tasks.tasks))
