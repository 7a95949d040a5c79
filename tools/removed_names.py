"""Lists the public names that libraries had in TF1's days and lack today.

    python tools/removed_names.py OLD_PYTHON

OLD_PYTHON is a TF 1.15 environment. A library's rows are renewed if both Pythons have it, and
keep the names that other old versions had.
"""

import importlib.util
import json
import subprocess
import sys
import types
import warnings
from pathlib import Path

TABLE = Path(__file__).parents[1] / "rules/tf2migrate_rules/data/removed_names.json"
MODULES = {
    "numpy": "fft linalg ma random testing lib.arraypad lib.arraysetops lib.function_base "
    "lib.histograms lib.index_tricks lib.nanfunctions lib.npyio lib.polynomial lib.shape_base "
    "lib.twodim_base lib.type_check lib.ufunclike lib.utils",
    "scipy": "cluster.hierarchy cluster.vq fftpack integrate interpolate io linalg misc ndimage "
    "optimize signal sparse sparse.linalg spatial spatial.distance special stats",
    "sklearn": "cluster datasets decomposition ensemble linear_model manifold metrics "
    "model_selection neighbors preprocessing svm utils",
    "pandas": "",
    "networkx": "",
    "matplotlib": "cm mlab pyplot",
}
FOUND_BY_CHECKS = {"pandas.value_counts"}


def public_names():
    found = {}
    for library in filter(importlib.util.find_spec, MODULES):
        for dotted in (library, *(f"{library}.{part}" for part in MODULES[library].split())):
            module = importlib.import_module(dotted)
            found[dotted] = [
                name
                for name in getattr(module, "__all__", dir(module))
                if not name.startswith("_")
                if not isinstance(getattr(module, name, module), types.ModuleType)
            ]
    return found


def is_gone(module, name):
    try:
        return not hasattr(module, name)
    except ImportError:
        return True


def with_own_rule():
    from tf2migrate.engine import all_rules

    rules = (rule for rule in all_rules() if rule.id != "lost-library-name")
    return {name for rule in rules for name in rule.symbols} | FOUND_BY_CHECKS


def main(old_python):
    listed = subprocess.run([old_python, __file__], capture_output=True, check=True).stdout
    removed, handled = json.loads(TABLE.read_text()), with_own_rule()
    for dotted, names in json.loads(listed).items():
        if importlib.util.find_spec(dotted.partition(".")[0]):
            module = importlib.util.find_spec(dotted) and importlib.import_module(dotted)
            known = (*names, *removed.get(dotted, "").split())
            unhandled = {name for name in known if f"{dotted}.{name}" not in handled}
            removed[dotted] = " ".join(sorted(name for name in unhandled if is_gone(module, name)))
            if dotted.startswith("numpy.lib."):  # Of most names, only the module went private.
                gone = set(removed[dotted].split())
                lost = {name for name in gone if is_gone(sys.modules["numpy"], name)}
                removed[dotted] = " ".join(sorted(lost))
                removed[f"{dotted}>numpy"] = " ".join(sorted(gone - lost))
            print("renewed", dotted)
    rows = {dotted: names for dotted, names in removed.items() if names}
    TABLE.write_text(json.dumps(rows, indent=1) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:]:
        main(sys.argv[1])
    else:
        print(json.dumps(public_names()))
