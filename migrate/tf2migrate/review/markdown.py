"""Putting users' text into Markdown so that it stays text."""

import re

from tf2migrate.report.text import printable

_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|$]")
# What a forge would turn into a mention, a reference, an emoji or a link.
_TRIGGER = re.compile(r"([@#!%:]|(?<=www)\.)(?=\S)")
_INVISIBLE_BREAK = "\u2060"


def _backticks_beyond(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    text = printable(text)
    ticks = _backticks_beyond(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def fenced(text: str, language: str) -> str:
    """`text` is whole lines, each with its newline."""
    ticks = _backticks_beyond(text, 3)
    return f"{ticks}{language}\n{text}{ticks}"


def prose(text: str) -> str:
    """One line, in which only `code spans` are markup. It must not start a line."""
    parts = _CODE_SPAN.split(printable(" ".join(text.split())))
    for index, part in enumerate(parts):
        if index % 2:
            parts[index] = f"`{part}`"
        else:
            parts[index] = _MARKUP.sub(r"\\\g<0>", _TRIGGER.sub(rf"\1{_INVISIBLE_BREAK}", part))
    return "".join(parts)
