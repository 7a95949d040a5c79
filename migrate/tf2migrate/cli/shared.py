"""Options and output that several commands have in common."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar, get_args

import click

from tf2migrate.findings import BridgeChoice, Conversion
from tf2migrate.report.text import conversion_text, printable

_Command = TypeVar("_Command", bound=Callable[..., int])

# Whether a path can be used is for the library to say, in the same words for every caller.
PATH = click.Path(path_type=Path, readable=False)

entries_option = click.option(
    "--entry",
    "entries",
    multiple=True,
    metavar="FILE",
    help="A program's main file, relative to PATH. Repeatable. By default, entries are found.",
)
fast_option = click.option(
    "--fast", is_flag=True, help="Write training steps for speed rather than for reading."
)


def bridge_option(default: str) -> Callable[[_Command], _Command]:
    return click.option(
        "--bridge",
        type=click.Choice(get_args(BridgeChoice)),
        default=default,
        help=f"Which programs keep their graph, and only run on today's libraries. [{default}]",
    )


def summary(conversion: Conversion) -> Iterator[str]:
    yield from conversion_text(conversion)
    if conversion.originals:
        yield f"The files that were replaced are kept in {printable(str(conversion.originals))}."


summary_option = click.option(
    "--summary",
    type=click.File("a", encoding="utf-8"),
    metavar="FILE",
    help="Also append the result as Markdown, as for $GITHUB_STEP_SUMMARY.",
)


def examples(*command_lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  tf2migrate {line}" for line in command_lines)


def show(lines: Iterable[str], *, err: bool = False) -> None:
    """Print styled lines: in colour on a terminal, unless NO_COLOR is set."""
    colour = False if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else None
    if text := "\n".join(lines):
        click.echo(text, err=err, color=colour)
