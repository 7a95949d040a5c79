"""`suggest`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from tf2migrate.api.job import Job, PathLike, under_folder
from tf2migrate.progress import Listener, tell
from tf2migrate.review.branch import Branch
from tf2migrate.review.comments import Review, review_branch
from tf2migrate.review.forges import GitHub, GitLab, post_review
from tf2migrate.source.errors import UsageError
from tf2migrate.source.requirements.names import is_requirements_file


def suggest(
    path: PathLike,
    base: str,
    *,
    entries: Sequence[str] = (),
    post: Literal["github", "gitlab"] | None = None,
    request: int | None = None,
    progress: Listener | None = None,
) -> Review:
    """Review what the checked-out branch changed under `path` since it forked from `base`.

    With `post`, the comments go to pull or merge request number `request`. The token, the API's
    address, the repository and the default number come from the environment.
    """
    if post not in (None, "github", "gitlab"):
        raise UsageError(f"A review can be posted to github or gitlab, not to {post}.")
    forge: GitHub | GitLab | None = None
    if post is not None:  # First, so that a missing setting is reported before the work.
        forge = GitHub(request) if post == "github" else GitLab(request)
    job = Job.open(path, entries, progress=progress)
    branch = Branch(job.project.root, base)
    folder = Path(os.path.relpath(job.project.root.resolve(), branch.top.resolve()))
    prefix = f"{folder.as_posix()}/" if folder.parts else ""
    changed = {name.removeprefix(prefix) for name in branch.changed() if name.startswith(prefix)}
    # What is said of requirements depends on every program.
    touching = None if any(map(is_requirements_file, changed)) else changed
    conversion = under_folder(job.assess(edits=True, touching=touching), folder.as_posix())
    target = folder / job.project.paths[0] if job.is_single_file else folder
    tell(progress, f"Comparing with {base}")
    review = review_branch(conversion, branch, target.as_posix(), prefix)
    if forge is None:
        return review
    commented = {comment.path for comment in review.comments}
    edited = {edit.path for change in review.conversion.changes for edit in change.edits}
    if uncommitted := branch.uncommitted() & (commented | edited):
        raise UsageError(
            f"{min(uncommitted)} has changes that are not committed, so the comments would land "
            "on the wrong lines. Commit and push them first."
        )
    tell(progress, f"Posting to {post}")
    return replace(review, posted=post_review(review, forge))
