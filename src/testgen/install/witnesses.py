"""What a witness subagent is told, and how it hands in its solution without the main agent seeing it."""

import shutil
from itertools import count
from pathlib import Path

from testgen import roles
from testgen.frameworks.languages import TREE_SUFFIXES
from testgen.frameworks.python.drafts.draft import parse_or_refuse
from testgen.support.errors import InputError
from testgen.support.files import STDIN, display_name, read_text, write_atomic
from testgen.support.scratch import Scratch
from testgen.tasks.layout import DEFAULT_SOLUTION
from testgen.tasks.state import TaskState
from testgen.vetting.questions.answers import parse_answers
from testgen.vetting.saved import load_answers
from testgen.vetting.witnesses import BUILD_SCRIPT, STORED_DIFF, read_witnesses
from testgen.workspace.diffs import from_diff, is_diff
from testgen.workspace.listing import list_files

_BRIEF = """\
# Write one solution to this task

{description}
{interface}
## How

- Work from the text above. You may read the project's code and input files, but no tests written for
  this task, nothing in .testgen/, and no other solution. Change nothing in the project.
- Solve the general problem with care. Where the task is silent, do what seems most natural.
{hand_in}- Then reply only "Stored.", with no code and no account of your choices.
"""
_ONE_FILE = """\
- Hand in {what}, once:

```
testgen witness - <<'WITNESS'
...
WITNESS
```

  To change a long file or several, copy them to a folder from `mktemp -d`, under their paths in the
  project, edit them there, and run `testgen witness FOLDER` in the project's root.
"""
_A_CHANGE = """\
- Copy the files that you would change to a folder from `mktemp -d`, under their paths in the project, and
  edit or add files there. Hand it in once, with `testgen witness FOLDER` in the project's root. Or hand in
  a unified diff, which can also delete files, with `testgen witness FILE.diff`.
"""


def witness_brief(state: TaskState) -> str:
    """The description, the user's answers and the interface. Never the draft or the other assumptions."""
    solution = state.task.solution
    script = f"a Python script that writes {solution} when run in the project's root"
    what = f"the whole of {solution} as it should be" if roles.is_code(solution) else script
    interface = _interface(state)
    return _BRIEF.format(
        description=parse_answers(load_answers(state).answers).clarify(state.task.description).strip(),
        interface=f"\n## Interface\n\n{interface}\n" if interface else "",
        hand_in=_ONE_FILE.format(what=what) if _names_solution(state) else _A_CHANGE,
    )


def store_witness(state: TaskState, source: str) -> int:
    """Keep a file, a diff, a folder or standard input as one more witness, and give the number now stored."""
    if state.lock_file.exists():
        raise InputError(
            "The suite is locked, so witnesses no longer count. Contest a test with `testgen appeal`."
        )
    files = _read(source, state)
    folder = _folder(state)
    folder.mkdir(parents=True, exist_ok=True)
    with Scratch(state.private) as scratch:
        staged = Path(scratch, "witness")
        for name, content in files.items():
            write_atomic(staged / name, content)
        _move_in(staged, folder)
    return len(list(folder.iterdir()))


def clear_witnesses(state: TaskState) -> None:
    if _folder(state).exists():
        shutil.rmtree(_folder(state))


def _folder(state: TaskState) -> Path:
    return state.private / "witnesses"


def _names_solution(state: TaskState) -> bool:
    """The default name says nothing in a project that has other code."""
    root = state.task.workspace
    if state.task.solution == DEFAULT_SOLUTION and state.suite.endswith(TREE_SUFFIXES):
        return False
    if state.task.solution != DEFAULT_SOLUTION or (root / DEFAULT_SOLUTION).exists():
        return True
    paths = (path for path in list_files(root) if roles.is_code(path) and not path.startswith("."))
    return not any(roles.role(root, path) == roles.SOURCE for path in paths)


def _interface(state: TaskState) -> str:
    from testgen.assumptions import parse_assumptions

    path = state.folder / "assumptions.md"
    return parse_assumptions(read_text(path), str(path)).interface if path.exists() else ""


def _read(source: str, state: TaskState) -> dict[str, bytes]:
    solution = state.task.solution
    if source != STDIN and Path(source).is_dir():
        return _read_folder(Path(source).resolve(), solution)
    text = read_text(source)
    if is_diff(source) or (source == STDIN and text.lstrip().startswith(("diff ", "--- "))):
        diff = text.encode() if source == STDIN else Path(source).read_bytes()
        if not from_diff(display_name(source), diff, state.base).files:
            raise InputError(f"{display_name(source)}: it changes nothing. Give the diff of a solution.")
        return {STORED_DIFF: diff}
    if not text.strip():
        raise InputError(f"{display_name(source)}: empty. Give the whole source of the solution.")
    is_python = source.lower().endswith(".py") or (source == STDIN and not roles.is_code(solution))
    if not solution.endswith(".py") and not is_python:
        return {solution: text.encode()}
    parse_or_refuse(text, display_name(source))
    return {solution if solution.endswith(".py") else BUILD_SCRIPT: text.encode()}


def _read_folder(folder: Path, solution: str) -> dict[str, bytes]:
    if (folder / ".git").exists():
        raise InputError(
            f"{folder}: a whole checkout. Hand in its `git diff`, or give it to `testgen vet --witness`."
        )
    with Scratch() as scratch:  # `vet` reads folders of witnesses, so make it one
        Path(scratch, "witness").symlink_to(folder)
        (witness,) = read_witnesses(scratch, solution)
    if not witness.files:
        raise InputError(f"{folder}: empty. Put the changed files in it.")
    return {name: content for name, content in witness.files.items() if content is not None}


def _move_in(staged: Path, folder: Path) -> None:
    """Subagents hand in at the same time. Renaming onto a taken name fails, so each gets its own."""
    for target in (folder / f"witness-{number}" for number in count(1)):
        try:
            staged.rename(target)
        except OSError:
            if not target.exists():
                raise
        else:
            return
