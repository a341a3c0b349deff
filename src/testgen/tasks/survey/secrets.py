"""Recognise secrets in a file's content, so that no prompt carries one."""

import re

_SECRET_WORD = (
    r"(?:secret|passw(?:or)?d|passphrase|pwd|token"
    r"|(?:api|access|private|secret|account)[_ -]?key|credentials?)"
)
_TOKENS = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b|\bAIza[\w-]{30}|\bxox[abprs]-[\w-]{10}"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|[sr]k_(?:live|test)_|sk-)(?=[\w-]{0,60}[A-Z\d])[\w-]{16}"
    r"|\beyJ[\w-]{8,400}\.[\w-]{8}|://[^\s/:@]{0,80}:[^\s/@]{1,200}@|\b(?:Bearer|Authorization: Basic) [\w.+/=-]{16}"
)
_ASSIGNED = re.compile(
    rf"{_SECRET_WORD}(?:_?key)?[\"']?[ \t]{{0,20}}(?:[:=]|=>|>)[ \t]{{0,20}}(?P<quote>[\"']?)[^\s\"'$<{{\[(,]{{4}}",
    re.I,
)
_SECRET_COLUMN = re.compile(
    rf"(?:.*[_ .-])?{_SECRET_WORD}(?:[_ ]?hash)?|ssn|cvv|(?:credit[_ ]?)?card[_ ]?number", re.I
)


def is_secret_column(name: str) -> bool:
    return bool(_SECRET_COLUMN.fullmatch(name.strip()))


def holds_secret(text: str, is_code: bool = False) -> bool:
    """Whether the text has a key or a password. In code, `token = next(words)` is neither."""
    return bool(_TOKENS.search(text)) or any(m["quote"] or not is_code for m in _ASSIGNED.finditer(text))


def without_secrets(code: str) -> str:
    """The code with a comment in place of each line that holds a secret. Nothing, if it has a private key."""
    if "PRIVATE KEY-----" in code:
        return ""
    return "\n".join(
        "# (a line with a secret is left out)" if holds_secret(line, True) else line
        for line in code.split("\n")
    )
