"""GitHub's and GitLab's forms of a review, and posting it without repeats."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from tf2migrate.report.text import counted
from tf2migrate.review.comments import Comment, Review, body, fingerprints_in, summaries
from tf2migrate.review.errors import ForgeError
from tf2migrate.source.errors import UsageError

if TYPE_CHECKING:
    from tf2migrate.review.client import Client

# Together under GitHub's limit of 80 new items a minute. What is left goes out in the next run.
_MAX_INLINE = 50
_MAX_SUMMARIES = 10
_POSITION = re.compile(r"(?<![a-z])(line|position|path|diff|hunk)(?![a-z])", re.IGNORECASE)


def github_review(head: str, comments: Sequence[Comment]) -> dict[str, Any]:
    """The body of a request to create a pull request review."""
    rows = []
    for comment in comments:
        row = {"path": comment.path, "line": comment.line, "side": "RIGHT"}
        if comment.start_line < comment.line:
            row |= {"start_line": comment.start_line, "start_side": "RIGHT"}
        rows.append(row | {"body": body(comment, "suggestion")})
    found = counted(len(rows), "comment") if rows else "no comments"
    text = f"**tf2migrate** has {found} on TensorFlow code that this branch changed."
    return {"commit_id": head, "body": text, "event": "COMMENT", "comments": rows}


def gitlab_discussion(comment: Comment, base: str, start: str, head: str) -> dict[str, Any]:
    """The body of a request to create a merge request thread."""
    position = {
        "position_type": "text",
        "base_sha": base,
        "start_sha": start,
        "head_sha": head,
        "old_path": comment.old_path,
        "new_path": comment.path,
        "new_line": comment.line,
    }
    if comment.old_line is not None:
        position["old_line"] = comment.old_line
    label = f"suggestion:-{comment.line - comment.start_line}+0"
    return {"body": body(comment, label), "position": position}


class GitHub:
    def __init__(self, number: int | None) -> None:
        self._number = number or _github_number()
        api = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        self._client = _client(
            api, f"/repos/{quote(_setting('GITHUB_REPOSITORY'))}", "GITHUB_TOKEN"
        )

    def head(self) -> str:
        return str(self._client.get(f"/pulls/{self._number}")["head"]["sha"])

    def bodies(self) -> Iterator[str]:
        for kind in ("pulls", "issues"):
            yield from (
                row["body"] for row in self._client.pages(f"/{kind}/{self._number}/comments")
            )

    def place(self, head: str, comments: Sequence[Comment]) -> Sequence[Comment]:
        """Post comments on their lines, and return those that were rejected."""
        try:
            self._client.post(f"/pulls/{self._number}/reviews", github_review(head, comments))
        except ForgeError as error:
            if not _is_about_a_position(error):
                raise
            return comments  # One bad position fails them all, and the answer does not say which.
        return ()

    def summarise(self, text: str) -> None:
        self._client.post(f"/issues/{self._number}/comments", {"body": text})


class GitLab:
    def __init__(self, number: int | None) -> None:
        request = quote(str(number or _setting("CI_MERGE_REQUEST_IID")), safe="")
        project = os.environ.get("CI_MERGE_REQUEST_PROJECT_ID") or _setting("CI_PROJECT_ID")
        api = os.environ.get("CI_API_V4_URL") or "https://gitlab.com/api/v4"
        path = f"/projects/{quote(project, safe='')}/merge_requests/{request}"
        self._client = _client(api, path, "GITLAB_TOKEN")
        self._refs: dict[str, str] = {}

    def head(self) -> str:
        self._refs = self._client.get("")["diff_refs"]
        if not self._refs:
            raise ForgeError("The merge request has no diff yet. Run the command again shortly.")
        return str(self._refs["head_sha"])

    def bodies(self) -> Iterator[str]:
        for discussion in self._client.pages("/discussions"):
            yield from (note["body"] for note in discussion["notes"])

    def place(self, head: str, comments: Sequence[Comment]) -> Sequence[Comment]:
        """Post comments on their lines, and return those that were rejected."""
        rejected = []
        for comment in comments:
            thread = gitlab_discussion(
                comment, self._refs["base_sha"], self._refs["start_sha"], head
            )
            try:
                self._client.post("/discussions", thread)
            except ForgeError as error:
                if not _is_about_a_position(error):
                    raise
                rejected.append(comment)
        return rejected

    def summarise(self, text: str) -> None:
        self._client.post("/notes", {"body": text})


def post_review(review: Review, forge: GitHub | GitLab) -> int:
    """Post the comments that the forge does not have yet, and return their number."""
    try:
        head, known = forge.head(), fingerprints_in(forge.bodies())
    except (LookupError, TypeError):
        raise ForgeError("The answer is not that of a forge. Check the API's address.") from None
    if head != review.head:
        raise UsageError(
            f"The request is at commit {head[:12]}, but {review.head[:12]} is checked out, so the "
            "comments would land on the wrong lines. Check out the head of the branch."
        )
    new = [comment for comment in review.comments if comment.fingerprint not in known]
    inline = new[:_MAX_INLINE]
    rejected = forge.place(head, inline) if inline else ()
    posted = len(inline) - len(rejected)
    for text, count in list(summaries([*rejected, *new[_MAX_INLINE:]]))[:_MAX_SUMMARIES]:
        forge.summarise(text)
        posted += count
    return posted


def _is_about_a_position(error: ForgeError) -> bool:
    """The same statuses also mean spam, or a review that is pending, and those pass."""
    return error.status in (400, 422) and bool(_POSITION.search(error.said))


def _setting(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise UsageError(f"Posting needs the environment variable {name}.")
    return value


def _client(api: str, path: str, token_variable: str) -> "Client":
    from tf2migrate.review.client import Client  # Slow to import, and only posting needs it.

    token = _setting(token_variable)
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(f"{token_variable} holds characters that no token has.")
    if not api.startswith(("https://", "http://")):
        raise UsageError("The API's address must start with https:// or http://.")
    if urlsplit(api).username:
        raise UsageError(f"Put the credentials in {token_variable}, not in the API's address.")
    return Client(api.rstrip("/") + path, token, token_variable)


def _github_number() -> int:
    with suppress(OSError, ValueError, LookupError, TypeError):
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return int(event["pull_request"]["number"])
    raise UsageError("This is not a run for a pull request. Give its number with --request.")
