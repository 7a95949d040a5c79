"""Loads this folder as a package of its own and starts its server."""

import importlib
import importlib.util
import os
import sys

PACKAGE = "_tf2migrate_probe"


def main() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != folder]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec and spec.loader
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[PACKAGE])
    importlib.import_module(PACKAGE + ".server").serve(sys.argv[1], as_tf1="--as-tf1" in sys.argv)


if __name__ == "__main__":
    main()
