"""The names that libraries had in TF1's days and lack today, from tools/removed_names.py."""

import json
import pkgutil

_TABLE = json.loads(pkgutil.get_data("tf2migrate_rules", "data/removed_names.json") or b"")
LOST: dict[str, str] = {module: names for module, names in _TABLE.items() if ">" not in module}
MOVED = [(*modules.split(">"), names) for modules, names in _TABLE.items() if ">" in modules]
