"""A program on disk, and which of the files around it it names."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tf2migrate.verification.result import VerificationError

_CLUTTER = {".git", ".hg", ".svn", ".tox", ".mypy_cache", "__pycache__", "node_modules"}
_TF1_NAMES = re.compile(
    r"Session\(|placeholder\(|\bcontrib\b|get_variable\(|get_session\(|\.estimator\b"
    r"|enable_eager_execution|train\.\w+Optimizer|\btf\.(layers|app)\.|tf\.(random_\w+)\("
)


@dataclass(frozen=True)
class Tree:
    """A program on disk. Only what a `single` file names in its folder belongs to it.

    `stand_ins` are files that its runs see in place of, or beside, the real ones. So are the
    `mended` ones, but `read` does not show those.
    """

    root: Path
    entry: str
    single: bool = False
    stand_ins: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    mended: Mapping[str, bytes] = field(default_factory=dict, compare=False)

    @classmethod
    def locate(cls, path: Path, entry: str, stand_ins: Mapping[str, bytes] | None = None) -> "Tree":
        stand_ins = stand_ins or {}
        if path.is_file():
            script = f"{path.name}.py" if f"{path.name}.py" in stand_ins else path.name
            return cls(path.absolute().parent.resolve(), script, True, stand_ins)
        if not path.is_dir():
            raise VerificationError(f"{path}: no such file or folder")
        root = path.resolve()
        file = Path(os.path.normpath(root / entry))
        if not file.is_relative_to(root):
            raise VerificationError(f"the entry {entry} must be a relative path inside {path}")
        name = file.relative_to(root).as_posix()
        if not file.is_file() and name not in stand_ins:
            raise VerificationError(f"{path / entry}: no such entry file")
        return cls(root, name, False, stand_ins)

    @cached_property
    def code(self) -> str:
        """The text of the entry and of each Python file that it names, directly or not."""
        texts, waiting = [self.read(self.entry)], self._modules()
        for text in texts:  # It grows.
            words = set(re.findall(r"\w+", text))
            for name in list(waiting):
                if name in words or (not name.isidentifier() and mentions(text, name)):
                    texts += map(self.read, waiting.pop(name))
        return "".join(texts)

    @property
    def uses_tf1(self) -> bool:
        return _TF1_NAMES.search(self.code) is not None

    def has_folder(self, name: str) -> bool:
        folder = Path(os.path.normpath(self.root / name))
        return not os.path.isabs(name) and folder.is_relative_to(self.root) and folder.is_dir()

    def read(self, path: str | Path) -> str:
        """The text of a source file; empty if there is none."""
        from importlib.util import decode_source

        name = Path(os.path.relpath(self.root / path, self.root)).as_posix()
        try:
            data = self.stand_ins.get(name) or (self.root / path).read_bytes()
        except OSError:
            return ""
        try:
            return decode_source(data)
        except (SyntaxError, UnicodeDecodeError):
            return data.decode(errors="replace")

    def _modules(self) -> dict[str, list[str]]:
        """The other Python files, by the name under which each is imported."""
        found, entry = defaultdict(list), str(self.root / self.entry)
        for folder, folders, files in os.walk(self.root):
            inner = () if self.single else sorted(folders)
            folders[:] = [name for name in inner if not is_clutter(Path(folder, name))]
            for name in sorted(files):
                if name.endswith(".py") and (path := os.path.join(folder, name)) != entry:
                    module = os.path.basename(folder) if name == "__init__.py" else name[:-3]
                    found[module].append(path)
        return found


def mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def is_clutter(path: Path) -> bool:
    markers = ("pyvenv.cfg", "conda-meta")
    return path.name in _CLUTTER or any(os.path.exists(path / name) for name in markers)
