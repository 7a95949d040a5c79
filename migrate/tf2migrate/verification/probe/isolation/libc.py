"""Calls into the C library that Python 3.7 has no function for."""

from __future__ import annotations

import ctypes
import os
from typing import Any


def call(name: str, *arguments: Any) -> int:
    """Integers go as whole words and text as file names. A failure raises OSError."""
    words = [
        ctypes.c_ulong(a) if isinstance(a, int) else os.fsencode(a) if isinstance(a, str) else a
        for a in arguments
    ]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), name)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result
