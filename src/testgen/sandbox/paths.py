"""Paths as the kernel walks them."""

from pathlib import Path

_MAX_LINKS = 40


def link_chain(path: Path) -> list[Path]:
    """Every symbolic link that is followed on the way to `path`, each by its real location."""
    links: list[Path] = []
    here, rest = Path("/"), list(path.absolute().parts[1:])
    while rest and len(links) < _MAX_LINKS:
        part = rest.pop(0)
        step = here.parent if part == ".." else here / part
        if step.is_symlink():
            links.append(step)
            rest[:0] = step.readlink().parts
        else:
            here = step
    return links
