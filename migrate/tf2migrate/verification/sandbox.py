"""Gives each run of a program a private view of the files, in the best way that the system has."""

import itertools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tf2migrate.verification import changes
from tf2migrate.verification.changes import FileChange
from tf2migrate.verification.probe.isolation.mirror import Mirror, is_small
from tf2migrate.verification.probe.isolation.writes import remove_tree
from tf2migrate.verification.result import VerificationError
from tf2migrate.verification.runner import Runner, home_folder
from tf2migrate.verification.workspace import Tree, is_clutter, mentions

# Best first: an overlay of all files; a mirror, with system calls held; a mirror, with hooks.
METHODS = ("overlay", "syscalls", "hooks") if sys.platform == "linux" else ("hooks",)
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR", "KERAS_HOME")
_LEVELS_ABOVE = 4
_MOST_ADOPTED_AT_ONCE = 1000
_LARGE_FILE = 16 * 2**20


class RunStopped(Exception):
    """The run was ended before a write that could not be redirected. The message names it."""


class Sandbox:
    """A port is often written somewhere else, so it also sees what it names beside `other`."""

    def __init__(
        self, runner: Runner, name: str, tree: Tree, other: Tree | None, args: Sequence[str]
    ) -> None:
        self._runner, self._tree, self._other, self._args = runner, tree, other, args
        self._scratch = runner.scratch / name
        self._files = self._scratch / "files"
        self._methods = list(METHODS)
        self._adopted: set[Path] = set()  # Folders of other owners that the program writes in.

    def clear(self) -> Path:
        """Forget the last run. Return an empty folder, which the next one shares with us."""
        remove_tree(str(self._scratch))
        self._scratch.mkdir(exist_ok=True)
        return self._scratch

    def run(
        self, job: dict[str, Any], timeout: float, say: Callable[[str], None] = lambda message: None
    ) -> tuple[int, tuple[FileChange, ...]]:
        """Run `job`, to which this adds the `root`. Return the exit status and the changes."""
        while True:
            method = self._methods[0]
            isolation = self._prepare(method)
            top, before = self._files / "prepared", None
            if method != "overlay":
                before = changes.snapshot(top)
            Path(job["log"]).unlink(missing_ok=True)
            request = {**job, "root": isolation["root"], "isolation": isolation}
            outcome = self._runner.run(request, timeout, say)
            if "unavailable" in outcome:
                del self._methods[0]
            elif "foreign" in outcome:
                self._adopt(Path(outcome["foreign"]))
            elif "blocked" in outcome:
                raise RunStopped(_explain(outcome["blocked"], method))
            else:
                break
        if method == "overlay":
            found = changes.in_overlay(self._files, outcome.get("layers", ()))
        else:
            found = changes.in_mirror(top, Path(self._tree.root.anchor), before)
        return outcome["status"], changes.describe(found, self._tree.root)

    @cached_property
    def _text(self) -> str:
        return " ".join([self._tree.code, *self._args])

    def _adopt(self, folder: Path) -> None:
        if folder in self._adopted:
            raise RunStopped(_explain(f"write in {folder}", "overlay"))
        # Each time costs a new start, so expect writes further down too.
        below = (Path(path) for path, _, _ in os.walk(folder))
        self._adopted |= {folder, *itertools.islice(below, _MOST_ADOPTED_AT_ONCE)}

    def _prepare(self, method: str) -> dict[str, Any]:
        """Lay out the files of a run, and describe them for probe/isolation."""
        remove_tree(str(self._files))
        top, temporary = self._files / "prepared", self._files / "tmp"
        mirror = Mirror(str(self._scratch), str(top), is_root=method == "overlay")
        environment = dict.fromkeys(("TMPDIR", "JOBLIB_TEMP_FOLDER"), str(temporary))
        environment["PYTHONDONTWRITEBYTECODE"] = "1"
        root = str(self._tree.root)
        try:
            temporary.mkdir(parents=True)
            if method == "overlay":
                for folder in (self._tree.root, *self._adopted):
                    os.makedirs(mirror.place(str(folder)), exist_ok=True)
            else:
                root = self._mirror_tree(mirror, can_hold_calls=method == "syscalls")
                environment |= self._mirror_surroundings(mirror)
            if home_folder():
                environment.setdefault("HOME", os.path.expanduser("~"))
            for real, path in self._borrowed():
                _lend(mirror, real, Path(mirror.place(str(path))))
            if re.search(r"gettempdir|TMPDIR", self._text):
                for real in self._named_in(Path(tempfile.gettempdir())):
                    _lend(mirror, real, temporary / real.name)
            for name, content in {**self._tree.stand_ins, **self._tree.mended}.items():
                path = self._tree.root / name
                locate = mirror.place if method == "overlay" else mirror.open
                place = Path(locate(str(path.parent.resolve())), path.name)
                place.parent.mkdir(parents=True, exist_ok=True)
                place.unlink(missing_ok=True)
                place.write_bytes(content)
        except OSError as error:
            raise VerificationError(f"cannot copy {error.filename}: {error.strerror}") from error
        return {
            "method": method,
            "scratch": str(self._scratch),
            "files": str(self._files),
            "root": root,
            "environment": environment,
        }

    def _mirror_tree(self, mirror: Mirror, *, can_hold_calls: bool) -> str:
        tree = self._tree

        def is_copied(real: str) -> bool:
            if real.endswith(".py"):  # It may look for its neighbours from its real path.
                return True
            if can_hold_calls:
                return False
            # A library without a hook would write through a link.
            parts = Path(real).relative_to(tree.root).parts
            return os.path.getsize(real) < _LARGE_FILE or any(map(self._names, parts))

        root = mirror.open(str(tree.root))
        for child in tree.root.iterdir():
            is_named = self._names(child.name) or tree.entry.split("/")[0] == child.name
            place = mirror.place(str(child))
            is_linked = os.path.lexists(place)  # Perhaps not on Windows.
            if is_named or not tree.single and (not is_linked or is_small(str(child))):
                if not is_clutter(child):
                    mirror.unfold(str(child), place, is_copied)
        return root

    def _mirror_surroundings(self, mirror: Mirror) -> dict[str, str]:
        """Return the environment that leads `~` and the caches of libraries into the mirror."""
        home = home_folder()
        folders = [self._tree.root, *self._above(self._tree), *([home] if home else [])]
        for path in (path for folder in folders for path in self._named_in(folder)):
            real = Path(os.path.realpath(path))
            if real.is_dir() and not self._tree.root.is_relative_to(real) and is_small(str(real)):
                mirror.unfold(str(real), mirror.open(str(real)))
        chosen = {name: os.environ.get(name, "") for name in _CACHE_VARIABLES}
        chosen["HOME"] = str(home or "")
        return {
            name: mirror.open(os.path.realpath(folder))
            for name, folder in chosen.items()
            if os.path.isabs(folder)
        }

    def _borrowed(self) -> Iterator[tuple[Path, Path]]:
        """Real files near the other program, each with the path that this one expects."""
        tree, other = self._tree, self._other
        if other is None:
            return
        pairs = list(zip(self._above(other), self._above(tree), strict=False))
        for theirs, ours in [(other.root, tree.root), *pairs] if other.single else pairs:
            for real in self._named_in(theirs):
                is_code = theirs == other.root and real.suffix == ".py"
                holds_a_tree = any(t.root.is_relative_to(real) for t in (tree, other))
                if not is_code and not holds_a_tree and not os.path.lexists(ours / real.name):
                    yield real, ours / real.name

    def _above(self, tree: Tree) -> Sequence[Path]:
        return tree.root.parents[:_LEVELS_ABOVE] if ".." in self._text else ()

    def _named_in(self, folder: Path) -> list[Path]:
        children = folder.iterdir() if os.access(folder, os.R_OK) else ()
        return [child for child in children if self._names(child.name)]

    def _names(self, name: str) -> bool:
        return mentions(self._text, name.removesuffix(".py"))


def last_line(log: Path) -> str:
    """The end of what a run printed."""
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 2000, 0))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2][:300]


def _lend(mirror: Mirror, real: Path, place: Path) -> None:
    real = Path(os.path.realpath(real))
    if os.path.lexists(place):
        return
    if real.is_dir() and is_small(str(real)):
        mirror.unfold(str(real), str(place))
    else:
        place.symlink_to(real)


def _explain(action: str, method: str) -> str:
    where = "there" if method == "overlay" else "there without Linux's user namespaces"
    return (
        f"was stopped as it was about to {action}. A run cannot be given private files {where}. "
        "Nothing was changed. Let the program write inside its own folder."
    )
