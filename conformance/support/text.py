"""Small pieces of text that every message and format writes alike."""

from collections.abc import Iterable
from itertools import islice


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percentage(share: float) -> str:
    """Format a percentage, rounded down so that 99.99% is never shown as 100%."""
    return f"{int(share * 10) / 10:g}%"


def printable(text: str, filler: str = " ") -> str:
    """Replace line breaks, terminal control codes and other unprintable characters."""
    return "".join(character if character.isprintable() else filler for character in text)


def sentence(text: str) -> str:
    """Add a capital letter and a full stop. A first word such as `np.pad` keeps its case."""
    if text.partition(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."


def first_few(names: Iterable[str], count: int, most: int = 3) -> str:
    """Name the first few of `count` things."""
    shown = ", ".join(islice(names, most))
    return f"{shown} and {count - most:,} more" if count > most else shown


def listed(words: list[str]) -> str:
    """Join words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def dimensions(shape: Iterable[int]) -> str:
    """Write a shape as people do, with a multiplication sign between the sizes."""
    return "×".join(map(str, shape)) or "a scalar"
