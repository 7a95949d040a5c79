"""Turning findings and changes into review comments that lie inside a branch's diff."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tf2migrate.findings import Change, Conversion, Finding
from tf2migrate.report.patch import single_replacement, unified_diff
from tf2migrate.report.saved_files import SavedFiles, short_digest
from tf2migrate.report.text import counted
from tf2migrate.review import markdown
from tf2migrate.review.branch import Branch

MAX_BODY = 65_536  # GitHub's limit; GitLab's is higher.
_MAX_CODE = 40_000  # What a patch or suggestion may take of that.
_MAX_MESSAGE = 600
_MAX_SUGGESTED_LINES = 101  # A GitLab suggestion reaches at most 100 lines above its own.
_FINDINGS_LISTED = 8
_MARKER = re.compile(r"^<!-- tf2migrate:v1:([0-9a-f]{32}) -->\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Comment:
    """Markdown on the lines `start_line` to `line`; `suggestion` would replace those lines.

    `old_path` and `old_line` say where `line` was before the branch; an added line has None.
    """

    path: str
    start_line: int
    line: int
    old_path: str
    old_line: int | None
    text: str
    suggestion: str | None
    fingerprint: str


@dataclass(frozen=True)
class Review:
    """Paths are relative to `root`, the repository's top. `posted` counts the new comments sent.

    `conversion` has the findings on lines that the branch added, and the changes that settle them.
    """

    root: Path
    base: str
    head: str
    comments: tuple[Comment, ...]
    conversion: Conversion
    posted: int = 0


def review_branch(conversion: Conversion, branch: Branch, path: str, entry_prefix: str) -> Review:
    """`path` is what was converted, and `entry_prefix` the folder that entries are relative to."""
    anchors = {
        finding: line
        for finding in conversion.findings
        if (
            line := branch.diff(finding.span.path).first_added(
                finding.span.line, finding.span.end_line
            )
        )
    }
    fingerprints = SavedFiles(branch.top).fingerprints(conversion.findings)
    changes = [change for change in conversion.changes if anchors.keys() & change.findings]

    def comment(findings: Sequence[Finding], text: str) -> Comment:
        file, line = findings[0].span.path, anchors[findings[0]]
        identity = short_digest(" ".join(fingerprints[finding] for finding in findings))
        return Comment(file, line, line, branch.diff(file).old_path, None, text, None, identity)

    comments = []
    for change in changes:
        findings = sorted(anchors.keys() & change.findings)
        explained = comment(findings, _listed(findings))
        if one_click := _as_suggestion(explained, change, conversion, branch):
            comments.append(one_click)
        else:
            entries = [entry.removeprefix(entry_prefix) for entry in _entries(change, conversion)]
            comments.append(replace(explained, text=explained.text + _patch(change, path, entries)))
    settled = {finding for change in changes for finding in change.findings}
    comments += [comment([f], _listed([f])) for f in anchors if f not in settled]
    comments.sort(key=lambda comment: (comment.path, comment.line, comment.fingerprint))
    fixes = tuple(change for change in changes if _entries(change, conversion))
    own = Conversion(conversion.programs, fixes, tuple(anchors))
    return Review(branch.top, branch.base, branch.head, tuple(comments), own)


def _entries(change: Change, conversion: Conversion) -> list[str]:
    edited = {edit.path for edit in change.edits}
    return [program.entry for program in conversion.programs if edited.intersection(program.files)]


def _as_suggestion(
    comment: Comment, change: Change, conversion: Conversion, branch: Branch
) -> Comment | None:
    fix = single_replacement(change)
    # A change to no program's files, such as a new pin, is only right once the others are made.
    if fix is None or not _entries(change, conversion):
        return None
    path, last = change.edits[0].path, fix.end - 1
    diff = branch.diff(path)
    is_small = fix.end - fix.start <= _MAX_SUGGESTED_LINES and len(fix.content) <= _MAX_CODE // 3
    if not (is_small and diff.has_in_one_hunk(fix.start, last)):
        return None
    lines = fix.content.decode().replace("\r\n", "\n")
    return replace(
        comment,
        path=path,
        start_line=fix.start,
        line=last,
        old_path=diff.old_path,
        old_line=diff.old_line(last),
        suggestion=lines if lines[-1:] in ("", "\n") else lines + "\n",
    )


def _listed(findings: Sequence[Finding]) -> str:
    distinct = list(dict.fromkeys((f.kind, f.rule, f.message[:_MAX_MESSAGE]) for f in findings))
    lines = [
        f"**{kind}** {markdown.code(rule)}: {markdown.prose(message)}"
        for kind, rule, message in distinct[:_FINDINGS_LISTED]
    ]
    if len(distinct) > _FINDINGS_LISTED:
        lines.append(
            f"And {len(distinct) - _FINDINGS_LISTED} more, which `tf2migrate check` lists."
        )
    return "\n\n".join(lines)


def _patch(change: Change, path: str, entries: list[str]) -> str:
    command = ["tf2migrate", "convert", f"./{path}" if path[0] == "-" else path, "--in-place"]
    selection = [f"--entry={entry}" for entry in entries]
    command += selection if len(shlex.join(selection)) < 2000 else []
    text = (
        "\n\nThe fix is only valid as a whole. To apply it, run this at the top of the repository:"
        f"\n\n{markdown.fenced(shlex.join(command) + chr(10), 'sh')}\n\n"
    )
    patch = markdown.fenced(unified_diff([change]).decode(errors="replace"), "diff")
    if len(patch) > _MAX_CODE:
        return text + "The patch is too long to show. `--diff` in place of `--in-place` prints it."
    files = counted(len(change.edits), "file")
    return f"{text}<details><summary>The patch to {files}</summary>\n\n{patch}\n\n</details>"


def body(comment: Comment, fence_label: str) -> str:
    """The comment in full. Its last line lets a later run see that it has been posted."""
    parts = [comment.text]
    if comment.suggestion is not None:
        parts.append(markdown.fenced(comment.suggestion, fence_label))
    return "\n\n".join([*parts, f"<!-- tf2migrate:v1:{comment.fingerprint} -->"])


def fingerprints_in(bodies: Iterable[str]) -> set[str]:
    return {fingerprint for text in bodies for fingerprint in _MARKER.findall(text)}


def section(comment: Comment) -> str:
    """The comment away from its lines, under a heading that names them."""
    lines = f"{comment.start_line}-" * (comment.start_line < comment.line) + str(comment.line)
    place = markdown.code(f"{comment.path}:{lines}")
    return f"\n\n---\n\n#### {place}\n\n{body(comment, 'python')}"


def summaries(comments: Iterable[Comment]) -> Iterator[tuple[str, int]]:
    """Comments that are not placed on their lines, in as few bodies as hold them, with counts."""
    heading = "**tf2migrate** has comments that are not attached to their lines."
    text, count = heading, 0
    for comment in comments:
        part = section(comment)
        if count and len(text) + len(part) > MAX_BODY:
            yield text, count
            text, count = heading, 0
        text, count = text + part, count + 1
    if count:
        yield text, count
