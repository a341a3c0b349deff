"""What TestGen's plots share: their colours, and text that stays text."""

from html import escape

# An image cannot know the theme of the page that shows it, so each colour reads on white and on black.
INK, BLUE, ORANGE = "#737c87", "#2f81f7", "#d1700f"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escaped(words)}</text>'


def escaped(words: str) -> str:
    """XML has no way to spell most control characters, so they are left out."""
    return escape("".join(filter(str.isprintable, words)))
