"""`suggest`."""

from pathlib import Path
from typing import Literal, TextIO

import click

import tf2migrate
from tf2migrate.cli.progress_display import shown_progress
from tf2migrate.cli.shared import PATH, entries_option, examples, summary_option
from tf2migrate.report import formats
from tf2migrate.report.saved_files import SavedFiles
from tf2migrate.report.text import counted


@click.command(
    epilog=examples("suggest . --base main", "suggest . --base origin/main --format gitlab --post")
)
@click.argument("path", type=PATH)
@click.option("--base", required=True, metavar="REV", help="The branch that this one will join.")
@entries_option
@click.option(
    "--format", "form", type=click.Choice(["github", "gitlab", "rdjson"]), default="github"
)
@click.option("--post", is_flag=True, help="Send the review, with GITHUB_TOKEN or GITLAB_TOKEN.")
@click.option(
    "--request",
    type=click.IntRange(min=1),
    metavar="N",
    help="The pull or merge request to post to. [that of the CI run]",
)
@summary_option
def suggest(
    path: Path,
    base: str,
    entries: tuple[str, ...],
    form: Literal["github", "gitlab", "rdjson"],
    post: bool,
    request: int | None,
    summary: TextIO | None,
) -> None:
    """Review what a git branch changed, with fixes as suggestions.

    Prints the review as JSON, or posts it. Comments do not change the exit status.
    """
    from tf2migrate.review.forges import github_review, gitlab_discussion
    from tf2migrate.review.job_summary import review_summary

    if post and form == "rdjson":
        raise click.UsageError("--post needs --format github or gitlab. Pipe rdjson to reviewdog.")
    forge = form if post and form != "rdjson" else None
    with shown_progress() as progress:
        review = tf2migrate.suggest(
            path, base, entries=entries, post=forge, request=request, progress=progress
        )
    if summary:
        summary.write(review_summary(review.comments))
    if post:
        click.echo(f"Posted {review.posted} new of {counted(len(review.comments), 'comment')}.")
        return
    data: object
    if form == "github":
        data = github_review(review.head, review.comments)
    elif form == "gitlab":
        data = [
            gitlab_discussion(c, review.base, review.base, review.head) for c in review.comments
        ]
    else:
        data = formats.rdjson(review.conversion, SavedFiles(review.root))
    click.echo(formats.json_text(data))
