"""Small pieces of text that every format writes alike."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percentage(share: float) -> str:
    """Rounded down, so that 100% is never shown for less."""
    return f"{int(share * 10) / 10:g}%"


def printable(text: str, filler: str = " ") -> str:
    """Replace whatever could break a line or steer a terminal."""
    return "".join(character if character.isprintable() else filler for character in text)


def sentence(text: str) -> str:
    """Make a reason stand alone. A first word such as `np.pad` keeps its case."""
    if text.partition(" ")[0].isalpha():
        text = text[0].upper() + text[1:]
    return text if not text or text.endswith((".", "?", "!")) else f"{text}."
