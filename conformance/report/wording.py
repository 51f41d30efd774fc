"""Small pieces of text that every format writes alike."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percentage(share: float) -> str:
    """Rounded down, so that 100% is never shown for less."""
    return f"{int(share * 10) / 10:g}%"


def printable(text: str, filler: str = " ") -> str:
    """Replace whatever could break a line or steer a terminal."""
    return "".join(character if character.isprintable() else filler for character in text)
