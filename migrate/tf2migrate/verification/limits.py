"""Says what a comparison leaves unproved."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from tf2migrate.verification.comparison import Comparison
from tf2migrate.verification.lines import Place, place
from tf2migrate.verification.recording import Recording
from tf2migrate.verification.workspace import Tree

_NAMED = 3


def limits(comparison: Comparison, is_embedded: bool) -> Iterator[str]:
    original = comparison.original
    if original.version == 1:
        yield "This recording holds only the first steps. Emit the tests again to check the rest."
    yield from shortened(original)
    if idle := original.header["idle_train_ops"]:
        yield f"The train op at {_places(map(place, idle))} never ran."
    for kind, noun in (("run site", "run"), ("save", "saving")):
        if unreached := [e["site"] for e in original.header["unreached"] if e["kind"] == kind]:
            yield f"The {noun} at {_places(map(place, sorted(unreached)))} never happened."
    if any(uncompared := comparison.results.uncompared):
        yield f"The port has no result to compare with the one at {_places(uncompared)}."
    if not comparison.mismatches and any(fed := comparison.doubts.fed_otherwise):
        yield (
            f"The port is fed other data than the run at {_places(fed)}. The results agree, but "
            "they are counts or classes, which may hide that."
        )
    if unread := comparison.files.unread:
        yield f"Both programs write {listed(unread)}; the contents were not compared."
    if is_embedded:
        yield from _shared_ground(comparison)


def shortened(recording: Recording) -> Iterator[str]:
    if recording.cuts:
        sites = [place(cut["site"]) for cut in recording.cuts]
        where = f"The loop at {_places(sites)}" if any(sites) else "A long loop"
        yield f"{where} was shortened, so what only its later turns do was not seen."


def mended(tree: Tree, failure: str) -> str:
    return (
        f"As written, the original fails{failure}. It ran with tf2migrate's rewrites for today's "
        f"Python and libraries in {listed(filter(tree.read, tree.mended))}, so an error in those "
        "would not show; --tf1-python checks them."
    )


def _shared_ground(comparison: Comparison) -> Iterator[str]:
    """What is wrong on both sides alike cannot show."""
    names = [PurePosixPath(path).name for path in comparison.port.header["files"]]
    if any(name.startswith("tf1_bridge") for name in names):
        yield (
            "Both sides ran on the same stand-in for TF 1.15. That shows that the rewrites changed "
            "nothing, not that the bridge gives TF 1.15's numbers; --tf1-python checks that."
        )
    elif stand_ins := comparison.original.header.get("stand_ins"):
        yield (
            f"The original got {listed(stand_ins)} from the same code as a converted program, so "
            "an error in that would not show; --tf1-python checks it."
        )
    yield "The original ran on today's numpy and SciPy, so changes in those are not covered."


def _places(places: Iterable[Place]) -> str:
    return listed(f"{path}:{line}" for path, line in filter(None, places))


def listed(items: Iterable[str]) -> str:
    *rest, last = unique = list(dict.fromkeys(items)) or ["an unknown place"]
    if len(unique) > _NAMED + 1:
        rest, last = unique[:_NAMED], f"{len(unique) - _NAMED} more"
    return f"{', '.join(rest)} and {last}" if rest else last
