"""Keeps the user's line numbers for an original that runs with rewrites for today's libraries."""

from collections.abc import Callable
from difflib import SequenceMatcher
from importlib.util import decode_source
from typing import Any

from tf2migrate.verification.workspace import Tree


def renumbering(tree: Tree) -> Callable[[Any], Any]:
    """Moves each [path, line] in a recording's header from the mended text to the user's."""
    lines = {
        path: _counterparts(decode_source(mended), text)
        for path, mended in tree.mended.items()
        if (text := tree.read(path))
    }

    def moved(item: Any) -> Any:
        match item:
            case [str(path), int(line)] if path in lines:
                return [path, lines[path].get(line, line)]
            case list():
                return [*map(moved, item)]
            case dict():
                return {key: moved(value) for key, value in item.items()}
        return item

    return moved if lines else lambda header: header


def _counterparts(mended: str, text: str) -> dict[int, int]:
    blocks = SequenceMatcher(None, mended.split("\n"), text.split("\n")).get_opcodes()
    return {
        end - back: max(other_end - back, other_start + 1)  # New imports stand first in a block.
        for _, start, end, other_start, other_end in blocks
        for back in range(end - start)
    }
