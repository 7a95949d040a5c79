"""Gives the original what numpy 1 returned, which a right port keeps."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..internals import hook
from ..sites import Sources, caller


def install(sources: Sources) -> None:
    @hook(np, "unique")
    def unique(original: Any, ar: Any, *args: Any, **kwargs: Any) -> Any:
        """Without an axis, the inverse was flat."""
        is_flat = len(args) < 4 and kwargs.get("axis") is None
        is_own = sources.owns(caller().f_code.co_filename)
        return original(np.ravel(ar) if is_flat and is_own else ar, *args, **kwargs)
