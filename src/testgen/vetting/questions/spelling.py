"""Refuse an answer that misspells an exception. Its test would fail every solution."""

import builtins
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from testgen.frameworks.python.drafts.claims import builtin_exception
from testgen.support.errors import InputError

_RAISED = re.compile(r"\W*(?i:raises?)\s+`?((?:\w+\.)*)(\w+)\W*")
_CLASS = re.compile(r"\b[A-Z][a-z]\w*")
_ALIKE = 0.82
"""`KeyEror` is this like `KeyError`, and `SSLError` is not this like `OSError`."""


def check_exceptions(answers: Mapping[str, str], sources: Iterable[str]) -> None:
    """`sources` are the description and the code, which may name exceptions of their own."""
    raised = {key: found for key, text in answers.items() if (found := _RAISED.fullmatch(text))}
    unknown = {key: found for key, found in raised.items() if not builtin_exception(found[2])}
    if not unknown:
        return
    named = {name for source in sources for name in _CLASS.findall(source)}
    known = {name.lower(): name for name in (*sorted(named), *filter(builtin_exception, dir(builtins)))}
    for key, (module, name) in ((key, found.groups()) for key, found in unknown.items()):
        # In lower case, "raises errors" is the user's own words.
        close = get_close_matches(name.lower(), known, 1, _ALIKE) if not module and name not in named else []
        if close and (name[0].isupper() or builtin_exception(known[close[0]])):
            raise InputError(
                f"The answer for {key}: there is no exception {name}. Answer `raises {known[close[0]]}` or, "
                f"if you do mean another, give its module too, as in `raises solution.{name[0].upper()}{name[1:]}`."
            )
