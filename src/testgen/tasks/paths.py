"""Find the files that a description names, and tell those it produces from those it reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from testgen import roles
from testgen.support.markdown import without_fences
from testgen.tasks.markup import sentences

_EXTENSIONS = (
    "py|txt|csv|tsv|json|jsonl|ndjson|md|rst|html?|xml|ya?ml|toml|ini|cfg|conf|log|sql|sqlite3?|db|sh|parquet"
    "|xlsx?|pdf|png|jpe?g|svg|gif|ppm|npy|npz|pkl|pt|bin|dat|out|zip|gz|tar|tgz|[cm]?js|[cm]?ts|[jt]sx|css|cpp|c|h|rs|go|java"
    "|tex|pem|crt|key|re|regex|patch|diff|ics|fasta|wav|mp4|ipynb|dot"
)
_PATH = re.compile(
    r"(?<![\w./:<>{}$~@\\-])(?<![^*\s]\*)(?:\.?/)?(?:[\w.-]{1,80}/){0,12}\w[\w.-]{0,80}"
    rf"\.(?:{_EXTENSIONS})(?![\w(/]|\.\w)|(?<![\w/])/app/[\w./-]{{0,200}}\w(?![\w/*<{{-]|\.\w)"
)
_CUE = re.compile(
    r"\b(?:(?P<makes>writ(?:e|es|ing|ten)|(?:sav|creat|produc)(?:e|es|ed|ing)|generat(?:e|es|ing)|outputs?"
    r"|exports?|emits?|stores?|put|place|implement|dumps?|deliver\w*|build|make)"
    r"|(?P<edits>fix|edit|modify|change|update|extend|add|complete|refactor|finish|fill in)"
    r"|(?P<reads>read(?:s|ing)?|load(?:s|ing)?|pars(?:e|es|ing)|from|given|inputs?|using|uses?|see|provided"
    r"|located|existing|based on|takes?|process(?:es)?|converts?|contains?|match(?:es)?|of|for|against|like"
    r"|runs?|analy[sz]es?|summari[sz]es?|merges?|counts?|tests?|(?:is|are) (?:stored|saved|in)|there is"
    r"|you have))\b",
    re.I,
)
_DESTINATION = re.compile(
    r"\b(?:to|into|as|called|named)(?: (?:an?|the|new|single|\w+ file|file|at|called|named)){0,4}"
    r":?\s+[`'\"*]*\Z",
    re.I,
)
_TRANSFORMS = re.compile(
    r"(?i)\b(?:convert|merge|combine|transform|extract|compile|render|summari|aggregate)"
)
_MADE = re.compile(
    r"[`'\"*]*\s+(?:must|should|will|is to) (?:be (?:created|written|produced|generated|saved)|exist)", re.I
)
_EDITED = re.compile(r"[`'\"*]*, (?:add|implement|write|create|define|fix|change)\b", re.I)
_NOT_THE_TASK = re.compile(
    r"(?:\b(?:not|never|without|another|nightly|upstream|already|was|were|been)|n't)\s+(?:\w+\s+){0,2}\Z",
    re.I,
)
_MAKES_SECTION = re.compile(
    r"\W*(?:outputs?|deliverables?|output files?|files to (?:create|produce|write))\W*", re.I
)
_OTHER_CODE = re.compile(r"(?<!^[Nn]ode)(?<!^[Nn]ext)(?<!^[Vv]ue)\.(?:[cm]?[jt]s|[jt]sx|go|rs)$")
_WORKDIRS = ("/app/", "/workspace/")


@dataclass(frozen=True)
class Mention:
    """A path as the description spells it, and what is to be done with it: makes, edits, reads or nothing."""

    path: str
    role: str | None


def find_outputs(text: str, workspace: Path) -> tuple[str, ...]:
    """Relative paths of the files that the task must produce, as opposed to those it reads or edits."""
    found = [(relative_path(m.path, workspace), m.role) for m in mentions(text)]
    # Outputs are removed before tests run, so a file that is there and is also read or edited is none.
    kept = {
        path for path, role in found if path and role in ("reads", "edits") and (workspace / path).exists()
    }
    made = dict.fromkeys(path for path, role in found if path and role == "makes" and path not in kept)
    return tuple(path for path in made if not _is_existing_source(workspace / path))


def _is_existing_source(path: Path) -> bool:
    return path.is_dir() or (path.suffix == ".py" and path.exists())


def named_outputs(text: str) -> list[str]:
    """The outputs, as far as the text alone tells."""
    made = (relative_path(mention.path, None) for mention in mentions(text) if mention.role == "makes")
    return list(dict.fromkeys(filter(None, made)))


def last_named_file(text: str) -> str | None:
    """The path that "it" would refer to at the end of the text."""
    return next((relative_path(path, None) for path in reversed(_PATH.findall(text))), None)


def named_files(text: str, workspace: Path) -> list[str]:
    """Every relative path that the description names, code blocks included."""
    paths = (relative_path(match[0], workspace) for match in _PATH.finditer(text))
    return list(dict.fromkeys(filter(None, paths)))


def guess_solution(text: str, workspace: Path) -> str | None:
    """The file to write, when the description plainly names one: a file of code, or else its only output."""
    found = [(path, m.role) for m in mentions(text) if (path := relative_path(m.path, workspace))]
    own = [(path, role) for path, role in found if not roles.is_test_side(workspace, path)]
    sources = [
        (path, role) for path, role in own if path.endswith(".py") and PurePosixPath(path).name != "setup.py"
    ]
    sources = sources or [(path, role) for path, role in own if _OTHER_CODE.search(path)]
    written = {path for path, role in sources if role in ("makes", "edits")}
    run = {
        relative_path(path, workspace)
        for path in re.findall(r"\$ (?:.{0,200}\| )?python3? (\S+\.py)\b", text)
    }
    candidates = written or {path for path in run if path and not (workspace / path).exists()}
    if (
        not candidates
        and not sources
        and not re.search(r"\b(?:script|program|function|class|tool|command)\b", text, re.I)
    ):
        candidates = set(find_outputs(text, workspace))
    return candidates.pop() if len(candidates) == 1 else None


def relative_path(path: str, workspace: Path | None) -> str | None:
    """The path inside the workspace, which a benchmark's description calls /app. None if it is outside."""
    roots = (f"{workspace.absolute().as_posix()}/", *_WORKDIRS) if workspace else _WORKDIRS
    inside = PurePosixPath(next((path.removeprefix(root) for root in roots if path.startswith(root)), path))
    return None if inside.is_absolute() or ".." in inside.parts else str(inside)


def mentions(text: str) -> Iterator[Mention]:
    """Each path in the prose. A list item takes its role from the heading or lead-in above it."""
    inherited = None
    for sentence in sentences(without_fences(text)):
        is_item = bool(re.match(r"[-*+•] |\d+[.)] ", sentence))
        masked = _PATH.sub(lambda match: "_" * len(match[0]), sentence)
        for match in _PATH.finditer(sentence):
            before, after = (
                masked[max(0, match.start() - 200) : match.start()],
                masked[match.end() : match.end() + 60],
            )
            yield Mention(match[0], _role(before, after) or (inherited if is_item else None))
        if not is_item:
            announces = sentence.rstrip("*").endswith(":") or sentence.startswith("#")
            inherited = (
                ("makes" if _MAKES_SECTION.fullmatch(sentence[:80]) else _role(masked[-200:], ""))
                if announces
                else None
            )


def _role(before: str, after: str) -> str | None:
    cues = list(_CUE.finditer(before))
    if _MADE.match(after):
        return "makes"
    if not cues and _EDITED.match(after):
        return "edits"
    if not cues:
        return None
    doing = [cue for cue in cues if cue.lastgroup != "reads"]
    if doing and _NOT_THE_TASK.search(before[: doing[-1].start()]):
        return "reads"
    if _DESTINATION.search(before) and (doing or _TRANSFORMS.search(before)):
        return doing[-1].lastgroup if doing else "makes"
    # "Implement `f` for lists in `x.py`" names a place for code; "count the words in `x.txt`" names an input.
    if doing and re.search(r"\bin(?: the file| a file)?\s+[`'\"*]*\Z", before):
        between = before[doing[-1].end() :]
        is_place = re.fullmatch(r"(?i)implement|put|place|sav\w+|stor\w+|add|fix", doing[-1][0])
        is_direct = cues[-1] is doing[-1] and not re.search(
            r"\b(?:that|which|each|every|all|the \w+s)\b", between
        )
        return (
            doing[-1].lastgroup
            if is_direct or (is_place and not re.search(r"\b(?:that|which)\b", between))
            else "reads"
        )
    # In "write a script that cleans `x.csv`" the verb's object is the script.
    if re.search(r"\b(?:that|which|to)\s+\w+", before[cues[-1].end() :]):
        return "reads"
    return cues[-1].lastgroup
