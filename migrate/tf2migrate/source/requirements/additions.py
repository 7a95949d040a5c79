"""The packages that rewritten programs need, beyond those that the old ones did."""

import re
from collections.abc import Iterable

from tf2migrate.findings import FileEdit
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
            if _imports(edit.after, module) and module.encode() not in (edit.before or b""):
                needed.add(distribution)
    return [Need(name) for name in sorted(needed)]


def _imports(code: bytes, module: str) -> bool:
    """As our own imports are written, in a script or among a notebook's JSON strings."""
    name = module.encode()
    return name in code and bool(re.search(rb'(?m)(^|\\n)[ \t"]*(from|import) %b\b' % name, code))
