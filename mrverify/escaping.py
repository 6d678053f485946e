"""Users' text stays text, in a terminal, a report or a commit message."""


def printable(text: str, keep: str = "") -> str:
    """Spell out whatever would steer a terminal, reorder the text around it, or not be seen at all."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text)
