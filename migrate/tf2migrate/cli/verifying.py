"""`migrate`, `verify` and `build-tf1-environment`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

import tf2migrate
from tf2migrate.cli.progress_display import shown_progress
from tf2migrate.cli.shared import (
    PATH,
    bridge_option,
    entries_option,
    examples,
    fast_option,
    show,
    summary,
)
from tf2migrate.report import text

_Command = TypeVar("_Command", bound=Callable[..., int])


def _running_options(command: _Command) -> _Command:
    options = [
        click.option("--tf1-python", metavar="P", help="Run the original on this real TF 1.15."),
        click.option("--python", metavar="P", help="Run the converted program on this Python."),
        click.option("--steps", type=int, metavar="N", help="Steps of each long loop. [10]"),
        click.option("--timeout", type=float, metavar="SECONDS", help="For each run. [300]"),
        click.option("--cwd", metavar="DIR", help="Where in the tree to run. [the entry's folder]"),
        click.argument("args", metavar="[-- ARGS]", nargs=-1),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """What the user left out keeps the library's default, or the configuration's."""
    return {name: value for name, value in options.items() if value not in (None, ())}


@click.command(
    epilog=examples("migrate old --out new", "migrate old --out new --entry train.py -- --epochs 1")
)
@click.argument("path", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="Where the result goes.")
@entries_option
@fast_option
@bridge_option("refused")
@_running_options
def migrate(path: Path, out: Path, **options: Any) -> int:
    """Convert or bridge each program, verify it, and write an HTML report.

    This runs your code, with ARGS. The exit status is 1 if a program was refused or lost
    something, or was not shown to be equivalent.
    """
    from tf2migrate.report.verdict_text import verdict_text

    with shown_progress() as progress:
        migration = tf2migrate.migrate(path, out, progress=progress, **_given(options))
    show(summary(migration.conversion))
    show([f"Report: {text.printable(str(out / migration.report.name))}"])
    for verification in migration.verifications:
        show(["", verdict_text(verification).rstrip("\n")])
    show(text.blockers_text(migration.conversion))
    return 0 if migration.succeeded else 1


@click.command(
    epilog=examples(
        "verify old new --entry train.py",
        "verify old new --entry train.py --steps 3 --report report.html -- --epochs 1",
    )
)
@click.argument("original", type=PATH)
@click.argument("converted", type=PATH)
@click.option("--entry", required=True, metavar="FILE", help="The main file, in both trees.")
@_running_options
@click.option("--rtol", type=float, metavar="X", help="Relative tolerance, instead of the default.")
@click.option("--atol", type=float, metavar="X", help="Absolute tolerance, instead of the default.")
@click.option(
    "--repaired", is_flag=True, help="The original cannot work: check by finite differences."
)
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.option("--report", type=PATH, metavar="FILE.html", help="Write an HTML report.")
@click.option("--emit-tests", type=PATH, metavar="DIR", help="Write pytest files that need no TF1.")
def verify(original: Path, converted: Path, entry: str, form: str, **options: Any) -> int:
    """Run a TF1 program and its port, and compare their training, results and files.

    The port can be anyone's. This runs both, isolated, with ARGS. The exit status is 1
    unless the verdict is `equivalent`.
    """
    from tf2migrate.api.verifying import can_emit_tests
    from tf2migrate.report.verdict_text import verdict_json, verdict_text

    with shown_progress() as progress:
        result = tf2migrate.verify(original, converted, entry, progress=progress, **_given(options))
    show([verdict_json(result) if form == "json" else verdict_text(result).rstrip("\n")])
    if options["emit_tests"] and not can_emit_tests(result):
        show(["No tests were written, as the original left no recording."], err=True)
    return 0 if result.verdict is tf2migrate.Verdict.EQUIVALENT else 1


@click.command(
    epilog=examples(
        "build-tf1-environment -r old/requirements.txt",
        'migrate old --out new --tf1-python "$(tf2migrate build-tf1-environment)"',
    )
)
@click.option("--python", metavar="P", help="A Python 3.7. [python3.7, or conda-forge's]")
@click.option(
    "-r",
    "--requirements",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Install these too. Repeatable.",
)
def build_tf1_environment(python: str | None, requirements: tuple[Path, ...]) -> None:
    """Install real TF 1.15 in a cached environment, and print its Python for --tf1-python."""
    with shown_progress() as progress:
        interpreter = tf2migrate.build_tf1_environment(
            python=python, requirements=requirements, progress=progress
        )
    click.echo(interpreter)
