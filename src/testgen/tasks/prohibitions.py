"""Find what a description forbids."""

import builtins
import re
import sys
from dataclasses import dataclass, replace

from testgen.support.markdown import without_fences
from testgen.tasks.markup import plain_spaces, sentences

_ACTS = (
    r"us(?:e|ing)|import(?:ing)?|call(?:ing)?|rely(?:ing)? on|depend(?:ing)? on|install(?:ing)?|invok(?:e|ing)"
    r"|hard[- ]?cod(?:e|ing)|modify(?:ing)?|mutat(?:e|ing)|chang(?:e|ing)|edit(?:ing)?|alter(?:ing)?|touch(?:ing)?"
    r"|delet(?:e|ing)|overwrit(?:e|ing)|shell(?:ing)? out|access(?:ing)?|convert(?:ing)?"
    r"|add(?:ing)? (?:any |new )+dep\w+"
)
_FORBIDS = re.compile(
    r"(?:\b(?:(?:do|must|may|should|shall|can)(?:\W{1,3}not|n['’]t)|cannot|can['’]t|never|avoid|without|refrain from"
    rf"|not (?:allowed|permitted) to)\W{{1,3}}(?:\w+ly )?(?:{_ACTS})\b"
    r"|\bno (?:use of|imports?|recursion|loops|regex\w*|regular expressions|network|hard-?cod\w+|(?:\w+[- ]){0,2}"
    r"(?:librar(?:y|ies)|packages|dependencies|modules))\b|(?:^\W*no|\bavoid|\bwithout) (?=`)"
    r"|\bwithout (?=recursion|loops|regex)"
    r"|^\W*(?:forbidden|prohibited|banned|not allowed)\b[\w *]{0,20}:)",
    re.I,
)
_IS_FORBIDDEN = re.compile(
    r"\b(?:(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|disallowed|off[- ]limits|not (?:allowed|permitted))"
    r"|(?:must|may|should|can) ?not be (?:used|imported|called|modified|changed|edited))\b",
    re.I,
)
_ONLY_STANDARD = re.compile(
    r"\bonly (?:use )?(?:the |python['’]?s? )*(?:standard library|stdlib)|\b(?:standard library|stdlib) only"
    r"|\b(?:no|not|n['’]t|without|avoid)\b[^.]{0,25}\b(?:third[- ]party|external) (?:librar|package|depend|module)",
    re.I,
)
_PERMITS = re.compile(
    r";|[,(] ?(?:use|but|you (?:may|can)|prefer|which|so|since|because)\b|\b(?:except|other than"
    r"|apart from|besides|instead"
    r"|to|in|on|for|when|inside|within|with)\b| [-–—] ",
    re.I,
)
_NAME = re.compile(r"`(?:import )?\.?([^\W\d][\w.]*)(?:\([^`]*\))?`|([^\W\d][\w.]*)(\(\))?")
_USES = re.compile(
    r"\bus(?:e|ing|ed)\b|import|call|rely|depend|invok|install|^\W*no\b|avoid $|without $|forbidden"
    r"|prohibited|banned|allowed|permitted|limits",
    re.I,
)
_PACKAGES = {
    *("numpy", "pandas", "scipy", "sympy", "requests", "sklearn"),
    *("torch", "networkx", "dateutil", "yaml", "polars", "lxml"),
}
_NOT_ENGLISH = {
    *("itertools", "functools", "heapq", "subprocess", "datetime", "ast"),
    *("re", "os", "hashlib", "difflib", "urllib", "ctypes"),
}


@dataclass(frozen=True)
class Prohibition:
    """A sentence that forbids something, with what it forbids where that can be told."""

    quote: str
    modules: tuple[str, ...] = ()
    """Modules that may not be imported."""
    names: tuple[str, ...] = ()
    """Functions and methods that may not be used, such as `sorted` or `statistics.median`."""
    third_party: bool = False
    """Everything outside the standard library is forbidden."""


def find_prohibitions(text: str) -> tuple[Prohibition, ...]:
    """Each sentence that rules out a tool, a shortcut or a change."""
    text = plain_spaces(text)
    found, lead_in = [], None
    for sentence in sentences(without_fences(text)):
        quote = re.sub(r"^(?:[-*+•]|\d+[.)]) +", "", sentence)
        is_item = quote != sentence
        quote = quote.rpartition('"""')[2].strip() if not quote.endswith('"""') else quote.strip('" \n')
        prohibition = _read(quote) or (_read(f"{lead_in} {quote}") if is_item and lead_in else None)
        if not is_item:
            lead_in = quote if quote.rstrip("*").endswith(":") and _read(quote) else None
        if prohibition and quote != lead_in and quote in text:
            found.append(replace(prohibition, quote=quote))
    return tuple(dict.fromkeys(found))


def _read(sentence: str) -> Prohibition | None:
    flat = " ".join(sentence.split())[:1_000]
    third_party = bool(_ONLY_STANDARD.search(flat))
    if verb := _FORBIDS.search(flat):
        clause = _PERMITS.split(flat[verb.end() :])[0]
    elif verb := _IS_FORBIDDEN.search(flat):
        clause = re.split(r";|\bbut\b", flat[: verb.start()])[-1]
        # "Negative numbers are not allowed" is a rule about input.
        if not re.search(
            r"`|\b(?:using|use|librar|modul|import|recursion|loops|function|file)", clause, re.I
        ):
            return None
    else:
        return Prohibition(sentence, third_party=True) if third_party else None
    modules, names = _forbidden(clause, "import" in verb[0].lower()) if _USES.search(verb[0]) else ((), ())
    return Prohibition(sentence, modules, names, third_party)


def _forbidden(clause: str, imported: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    modules, names = [], []
    for match in _NAME.finditer(clause):
        name = (match[1] or match[2]).rstrip(".")
        is_call = bool(match[3]) or "(" in match[0]
        kind = re.match(
            r"['\"]? (?:(module|library|package)|function|built-?in|method)", clause[match.end() :]
        )
        is_known = name in sys.stdlib_module_names or name.lower() in _PACKAGES
        if match[1] and not is_call and (is_known or (imported and "." not in name) or (kind and kind[1])):
            modules.append(name)
        elif (
            not is_call
            and is_known
            and (name.lower() in _PACKAGES | _NOT_ENGLISH or imported or (kind and kind[1]))
        ):
            modules.append(name.lower())
        elif (
            is_call
            or name in ("eval", "exec")
            or (kind and not kind[1] and name not in ("any", "all") and hasattr(builtins, name))
            or (match[1] and not re.search(r"\.(?:py|csv|json|txt|md)$", name))
        ):
            names.append(name)
    return tuple(dict.fromkeys(modules)), tuple(dict.fromkeys(names))
