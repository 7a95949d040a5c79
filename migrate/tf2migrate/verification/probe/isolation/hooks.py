"""Shows a guard the writes that pass through Python, where system calls cannot be held.

Native code is caught at the Python functions that lead into it. A child process cannot be
followed, so the program may not start one.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.abc
import importlib.util
import json
import os
import signal
import sys
import threading
import traceback
from types import ModuleType
from typing import Any, Callable, NamedTuple, NoReturn

from .libc import call
from .writes import OPEN_FOR_WRITING, Blocked, Guard, Write, is_within, opening

CREATE, CHANGE, REPLACE, DELETE = Write.CREATE, Write.CHANGE, Write.REPLACE, Write.DELETE


class Path(NamedTuple):
    """An argument that names a file. `mode` is the keyword and default of the next argument."""

    write: Write
    position: int
    keyword: str = ""
    folder_keyword: str = "dir_fd"
    mode: tuple[str, Any] | None = None
    is_recursive: bool = False
    may_be_computed: bool = False  # A tensor with no value yet, which another hook sees.


_OPEN = [Path(CHANGE, 0, "file", mode=("mode", "r"))]
_SOURCE, _TARGET = Path(DELETE, 0, "src", "src_dir_fd"), Path(REPLACE, 1, "dst", "dst_dir_fd")
_FILE_IO = {
    "CreateDir RecursivelyCreateDir": [Path(CREATE, 0)],
    "CreateWritableFile WritableFile WriteStringToFile": [Path(CHANGE, 0)],
    "DeleteFile": [Path(DELETE, 0)],
    "DeleteRecursively": [Path(DELETE, 0, is_recursive=True)],
    "CopyFile": [Path(CHANGE, 1)],
    "RenameFile": [_SOURCE, _TARGET],
}
_TF = "tensorflow.python."
_FUNCTIONS: dict[str, dict[str, list[Path]]] = {
    "io": {"open": _OPEN},
    "os": {
        "open": [Path(CHANGE, 0, "path", mode=("flags", 0))],
        "mkdir mkfifo mknod": [Path(CREATE, 0, "path")],
        "remove unlink rmdir": [Path(DELETE, 0, "path")],
        "chmod chown chflags truncate utime setxattr removexattr": [Path(CHANGE, 0, "path")],
        "rename replace": [_SOURCE, _TARGET],
        "symlink": [Path(CREATE, 1, "dst")],
        "link": [_SOURCE._replace(write=CHANGE), _TARGET],
    },
    "shutil": {"copy2": [Path(CHANGE, 1, "dst")]},  # Native on Windows.
    "sqlite3": {"connect": [Path(CHANGE, 0, "database")]},
    "h5py": {"File.__init__": [Path(CHANGE, 1, "name", mode=("mode", "r"))]},
    "tables": {"open_file": [Path(CHANGE, 0, "filename", mode=("mode", "r"))]},
    "cv2": {"imwrite VideoWriter": [Path(CHANGE, 0, "filename")]},
    "torch": {"save": [Path(CHANGE, 1, "f")]},
    "pyarrow.parquet": {"ParquetWriter.__init__": [Path(CHANGE, 1, "where")]},
    "lmdb": {"open": [Path(CHANGE, 0, "path")]},
    _TF + "pywrap_tensorflow": _FILE_IO,
    _TF + "lib.io._pywrap_file_io": _FILE_IO,
    _TF + "lib.io.tf_record": {"TFRecordWriter.__init__": [Path(CHANGE, 1, "path")]},
    _TF + "summary.writer.event_file_writer": {
        "EventFileWriter.__init__": [Path(CHANGE, 1, "logdir")]
    },
    _TF + "training.saver": {"Saver.save": [Path(REPLACE, 2, "save_path")]},
    _TF + "training.tracking.util": {"TrackableSaver.save": [Path(REPLACE, 1, "file_prefix")]},
    _TF + "checkpoint.checkpoint": {"TrackableSaver.save": [Path(REPLACE, 1, "file_prefix")]},
    _TF + "ops.gen_io_ops": {
        "write_file save save_slices": [Path(CHANGE, 0, "filename")],
        "save_v2": [Path(REPLACE, 0, "prefix", may_be_computed=True)],
    },
    _TF + "ops.gen_summary_ops": {"create_summary_file_writer": [Path(CHANGE, 1, "logdir")]},
    _TF + "ops.gen_logging_ops": {"print_v2": [Path(CHANGE, 1, "output_stream")]},
    _TF + "ops.gen_dataset_ops": {"cache_dataset cache_dataset_v2": [Path(REPLACE, 1, "filename")]},
    _TF + "ops.gen_experimental_dataset_ops": {
        "save_dataset save_dataset_v2 snapshot_dataset snapshot_dataset_v2": [
            Path(CHANGE, 1, "path")
        ],
        "dataset_to_tf_record": [Path(CHANGE, 1, "filename")],
    },
}
_STARTERS = {
    "os": "system execv execve spawnv spawnve posix_spawn posix_spawnp startfile",
    "subprocess": "Popen.__init__",
    "multiprocessing.popen_spawn_posix": "Popen.__init__",
    "multiprocessing.popen_spawn_win32": "Popen.__init__",
    "multiprocessing.popen_forkserver": "Popen.__init__",
}
_NOT_PATHS = (":memory:", "stdout", "stderr", "log(info)", "log(warning)", "log(error)")
# They start programs that only look around, such as `uname` and `fc-list`.
_TRUSTED_STARTERS = ("platform.py", "uuid.py", "ctypes", "matplotlib", "numpy", "loky")


def install(guard: Guard, root: str, report: Callable[..., None]) -> None:
    if sys.platform == "darwin":
        _forbid_other_writes(guard.scratch)
    hooks = _Hooks(guard, root, report)
    hooks.patch([name for name in {*_FUNCTIONS, *_STARTERS} if _loaded(name)])
    sys.meta_path.insert(0, hooks)


def _forbid_other_writes(scratch: str) -> None:
    """Have macOS itself refuse what a library without a hook tries to write."""
    allowed = f'(subpath "/dev") (subpath {json.dumps(scratch, ensure_ascii=False)})'
    profile = f"(version 1) (allow default) (deny file-write*) (allow file-write* {allowed})"
    with contextlib.suppress(OSError):  # In a sandbox already.
        call("sandbox_init", profile, 0, ctypes.byref(ctypes.c_char_p()))


class _Hooks(importlib.abc.MetaPathFinder):
    def __init__(self, guard: Guard, root: str, report: Callable[..., None]) -> None:
        self._guard, self._root, self._report = guard, root, report
        self._pid = os.getpid()
        self._descriptors: dict[int, str] = {}
        self._waiting = {*_FUNCTIONS, *_STARTERS}
        self._lock = threading.RLock()
        self._is_admitting = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Patch a module that the program imports later."""
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        spec: Any = importlib.util.find_spec(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                self.patch([name])

            spec.loader.exec_module = exec_module
        return spec

    def patch(self, modules: list[str]) -> None:
        replacements = {}
        for module in modules:
            self._waiting.discard(module)
            checks: dict[str, Callable[..., list[str]]] = {
                names: functools.partial(self._check_paths, paths)
                for names, paths in _FUNCTIONS.get(module, {}).items()
            }
            checks[_STARTERS.get(module, "")] = self._check_start
            for names, check in checks.items():
                for name in names.split():
                    owner_name, _, attribute = name.rpartition(".")
                    owner = _loaded(module)
                    owner = getattr(owner, owner_name, None) if owner_name else owner
                    function = getattr(owner, attribute, None)
                    if function is not None:
                        replacements[id(function)] = (function, self._wrap(function, check))
                        setattr(owner, attribute, replacements[id(function)][1])
        _replace_aliases(replacements)

    def _wrap(self, function: Any, check: Callable[..., list[str]]) -> Any:
        is_open = function is getattr(sys.modules[os.name], "open", None)

        @functools.wraps(function, updated=() if isinstance(function, type) else ("__dict__",))
        def guarded(*given: Any, **named: Any) -> Any:
            paths = check(given, named)
            result = function(*given, **named)
            if is_open and paths:
                self._descriptors[result] = os.path.realpath(paths[0])
            return result

        # As a built-in function would, a partial stays unbound when a class holds it.
        is_method = hasattr(function, "__get__")
        return guarded if is_method else functools.wraps(guarded)(functools.partial(guarded))

    def _check_paths(
        self, paths: list[Path], given: tuple[Any, ...], named: dict[str, Any]
    ) -> list[str]:
        def argument(position: int, keyword: str, default: Any = None) -> Any:
            return given[position] if position < len(given) else named.get(keyword, default)

        found = []
        for path in paths:
            value = argument(path.position, path.keyword)
            is_descriptor = isinstance(value, int) and not path.mode
            name = self._descriptors.get(value, "") if is_descriptor else _text(value)
            if name is None and not path.may_be_computed:
                self._stop(Blocked("write to", f"a file that the graph names ({value.name})"))
            if not name or name in _NOT_PATHS:
                continue
            folder = self._descriptors.get(named.get(path.folder_keyword, -1)) or os.getcwd()
            found.append(os.path.join(folder, name.replace("file://", "", 1)))
            mode = argument(path.position + 1, *path.mode) if path.mode else "w"
            if isinstance(mode, int) and mode & OPEN_FOR_WRITING:
                self._admit(opening(mode), found[-1])
            elif not isinstance(mode, int) and set(mode or "a") & set("wax+"):
                self._admit(path.write, found[-1])
            if path.is_recursive:  # TensorFlow follows links as it deletes.
                for inner, folders, files in os.walk(found[-1], followlinks=True):
                    for child in folders + files:
                        self._admit(path.write, os.path.join(inner, child))
        return found

    def _check_start(self, given: tuple[Any, ...], named: dict[str, Any]) -> list[str]:
        for frame in reversed(traceback.extract_stack()):
            if is_within(frame.filename, self._root):
                place = f"{os.path.relpath(frame.filename, self._root)}:{frame.lineno}"
                self._stop(Blocked("start a process at", f"{place}, whose writes cannot be seen"))
            if set(frame.filename.split(os.sep)) & set(_TRUSTED_STARTERS):
                return []
        self._stop(Blocked("start a process", "whose writes cannot be seen"))

    def _admit(self, write: Write, path: str) -> None:
        with self._lock:
            if self._is_admitting:  # The guard's own writes.
                return
            self._is_admitting = True
            try:
                self._guard.admit(write, path)
            except Blocked as blocked:
                self._stop(blocked)
            finally:
                self._is_admitting = False

    def _stop(self, blocked: Blocked) -> NoReturn:
        self._report(blocked=str(blocked))
        if os.getpid() != self._pid:
            with contextlib.suppress(OSError):
                os.kill(self._pid, signal.SIGKILL)
        os._exit(1)


def _loaded(name: str) -> ModuleType | None:
    return sys.modules.get(name) or sys.modules.get(name.replace("tensorflow", "tensorflow_core"))


def _text(value: Any) -> str | None:
    """A path as text; empty for an open file, and None for a tensor whose value is not known."""
    if hasattr(value, "dtype") and not isinstance(value, (str, bytes)):
        value = sys.modules["tensorflow"].get_static_value(value)
        if value is None:
            return None
        value = value.item() if hasattr(value, "item") else value
    return os.fsdecode(value) if isinstance(value, (str, bytes, os.PathLike)) else ""


def _replace_aliases(replacements: dict[int, tuple[Any, Any]]) -> None:
    """Also where a module has taken a function by `from os import remove`."""
    owners: list[Any] = [m for m in list(sys.modules.values()) if isinstance(m, ModuleType)]
    owners.append(getattr(sys.modules.get("pathlib"), "_NormalAccessor", object))
    for owner in owners:
        for name, value in list(vars(owner).items()):
            if id(value) in replacements:
                setattr(owner, name, replacements[id(value)][1])
