"""`diagnose`."""

import json
from pathlib import Path
from typing import Any

import click

import tf2migrate
from tf2migrate.cli.progress_display import shown_progress
from tf2migrate.cli.shared import PATH, examples, show
from tf2migrate.report import text


@click.command(epilog=examples("diagnose train.py", "diagnose train.py --steps 10 -- --epochs 1"))
@click.argument("entry", type=PATH)
@click.option("--root", type=PATH, metavar="DIR", help="The project. [the entry's folder]")
@click.option("--steps", type=int, metavar="N", help="Training steps to watch. [3]")
@click.option("--python", metavar="P", help="Run the program on this Python.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For the run. [300]")
@click.option("--cwd", metavar="DIR", help="Where in the tree to run. [the entry's folder]")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@click.argument("args", metavar="[-- ARGS]", nargs=-1)
def diagnose(entry: Path, form: str, **options: Any) -> int:
    """Run a few steps of a TF2 script, and find gradients that are None, zero or not finite.

    This runs your code, isolated, with ARGS. The exit status is 1 unless every variable
    got a usable gradient.
    """
    given = {name: value for name, value in options.items() if value not in (None, ())}
    with shown_progress() as progress:
        result = tf2migrate.diagnose(entry, progress=progress, **given)
    show([_as_json(result)] if form == "json" else _as_text(result))
    return 0 if result.is_healthy else 1


def _as_text(result: "tf2migrate.Diagnosis") -> list[str]:
    lines = [text.finding_line(finding) for finding in result.findings]
    if result.error:
        lines.append(f"The program stopped early. {text.printable(result.error)}")
    if not result.variables:
        return [*lines, "No GradientTape was asked about a variable. Convert TF1 code first."]
    counts = f"Variables: {result.variables}. Steps: {result.steps}."
    return [*lines, f"{counts} Bad gradients: {len(result.findings)}."]


def _as_json(result: "tf2migrate.Diagnosis") -> str:
    findings = [
        {"path": f.span.path, "line": f.span.line, "rule": f.rule, "message": f.message}
        for f in result.findings
    ]
    counts = {"steps": result.steps, "variables": result.variables}
    return json.dumps(
        {"version": 1, **counts, "error": result.error, "findings": findings}, indent=2
    )
