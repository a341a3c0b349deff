"""Spot a prompt that has picked up facts about particular tasks. It would win on them and nowhere else."""

import re
from collections.abc import Iterator, Sequence

from testgen.tasks import TaskEntry

_PHRASE_WORDS = 5
_TELLING_WORDS = 2
_CALL_WITH_LITERAL = re.compile(r"\b[A-Za-z_]\w+\(\s*[-\d\"'\[({][^)\n]{0,80}\)?")
_NAME_OR_NUMBER = re.compile(r"\b(?:[a-z0-9]+_\w+|[a-z]+[A-Z]\w*|\d{3,}|\d+\.\d\d+)\b")
# Words that any advice on testing may use, cut to five letters as `_stems` does.
_GENERAL = frozenset(
    """about above accep actua after again allow along alrea alway anoth appea argum asser avoid befor behav
    being below betwe blank boole bound canno cases chang chara check colle compa compu condi consi const
    conta conve corre could count cover creat decim defau descr dicti diffe digit disti dupli eithe eleme
    empty ensur equal error every exact examp excep exist expec expli false field files first float follo
    forbi forma funct given gives great handl highe ident imple inclu index input insid inste integ inval
    items keeps known large least leave lengt lette limit lines lists longe lower lowes match maxim minim
    missi multi named names negat never norma nothi numbe occur order ordin other outpu outsi param parts
    posit possi prefe prese produ progr pytho raise range repea repla requi resul retur rever round rules
    secon separ seque sever short shoul simpl singl sizes small solut sorte space speci start state stric
    strin tests their there these thing those three throu times total tuple twice types typic uncha under
    uniqu unles until upper using valid value verif where wheth which while white whole witho words would
    write writt wrong zeroe zeros""".split()  # noqa: SIM905
)


def leak(prompt: str, old: str, shown: Sequence[TaskEntry], everything: Sequence[TaskEntry]) -> str | None:
    """Why a new prompt is refused, or None. `shown` are the tasks that the meta-reasoner has seen."""
    return next(_leaks(prompt, old, shown, everything), None)


def _leaks(
    prompt: str, old: str, shown: Sequence[TaskEntry], everything: Sequence[TaskEntry]
) -> Iterator[str]:
    for call in _CALL_WITH_LITERAL.findall(prompt):
        if call not in old:
            yield f"it holds the call {call}"
    for task in everything:
        for name in _names(task):
            if _mentions(prompt, name) and not _mentions(old, name):
                yield f"it names {name}"
    for task in shown:
        text = task.description
        for token in sorted(_tokens(prompt) & _tokens(text) - _tokens(old)):
            yield f"it takes {token} from {task.id}"
        for phrase in sorted(_phrases(prompt) & _phrases(text) - _phrases(old)):
            yield f'it quotes "{phrase}" from {task.id}'
        stems = _stems(prompt)
        telling = stems.keys() & _stems(text).keys() - _stems(old).keys() - _GENERAL
        if len(telling) >= _TELLING_WORDS:
            yield f"it takes {', '.join(stems[stem] for stem in sorted(telling))} from {task.id}"


def _names(task: TaskEntry) -> list[str]:
    return [name for name in (task.id, task.entry_point) if name and not name.isdecimal()]


def _mentions(text: str, name: str) -> bool:
    # A function may be called `share` or `find`, so a plain word counts only when written as code.
    pattern = rf"`{name}`|\b{name}\(" if name.isalpha() else rf"(?<!\w){re.escape(name)}(?!\w)"
    return bool(re.search(pattern, text, re.I))


def _tokens(text: str) -> set[str]:
    return set(_NAME_OR_NUMBER.findall(text))


def _phrases(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {" ".join(words[at : at + _PHRASE_WORDS]) for at in range(len(words) - _PHRASE_WORDS + 1)}


def _stems(text: str) -> dict[str, str]:
    return {word[:5]: word for word in re.findall(r"\b[a-z]{5,}\b", text.lower())}
