"""Finds the names that the whole bridge has, but that a bridge written for them alone lacks.

Loading one library can put names into another, and so can looking up an earlier name.
"""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tf2migrate.bridge.bridge_file import render_bridge, sources_of

LOADERS = ("_load_tf_keras", "_load_slim", "_load_estimator", "standalone")


def names_of(table):
    """Each name and what it comes to. A module that holds links exists wherever it is opened."""
    for module, own in table.members.items():
        for word in [*own.split(), *table.links_of(module), *table.imports_of(module)]:
            end = table.route(name := f"{module}.{word}").end
            if end not in table.members or not any(map(table.links_of, table.inside(end))):
                yield name, end


def unreachable(table, names):
    """Names that load the same libraries share a bridge file."""
    shallow = dataclasses.replace(table)
    shallow.inside = lambda module: ()  # A module is to bring nothing that its members need.
    loaders, groups = {}, defaultdict(list)
    for name in sorted(names):
        if (sources := sources_of(name, shallow)) not in loaders:
            text = render_bridge([name], table=shallow)
            loaders[sources] = tuple(word for word in LOADERS if f"def {word}(" in text)
        groups[loaders[sources]].append(name)
    for loaded, group in groups.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "tf1_bridge.py").write_text(render_bridge(group, table=shallow))
            command = [sys.executable, __file__, folder, *loaded]
            yield from subprocess.check_output(command, input=json.dumps(group), text=True).split()


def print_failures(bridge, names):
    """Each module's names are tried in a process of their own."""
    modules = defaultdict(list)
    for name in names:
        modules[name.rpartition(".")[0]].append(name)
    for own in modules.values():
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0, own
            continue
        for name in own:
            try:
                bridge.resolve(name)
            except (AttributeError, ImportError):
                print(name, flush=True)
        os._exit(0)


if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    import tf1_bridge

    for loader in sys.argv[2:]:
        if loader.startswith("_load"):
            getattr(tf1_bridge, loader)()
    print_failures(tf1_bridge, json.load(sys.stdin))
