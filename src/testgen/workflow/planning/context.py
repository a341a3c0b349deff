"""Phase 2: all that is known of the finished work, found from the test session's link alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from testgen import roles
from testgen.support.errors import InputError
from testgen.support.text import clipped
from testgen.workflow.paths import RECORDS, holding_tests, is_source, parse_target
from testgen.workflow.planning.records import ChangedFile, Context, SourceTask, Summary, validated
from testgen.workflow.sessions.folders import Sessions
from testgen.workflow.sessions.session import CONTEXT, PLAN, Session
from testgen.workflow.sessions.tasks import TaskList, read_tasks
from testgen.workflow.testing.frameworks import REPORTING, find_frameworks
from testgen.workspace import Project
from testgen.workspace.git import Git
from testgen.workspace.listing import list_files
from testgen.workspace.set_up import holds_settings

REMEDY = "Gather it again with `testgen workflow context-gather`."
MAX_CHANGED = 2000
_MAX_DIFFED = 300
_MAX_TEXT_CHARS = 100_000
_FILE_NAME = re.compile(r"(?<![\w./\\:-])(?:[A-Za-z]:)?[\w./\\-]{1,300}\.\w{1,8}\b")


def load_context(session: Session) -> Context:
    if not (copies := session.copies(CONTEXT)):
        raise InputError(
            f"{session.id}: it has no context package yet. Run `testgen workflow context-gather`."
        )
    return validated(Context, session.load(copies[0]), copies[0], REMEDY)


def gather_context(sessions: Sessions, session: Session, project: Project) -> Context:
    source = sessions.open(session.source_id) if session.source_id else None
    root, since, git = session.root, session.record.get("since"), Git(session.root)
    if not source and not since:
        raise InputError(f"{session.id}: it is linked to no source. Make a test session with `test-gen`.")
    tasks = read_tasks(source) if source else TaskList((), {}, ())
    warnings = list(tasks.problems)
    summaries = list(_summaries(source, tasks, warnings)) if source else []
    if not summaries and not git.head:
        raise InputError(
            f"{source.id if source else session.id}: it has neither summaries nor git history, so nothing "
            "tells what was done. Add a summary to its .summaries/, or commit the project."
        )
    files = [path for path in list_files(session.root) if not path.startswith(RECORDS)]
    base = _base(git, source or session) if git.head else None
    changed = _from_git(git, base, set(files), warnings) if base else []
    if not any(is_source(root, file.path) and file.status != "deleted" for file in changed):
        changed += _named(session.root, files, tasks, summaries, warnings)
    if (
        project.framework == REPORTING
    ):  # that says how the tests are started, and not what they are written for
        project = replace(project, framework=None, test_command=None)
    frameworks = find_frameworks(
        project, files, [file.path for file in changed if is_source(root, file.path)]
    )
    return Context(
        session_id=session.id,
        source_session_id=source.id if source else None,
        since=None if source else str(since),
        base_commit=base,
        commits=git.subjects(base) if base else [],
        summaries=summaries,
        plan=_plan(source, warnings) if source else None,
        tasks=[
            SourceTask(
                id=t.id,
                title=t.title,
                done=t.done,
                requirements=[*t.requirements],
                acceptance=[*t.acceptance],
            )
            for t in tasks.tasks
        ],
        changed_files=changed,
        test_files=[path for path in holding_tests(root, files) if path.isprintable()],
        test_configuration=[
            p for p in files if (roles.is_set_up(p) or holds_settings(p)) and p.isprintable()
        ],
        test_framework=frameworks[0].name if frameworks else None,
        frameworks=frameworks,
        warnings=warnings,
    )


def _summaries(source: Session, tasks: TaskList, warnings: list[str]) -> Iterator[Summary]:
    for _, path in sorted(tasks.summaries.items()):
        try:
            yield Summary(path=source.shown(path), content=clipped(source.read(path), _MAX_TEXT_CHARS))
        except InputError as error:
            warnings.append(str(error))


def _plan(source: Session, warnings: list[str]) -> str | None:
    try:
        return clipped(source.text(PLAN) or "", _MAX_TEXT_CHARS) or None
    except InputError as error:
        warnings.append(str(error))
        return None


def _base(git: Git, session: Session) -> str:
    """The commit that the work began from. Without a date, the session's oldest file gives one."""
    if commit := git.commit(str(session.record.get("base_commit") or "-")):
        return commit
    if created := session.created:
        return git.base_before(created)
    times = [path.lstat().st_mtime for folder in session.folders for path in (folder, *folder.rglob("*"))]
    times += git.first_touched([session.shown(folder) for folder in session.folders])
    return git.base_before(datetime.fromtimestamp(min(times), UTC))


def _from_git(git: Git, base: str, present: set[str], warnings: list[str]) -> list[ChangedFile]:
    changes = {
        path: status
        for path, status in git.changes(base).items()
        if (path in present or status == "deleted") and not path.startswith(RECORDS) and path.isprintable()
    }
    paths = sorted(
        changes, key=lambda path: (not is_source(git.root, path), changes[path] != "modified", path)
    )
    if paths[MAX_CHANGED:]:
        warnings.append(
            f"{len(paths):,} files changed. Only {MAX_CHANGED:,} are listed; --since REF narrows it."
        )
    edited = [path for path in paths if changes[path] == "modified" and is_source(git.root, path)]
    lines = git.changed_lines(base, edited[:_MAX_DIFFED])
    return [ChangedFile(path=p, status=changes[p], lines=lines.get(p)) for p in paths[:MAX_CHANGED]]


def _named(
    root: Path, files: Sequence[str], tasks: TaskList, summaries: Sequence[Summary], warnings: list[str]
) -> list[ChangedFile]:
    """The source files that summaries and tasks name or, failing that, those in the tasks' focus folders."""
    words = [word for summary in summaries for word in _FILE_NAME.findall(summary.content)]
    words += [word for task in tasks.tasks if task.done for word in (*task.targets, *task.focus_paths)]
    targets = (parse_target(word, root) for word in list(dict.fromkeys(words))[:MAX_CHANGED])
    named = {target.file for target in targets if target}
    folders = tuple(f"{name}/" for name in named)
    sources = [path for path in files if is_source(root, path) and path.isprintable()]
    paths = [path for path in sources if path in named] or [
        path for path in sources if path.startswith(folders)
    ]
    if paths:
        warnings.append("git shows no changed source file, so those that the source session names are used.")
    return [ChangedFile(path=path, status="named") for path in paths[:MAX_CHANGED]]
