"""Finds what the author calls a variable that has no name of its own."""

from __future__ import annotations

import ast
from typing import Any


def assigned_names(module: ast.Module) -> dict[int, str]:
    """By line: where the value that is made there is stored."""
    names: dict[int, str] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Assign) and _spelling(node.targets[0]):
            _note(node.value, str(_spelling(node.targets[0])), names)
    return names


def _note(value: Any, name: str, names: dict[int, str]) -> None:
    names.update({part.lineno: name for part in ast.walk(value) if isinstance(part, ast.Call)})
    if isinstance(value, ast.Dict) and len({item.lineno for item in value.values}) > 1:
        for key, item in zip(value.keys, value.values):
            text = getattr(key, "value", getattr(key, "s", None))
            if isinstance(text, str):
                _note(item, f"{name}[{text!r}]", names)


def _spelling(target: Any) -> str | None:
    if isinstance(target, ast.Attribute):
        owner = _spelling(target.value)
        return owner and f"{owner}.{target.attr}"
    return getattr(target, "id", None)
