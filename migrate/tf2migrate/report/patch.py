"""File edits as line replacements and as a patch."""

import difflib
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tf2migrate.findings import Change, FileEdit


@dataclass(frozen=True)
class Replacement:
    """The old lines `start` to `end`, counted from 1 and without `end`, become `content`."""

    start: int
    end: int
    content: bytes


def _lines(content: bytes | None) -> list[bytes]:
    return io.BytesIO(content or b"").readlines()  # As for git, only LF ends a line.


def has_plain_lines(edit: FileEdit) -> bool:
    """Whether both versions are UTF-8 whose lines every tool counts alike."""
    try:
        texts = [(edit.before or b"").decode(), edit.after.decode()]
    except UnicodeDecodeError:
        return False
    return not any("\r" in text.replace("\r\n", "") or text[:1] == "\ufeff" for text in texts)


def replacements(edit: FileEdit) -> list[Replacement]:
    old, new = _lines(edit.before), _lines(edit.after)
    return [
        Replacement(start + 1, end + 1, b"".join(new[new_start:new_end]))
        for tag, start, end, new_start, new_end in difflib.SequenceMatcher(
            None, old, new
        ).get_opcodes()
        if tag != "equal"
    ]


def single_replacement(change: Change) -> Replacement | None:
    """The whole change as a run of at least one existing line, if it is that simple."""
    if len(change.edits) != 1 or not (edit := change.edits[0]).before or not has_plain_lines(edit):
        return None
    old, new = _lines(edit.before), _lines(edit.after)
    head, tail, shorter = 0, 0, min(len(old), len(new))
    while head < shorter and old[head] == new[head]:
        head += 1
    while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    if head + tail == len(old):  # Only an insertion: take in a neighbour to attach it to.
        head, tail = (head, tail - 1) if tail else (head - 1, tail)
    return Replacement(head + 1, len(old) - tail + 1, b"".join(new[head : len(new) - tail]))


def unified_diff(changes: Iterable[Change]) -> bytes:
    """A patch for `git apply` or `patch -p1`. It is bytes, as files keep their own encodings."""
    edits = sorted((edit for change in changes for edit in change.edits), key=lambda e: e.path)
    return b"".join(line for edit in edits for line in _file_diff(edit))


def _file_diff(edit: FileEdit) -> Iterator[bytes]:
    old_name = b"/dev/null" if edit.before is None else _header_name(f"a/{edit.path}")
    new_name = _header_name(f"b/{edit.path}")
    old, new = _lines(edit.before), _lines(edit.after)
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, old_name, new_name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _header_name(path: str) -> bytes:
    name = path.encode(errors="surrogateescape")
    if path.isprintable() and '"' not in path and "\\" not in path:
        return name + b"\t" if " " in path else name
    escaped = (b"\\%03o" % c if c < 32 or c in b'"\\' else bytes([c]) for c in name)
    return b'"' + b"".join(escaped) + b'"'
