"""Scratch copies of a program, so that running it never writes to the user's tree."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tf2migrate.verification.result import VerificationError

_NOT_COPIED = {".git", ".hg", ".svn", ".tox", ".mypy_cache", "__pycache__", "node_modules"}
_LEVELS_ABOVE = 4
_TF1_NAMES = re.compile(
    r"Session\(|placeholder\(|\bcontrib\b|get_variable\(|get_session\(|\.estimator\b"
    r"|enable_eager_execution|train\.\w+Optimizer|\btf\.(layers|app)\.|tf\.(random_\w+)\("
)


@dataclass(frozen=True)
class Tree:
    """A program on disk. A `single` file brings only the neighbours that it names."""

    root: Path
    entry: str
    single: bool = False

    @classmethod
    def locate(cls, path: Path, entry: str) -> "Tree":
        if path.is_file():
            return cls(path.absolute().parent.resolve(), path.name, single=True)
        if not path.is_dir():
            raise VerificationError(f"{path}: no such file or folder")
        root = path.resolve()
        file = Path(os.path.normpath(root / entry))
        if not file.is_relative_to(root):
            raise VerificationError(f"the entry {entry} must be a relative path inside {path}")
        if not file.is_file():
            raise VerificationError(f"{path / entry}: no such entry file")
        return cls(root, file.relative_to(root).as_posix())

    @cached_property
    def code(self) -> str:
        """The text of the entry and of each Python file that it names, directly or not."""
        text = self.read(self.entry)
        waiting = set(self._python_files()) - {self.root / self.entry}
        while named := [p for p in sorted(waiting) if _mentions(text, _module_name(p))]:
            waiting -= set(named)
            text += "".join(self.read(path) for path in named)
        return text

    @property
    def uses_tf1(self) -> bool:
        return _TF1_NAMES.search(self.code) is not None

    def read(self, path: str | Path) -> str:
        """The text of a source file; empty if there is none."""
        from importlib.util import decode_source

        try:
            data = (self.root / path).read_bytes()
        except OSError:
            return ""
        try:
            return decode_source(data)
        except (SyntaxError, UnicodeDecodeError):
            return data.decode(errors="replace")

    def _python_files(self) -> Iterator[Path]:
        if self.single:
            yield from self.root.glob("*.py")
            return
        for folder, folders, files in os.walk(self.root):
            folders[:] = [name for name in folders if not _is_clutter(Path(folder, name))]
            yield from (Path(folder, name) for name in files if name.endswith(".py"))


def stage(tree: Tree, other: Tree | None, args: Sequence[str], folder: Path) -> Path:
    """Copy `tree` into `folder` and return the copy's root.

    What the program names in the folders above it (`../data`) is linked in, from beside `tree`
    or else from beside `other`, since a port is often written somewhere else.
    """
    root = folder.joinpath(*["up"] * (_LEVELS_ABOVE - 1), tree.root.name or "root")
    trees = [tree, other] if other else [tree]
    avoided = {folder.parent, *(t.root for t in trees if not t.single)}
    text = " ".join([tree.code, *args])
    try:
        root.mkdir(parents=True)
        if tree.single:
            shutil.copyfile(tree.root / tree.entry, root / tree.entry)
        else:
            _copy_children(tree.root, root, tree.root, root, avoided)
        for source in trees:
            if source.single:
                _copy_named(source, root, text, avoided, with_code=source is tree)
            if ".." in text:
                _link_surroundings(source.root, root, text, avoided)
    except OSError as error:
        raise VerificationError(f"cannot copy {error.filename}: {error.strerror}") from error
    return root


def _copy_children(source: Path, target: Path, top: Path, copy: Path, avoided: set[Path]) -> None:
    for child in source.iterdir():
        if child not in avoided and not _is_clutter(child):
            _copy(child, target / child.name, top, copy, avoided)


def _copy(source: Path, target: Path, top: Path, copy: Path, avoided: set[Path]) -> None:
    if source.is_symlink():
        real = Path(os.path.realpath(source))
        if real.is_file():
            shutil.copyfile(real, target)
        else:  # A link into the tree must lead into the copy.
            target.symlink_to(copy / real.relative_to(top) if real.is_relative_to(top) else real)
    elif source.is_dir():
        target.mkdir()
        _copy_children(source, target, top, copy, avoided)
    elif source.is_file():
        shutil.copyfile(source, target)
        target.chmod(source.stat().st_mode & 0o777 | 0o600)


def _copy_named(tree: Tree, root: Path, text: str, avoided: set[Path], with_code: bool) -> None:
    for child in tree.root.iterdir():
        is_code = child.suffix == ".py"
        wanted = _mentions(text, child.stem if is_code else child.name)
        target = root / child.name
        if wanted and (with_code or not is_code) and child not in avoided and not target.exists():
            _copy(child, target, tree.root, root, avoided)


def _link_surroundings(source: Path, root: Path, text: str, avoided: set[Path]) -> None:
    for real, mirror in zip(source.parents, root.parents[:_LEVELS_ABOVE], strict=False):
        if not os.access(real, os.R_OK):
            continue
        for child in real.iterdir():
            link = mirror / child.name
            leads_to_a_tree = any(path.is_relative_to(child) for path in avoided)
            if not leads_to_a_tree and not os.path.lexists(link) and _mentions(text, child.name):
                link.symlink_to(child)


def _module_name(path: Path) -> str:
    return path.parent.name if path.stem == "__init__" else path.stem


def _mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def _is_clutter(path: Path) -> bool:
    markers = ("pyvenv.cfg", "conda-meta")
    return path.name in _NOT_COPIED or any(os.path.exists(path / name) for name in markers)
