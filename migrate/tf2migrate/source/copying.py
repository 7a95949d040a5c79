"""Copying data files cheaply. A copy is never a link: writing to it leaves the original alone."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

_CHUNK = 64 * 2**20


def copy_file(
    source: Path, target: Path, between_chunks: Callable[[], None] = lambda: None
) -> None:
    """As `shutil.copy2`, but holes stay holes, and a file system that can share blocks does."""
    if not hasattr(os, "SEEK_DATA"):
        shutil.copy2(source, target)
        return
    with source.open("rb", buffering=0) as reader, target.open("wb", buffering=0) as writer:
        size = os.fstat(reader.fileno()).st_size
        for start, end in _data_ranges(reader.fileno(), size):
            while start < end:
                between_chunks()
                copied = _copy_range(reader.fileno(), writer.fileno(), start, end)
                start = start + copied if copied else end  # Nothing, if the file has shrunk.
        writer.truncate(size)
    shutil.copystat(source, target)


def _data_ranges(file: int, size: int) -> Iterator[tuple[int, int]]:
    end = 0
    while end < size:
        try:
            start = os.lseek(file, end, os.SEEK_DATA)
            end = os.lseek(file, start, os.SEEK_HOLE)
        except OSError as error:
            if error.errno == errno.ENXIO:  # Only a hole is left.
                return
            start, end = end, size
        yield start, end


def _copy_range(reader: int, writer: int, start: int, end: int) -> int:
    count = min(end - start, _CHUNK)
    # This clones on Btrfs, XFS and ZFS. It is only on Linux, and fails across file systems.
    with suppress(AttributeError, OSError):
        if copied := os.copy_file_range(reader, writer, count, start, start):
            return copied
    return os.pwrite(writer, os.pread(reader, count, start), start)
