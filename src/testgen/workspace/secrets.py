"""The names of files that hold keys and passwords. Neither tests nor models get to see them."""

import re

_SECRET_NAME = re.compile(
    r"\.env([.-].*)?|.*\.env|\.envrc|\.(ssh|aws|gnupg|kube|docker|azure|secrets?)|[._]netrc|\.pypirc|\.npmrc|\.pgpass"
    r"|\.git-credentials|\.htpasswd|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|(.*\.)?kubeconfig|kubeconfig\.ya?ml"
    r"|credentials\.json|.*\.(p12|pfx|keystore|jks|kdbx|ppk|tfvars|tfvars\.json|tfstate|tfstate\.backup)",
    re.IGNORECASE,
)
_TEMPLATES = (".example", ".sample", ".template", ".dist")
KEY_SUFFIXES = (".pem", ".key")
"""Such a file may as well be a certificate. Its content tells."""
_SUGGESTIVE = re.compile(
    r"(^|/)(secrets?/|(\.env[^/]*|shadow|id_(rsa|dsa|ecdsa|ed25519)[^/]*)$)|\.(pem|key|gpg)$"
    r"|(^|[/._-])(secrets?|credentials?|passwords?|passwd|token|api[_-]?keys?|service[_-]?account)"
    r"(?![a-z])(?![^/]*\.py$)[^/]*$",
    re.IGNORECASE,
)


def is_secret_name(name: str) -> bool:
    """Whether a file or folder of this name exists to hold secrets. It is left out of the copy that tests run in."""
    return bool(_SECRET_NAME.fullmatch(name)) and not name.endswith(_TEMPLATES)


def is_secret_path(path: str) -> bool:
    """The rule for prompts. It also takes names that only suggest a secret, since a model can do without any file."""
    return any(map(is_secret_name, path.split("/"))) or bool(_SUGGESTIVE.search(path))
