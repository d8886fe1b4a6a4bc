"""Keeps senders' text from acting as anything but text."""

import re


def printable(text: str) -> str:
    r"""Spell out line breaks, escape codes and other characters that a terminal would obey.

    >>> print(printable("a\nb\x1b[31m"))
    a\nb\x1b[31m
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def markdown(text: str) -> str:
    r"""Text that shows as itself in Markdown, also inside a table.

    >>> print(markdown("a|*b*"))
    a\|\*b\*
    """
    return re.sub(r"([\\`*_\[\]<>|~&#@$])", r"\\\1", printable(text))
