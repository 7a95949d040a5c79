"""The embedded default: shows the program the TF 1.15 of the bridge.

Only imports in the program's own files are redirected; libraries see the real TensorFlow.
"""

from __future__ import annotations

import builtins
import importlib
import linecache
import os
import sys
import types
from typing import Any

from ..sites import Sources
from . import old_results, removed_names

BRIDGE = "tf1_bridge_embedded"
_used: set[str] = set()


class _NotedDefinitions(dict):  # type: ignore[type-arg]
    """Notes which of the bridge's own definitions are looked up."""

    def __getitem__(self, name: str) -> Any:
        if "__" not in name and not name.endswith("VERSION"):
            _used.add(name.replace("tensorflow.", "", 1))
        return super().__getitem__(name)


def stand_ins_used() -> list[str]:
    """The names that the program got from tf2migrate's code, and not from a library."""
    return sorted(_used)


def _bridge_source() -> str:
    """This Python need not have tf2migrate, so the modules that write the file load by path."""
    root = os.path.abspath(os.path.join(os.path.dirname(__file__), *[os.pardir] * 3))
    before = set(sys.modules)
    for parts in ((), ("bridge",), ("rewrite",)):
        package = types.ModuleType(".".join(("tf2migrate", *parts)))
        package.__path__ = [os.path.join(root, *parts)]
        sys.modules.setdefault(package.__name__, package)
    try:
        return str(importlib.import_module("tf2migrate.bridge.bridge_file").render_whole_bridge())
    finally:
        for name in set(sys.modules) - before:
            if name.startswith("tf2migrate"):
                del sys.modules[name]


def prepare() -> None:
    source, path = _bridge_source(), f"<{BRIDGE}>"
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    bridge = sys.modules[BRIDGE] = types.ModuleType(BRIDGE)
    bridge.__file__ = path
    exec(compile(source, path, "exec", dont_inherit=True), vars(bridge))
    vars(bridge)["_plain_reads"] = lambda variable: []  # A port may take either side of a race.
    vars(bridge)["_definitions"] = _NotedDefinitions(bridge._definitions)


def install(sources: Sources) -> None:
    old_results.install(sources)
    plain_import = builtins.__import__

    def redirect(name: str, globals: Any = None, locals: Any = None, *args: Any, **kw: Any) -> Any:
        fromlist = args[0] if args else kw.get("fromlist")
        level = args[1] if len(args) > 1 else kw.get("level", 0)
        importer = (globals or {}).get("__file__")
        if level or not sources.owns(importer) or str(importer).endswith("tf1_bridge.py"):
            return plain_import(name, globals, locals, *args, **kw)
        top = name.partition(".")[0]
        if top not in ("keras", "tensorflow"):
            removed_names.restore(name)
            return plain_import(name, globals, locals, *args, **kw)
        try:
            module = importlib.import_module(f"{BRIDGE}.{name}")
        except ModuleNotFoundError as error:
            missing = str(error.name).replace(f"{BRIDGE}.", "")
            raise ModuleNotFoundError(f"No module named {missing!r}", name=missing) from None
        return module if fromlist else sys.modules[f"{BRIDGE}.{top}"]

    builtins.__import__ = redirect
