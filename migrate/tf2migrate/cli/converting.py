"""`check`, `convert` and `explain`."""

import sys
from pathlib import Path
from typing import Any, TextIO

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
    summary_option,
)
from tf2migrate.findings import Conversion
from tf2migrate.report import formats, text
from tf2migrate.report.explanation import explanation_text
from tf2migrate.report.saved_files import SavedFiles


@click.command(
    epilog=examples(
        "check .", "check train.py --format json", "check . --format sarif > tf2migrate.sarif"
    )
)
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@entries_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif", "github", "gitlab", "rdjson"]),
    default="text",
    help="github: Actions annotations. gitlab: Code Quality. rdjson: for reviewdog.",
)
@summary_option
def check(
    paths: tuple[Path, ...], entries: tuple[str, ...], form: str, summary: TextIO | None
) -> int:
    """List TF1 idioms and faults, and which programs would convert.

    Runs and changes nothing. The exit status is 1 if there is any finding.
    """
    with_frames = form == "text" and sys.stdout.isatty()
    with_fixes = with_frames or form in ("sarif", "rdjson")
    with shown_progress() as progress:
        conversion = tf2migrate.check(
            *paths, entries=entries, changes=with_fixes, progress=progress
        )
    files = SavedFiles(Path())
    if summary:
        from tf2migrate.review.job_summary import findings_summary

        summary.write(findings_summary(conversion.findings))
    if form == "text":
        show(text.check_text(conversion, files if with_frames else None))
    elif form == "github":
        click.echo(formats.github_annotations(conversion), nl=False)
    else:
        click.echo(formats.json_text(_as_data(conversion, form, files, paths)))
    return 1 if conversion.findings else 0


def _as_data(
    conversion: Conversion, form: str, files: SavedFiles, paths: tuple[Path, ...]
) -> object:
    if form == "json":
        return formats.findings_json(conversion)
    if form == "gitlab":
        return formats.code_quality(conversion, files)
    if form == "rdjson":
        return formats.rdjson(conversion, files)
    from importlib.metadata import version

    from tf2migrate.api.explaining import all_explanations, plugins_configured_for
    from tf2migrate.report.sarif import sarif

    plugins = sorted({plugin for path in paths for plugin in plugins_configured_for(path)})
    return sarif(conversion, files, all_explanations(plugins).values(), version("tf2migrate"))


@click.command(
    epilog=examples(
        "convert old --out new", "convert old --diff", "convert old --in-place --entry train.py"
    )
)
@click.argument("path", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", help="Write the whole tree, converted, here.")
@click.option("--in-place", is_flag=True, help="Rewrite the files themselves: all, or none.")
@click.option("--diff", is_flag=True, help="Print a patch, and write nothing.")
@click.option("--show-plan", is_flag=True, help="Print each program's blocks and steps.")
@entries_option
@fast_option
@bridge_option("none")
def convert(
    path: Path, out: Path | None, in_place: bool, diff: bool, show_plan: bool, **options: Any
) -> int:
    """Rewrite TF1 programs as native TF2, without running them.

    The exit status is 1 if a program was refused, or has lost something that it did.
    """
    if (out is not None) + in_place + diff not in (1, not show_plan):
        raise click.UsageError("Give exactly one of --out, --in-place and --diff.")
    with shown_progress() as progress:
        conversion = tf2migrate.convert(
            path, out=out, in_place=in_place, progress=progress, **options
        )
    if diff:
        click.echo(tf2migrate.unified_diff(conversion.changes), nl=False)
    plans = {program.plan: None for program in conversion.programs if show_plan and program.plan}
    show([*plans, *summary(conversion), *text.blockers_text(conversion)], err=diff)
    return 1 if any(program.needs_person for program in conversion.programs) else 0


@click.command(epilog=examples("explain", "explain requirements-pin"))
@click.argument("rule", required=False)
def explain(rule: str | None) -> None:
    """Say what a rule finds and why, with examples. Without RULE, list the rules."""
    if rule is not None:
        click.echo(explanation_text(tf2migrate.explain(rule)))
        return
    from tf2migrate.api.explaining import all_explanations, plugins_configured_for

    rules = all_explanations(plugins_configured_for(Path()))
    width = max(map(len, rules))
    show(f"{name:{width}}  {each.kind:7}  {each.message}" for name, each in rules.items())
