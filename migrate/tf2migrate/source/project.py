"""The files that one command works on."""

import os
import posixpath
import stat
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

from tf2migrate.source.decoding import as_saved
from tf2migrate.source.discovery import SUFFIXES, project_files
from tf2migrate.source.errors import SourceError, UsageError
from tf2migrate.source.file import SourceFile, read_form
from tf2migrate.source.parsing import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES, check_size

_CACHED_BYTES = 2 * 2**20  # A syntax tree takes about 50 times the memory of its text.


class Project:
    """A folder, one file with its siblings, or texts in memory. Paths are relative and POSIX.

    `paths` are the scripts and notebooks to work on. Ignored files and a single file's siblings
    can be loaded too, since a program may import them. Nothing outside `root` exists.
    """

    def __init__(
        self,
        root: Path,
        paths: Sequence[str],
        other_paths: Sequence[str] = (),
        contents: Mapping[str, bytes] | None = None,
        overlay: Mapping[str, bytes] | None = None,
    ) -> None:
        self.root = root
        self.paths = tuple(sorted(paths))
        self.other_paths = tuple(sorted(other_paths))  # Files that are not code.
        self._contents = contents
        self._overlay = overlay or {}
        self._recent: OrderedDict[str, SourceFile] = OrderedDict()
        self._recent_bytes = 0
        self._in_use: WeakValueDictionary[str, SourceFile] = WeakValueDictionary()

    @classmethod
    def open(cls, path: Path, exclude: Sequence[str] = (), base: Path | None = None) -> Self:
        """`exclude` holds patterns as in .gitignore, relative to `base`: `path` or one above it."""
        path = Path(os.path.abspath(path))
        try:
            is_folder = stat.S_ISDIR(path.stat().st_mode)
            if is_folder:
                os.scandir(path).close()
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        if not is_folder:
            return cls(path.parent, [path.name])
        return cls(path, *_partition(list(project_files(path, exclude, base or path))))

    @classmethod
    def from_texts(cls, texts: Mapping[str, str]) -> Self:
        contents = {path: as_saved(text) for path, text in texts.items()}
        return cls(Path(), *_partition(list(contents)), contents)

    def with_files(self, overlay: Mapping[str, bytes]) -> Self:
        """The same project, as if these files were in it."""
        others = list({*self.other_paths, *_partition(list(overlay))[1]})
        overlay = {**self._overlay, **overlay}
        return type(self)(self.root, self.paths, others, self._contents, overlay)

    def working_on(self, paths: Iterable[str]) -> Self:
        return type(self)(self.root, list(paths), self.other_paths, self._contents, self._overlay)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.root, self.paths, self.other_paths, self._contents, self._overlay)

    def exists(self, path: str) -> bool:
        """Whether there is a file or a folder at `path`."""
        path = posixpath.normpath(path)
        if path.partition("/")[0] in ("..", ""):
            return False
        if path in self._overlay:
            return True
        if self._contents is None:
            return os.path.lexists(self.root / path)
        inside = "" if path == "." else f"{path}/"
        return path in self._contents or any(name.startswith(inside) for name in self._contents)

    def modules_in(self, folder: str) -> list[str]:
        """The names of the modules directly in a folder."""
        folder = posixpath.normpath(folder)
        if self._contents is None:
            names = [path.name for path in (self.root / folder).glob("*.py")]
        else:
            parts = (posixpath.split(path) for path in self._contents)
            names = [name for inside, name in parts if (inside or ".") == folder]
        return sorted(name[:-3] for name in names if name.endswith(".py") and self.exists(folder))

    def read_bytes(self, path: str) -> bytes:
        if path in self._overlay:
            return self._overlay[path]
        if self._contents is not None:
            if path not in self._contents:
                raise SourceError.at(path, "There is no such file. Check the path.")
            return self._contents[path]
        try:
            status = (self.root / path).stat()
            if not stat.S_ISREG(status.st_mode):
                raise SourceError.at(path, "This is not a regular file. Exclude it.")
            limit = MAX_NOTEBOOK_BYTES if path.endswith(".ipynb") else MAX_CODE_BYTES
            check_size(path, status.st_size, limit)
            return (self.root / path).read_bytes()
        except OSError as error:
            message = f"The file cannot be read: {error.strerror}. Fix that, or exclude it."
            raise SourceError.at(path, message) from None

    def text_of(self, path: str) -> str:
        """The code, not parsed or ported. Raises SourceError if it cannot be decoded."""
        if loaded := self._in_use.get(path):
            return loaded.text
        return read_form(path, self.read_bytes(path)).text

    def load(self, path: str) -> SourceFile:
        """The parsed file: the same object, for as long as anyone holds on to it."""
        source = self._in_use.get(path) or SourceFile(path, self.read_bytes(path))
        if path not in self._recent:
            self._in_use[path] = self._recent[path] = source
            self._recent_bytes += _weight(source)
        self._recent.move_to_end(path)
        while self._recent_bytes > _CACHED_BYTES:
            self._recent_bytes -= _weight(self._recent.popitem(last=False)[1])
        return source


def _weight(source: SourceFile) -> int:
    return len(source.text) + len(source.raw) // 50


def _partition(paths: list[str]) -> tuple[list[str], list[str]]:
    code = [path for path in paths if path.endswith(SUFFIXES)]
    return code, [path for path in paths if not path.endswith(SUFFIXES)]
