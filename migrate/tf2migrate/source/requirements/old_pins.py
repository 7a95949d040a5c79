"""Keeping TensorFlow 1's requirements for the programs that still need them."""

import posixpath
from collections.abc import Collection, Iterable, Sequence

from tf2migrate.source.pins import Need
from tf2migrate.source.requirements.document import Document, spliced
from tf2migrate.source.requirements.names import OLD_SUFFIX

# TensorFlow 1.15 fails to import with a later protobuf, but does not exclude it.
LAST_TENSORFLOW1 = "tensorflow==1.15.5\nprotobuf<3.21\n"


def old_name(path: str) -> str:
    stem, suffix = posixpath.splitext(path)
    return f"{stem}{OLD_SUFFIX}{suffix}"


def old_pins(documents: Sequence[Document], changed: Collection[str]) -> dict[str, bytes]:
    """Copies of the files that change, and of those that include them, which include the copies.

    What is only installed under its own name, such as setup.py, becomes a plain list.
    """
    lists = [document for document in documents if document.can_be_renamed]
    copied = {document.path for document in lists if document.path in changed}
    while more := {d.path for d in lists if copied & {i.path for i in d.includes}} - copied:
        copied |= more
    files = {}
    for document in (document for document in lists if document.path in copied):
        names = {
            (include.start, include.end): old_name(document.text[include.start : include.end])
            for include in document.includes
            if include.path in copied
        }
        files[old_name(document.path)] = document.encode(spliced(document.text, names))
    for document in documents:
        if document.path in changed and not document.can_be_renamed:
            path = posixpath.join(posixpath.dirname(document.path), old_name("requirements.txt"))
            if needs := _installed(document):
                files.setdefault(path, _as_list(needs).encode())
    return files


def _installed(document: Document) -> list[Need]:
    needs = [i.need for listing in document.listings if listing.is_main for i in listing.items]
    if not any(need.is_tensorflow for need in needs):
        needs += [item.need for item in document.items if item.need.is_tensorflow][:1]
    return [need for need in needs if need.key != "python"]


def _as_list(needs: Iterable[Need]) -> str:
    return "".join(f"{need}\n" for need in needs)
