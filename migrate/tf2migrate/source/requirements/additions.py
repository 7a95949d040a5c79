"""The packages that rewritten programs need, beyond those that the old ones did."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tf2migrate.findings import FileEdit
from tf2migrate.source.errors import SourceError
from tf2migrate.source.file import SourceFile
from tf2migrate.source.pins import Need

_DISTRIBUTIONS = {
    "PIL": "pillow",
    "imageio": "imageio",
    "scipy": "scipy",
    "tensorflow_estimator": "tensorflow-estimator",
}


def packages_newly_needed(edits: Iterable[FileEdit]) -> list[Need]:
    """What the new code uses, the old code did not, and TensorFlow does not install."""
    needed: set[str] = set()
    for edit in edits:
        if b"tf.summary." in edit.after:
            needed.add("tensorboard")
        for module, distribution in _DISTRIBUTIONS.items():
            is_new = module.encode() in edit.after and module.encode() not in (edit.before or b"")
            if is_new and module in _imported_packages(edit):
                needed.add(distribution)
    return [Need(name) for name in sorted(needed)]


def _imported_packages(edit: FileEdit) -> Iterator[str]:
    with suppress(SourceError):
        for node in SourceFile(edit.path, edit.after).parents:
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]
