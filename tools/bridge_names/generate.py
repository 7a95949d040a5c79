"""Compares real TF 1.15 and Keras 2.2.4 with the bridge, and writes bridge/names.json.

    OLD_PYTHON tools/bridge_names/survey.py SURVEY
    python tools/bridge_names/generate.py SURVEY

Where the old libraries had one object under several names, all become links to one that the bridge
has. The table also says which methods and arguments are gone.
"""

import dataclasses
import inspect
import json
import sys
import types
import warnings
from importlib import import_module

import tensorflow
from isolation import names_of, unreachable
from survey import describe, parameters
from tf_keras.src.utils.version_utils import swap_class

from tf2migrate.bridge.bridge_file import render_whole_bridge
from tf2migrate.bridge.name_table import TABLE, NameTable, entries
from tf2migrate.bridge.supplies import DEFINED, FORWARDED, LINKED

ABSENT = object()
DEFINED_NAMES = {f"{module}.{name}" for module in DEFINED for name in entries(DEFINED[module])}
OTHER_LIBRARIES = {"copy", "json", "numpy", "os", "warnings"}  # What `import *` is relied on for.


def load_bridge(table):
    bridge = sys.modules["tf1_bridge"] = types.ModuleType("tf1_bridge")
    exec(compile(render_whole_bridge(table), "tf1_bridge.py", "exec"), vars(bridge))

    def find(name):
        try:
            return bridge.resolve(name)
        except (AttributeError, ImportError):
            return ABSENT

    return find


def add_link(links, name, target):
    (module, _, word), (other, _, there) = name.rpartition("."), target.rpartition(".")
    words = links.setdefault(module, {}).get(other, "").split()
    links[module][other] = " ".join(sorted([*words, word if word == there else f"{word}={there}"]))


def preference(name):
    """The best name of an object is the first in this order."""
    is_stale = name.startswith("tensorflow.python.") or ".compat.v2." in name
    is_chosen = name in DEFINED_NAMES or (name in LINKED and not name.startswith("keras."))
    return not is_chosen, is_stale, name in LINKED, ".contrib." in name, name.count("."), name


def compare_calls(table, name, old, new):
    if not old or not new:
        return
    if not new["more"][1]:
        known = {*new["positional"], *new["named"]}
        if lost := [word for word in old["positional"] + old["named"] if word not in known]:
            table.lost_keywords[name] = " ".join(lost)
    # A parameter that was only renamed keeps its place; one that moved does not.
    count = 0
    for was, now in zip(old["positional"], new["positional"], strict=False):
        if was != now and (was in new["positional"] or now in old["positional"]):
            break
        count += 1
    if count < len(old["positional"]) and not (new["more"][0] and count == len(new["positional"])):
        table.positions[name] = count


def compare(table, name, old, value):
    if inspect.isclass(value):  # In graph mode, tf-keras changes the bases of its classes.
        for module in ("base_layer", "training"):
            kinds = [import_module(f"tf_keras.src.engine.{module}{v}") for v in ("", "_v1")]
            new, v1 = (
                getattr(kind, "Model" if module == "training" else "Layer") for kind in kinds
            )
            if issubclass(value, new):
                value = swap_class(value, new, v1, use_v2=False)
    value = type(tensorflow.constant(0)) if value is tensorflow.Tensor else value
    new = describe(value)
    compare_calls(table, name, old["call"], new["call"])
    if "members" not in old or not inspect.isclass(value) or "DESCRIPTOR" in old["members"]:
        return
    lost = [member for member in old["members"] if not has_member(value, member)]
    if lost:
        table.lost_members[name] = " ".join(lost)
    for member, call in old["members"].items():
        if call and member not in lost and inspect.isfunction(getattr(value, member, None)):
            compare_calls(table, f"{name}.{member}", call, parameters(getattr(value, member)))


def has_member(kind, name):
    """Also where what was a property is now an attribute that a method sets."""
    functions = (f for base in kind.__mro__ for f in vars(base).values() if inspect.isfunction(f))
    setters = (inspect.unwrap(f) for f in functions if f.__name__ == "__init__")
    return hasattr(kind, name) or any(name in f.__code__.co_names for f in setters)


def is_from_old_keras(value):
    """TensorFlow keeps a partial copy of Keras, whose classes do not mix with those of tf-keras."""
    return str(getattr(value, "__module__", "")).startswith("tensorflow.python.keras")


def private_definitions():
    """For each name of a function or class in today's private modules, the modules with one."""
    homes = {}
    for path, module in list(sys.modules.items()):
        path = path.replace("tf_keras.src", "tensorflow.python.keras")
        for name, value in list(vars(module).items()) if path.startswith("tensorflow.py") else ():
            is_defined = inspect.isclass(value) or inspect.isfunction(value)
            if is_defined and value.__module__ == module.__name__ and not is_from_old_keras(value):
                homes.setdefault(name, set()).add(path)
    return homes


def moved(names, is_stale, definitions, find):
    """The new name of a private function or class, if there is just one of its name."""
    for name in sorted(names):
        is_keras, word = is_stale or "keras." in name, name.rpartition(".")[2]
        homes = [home for home in definitions.get(word, ()) if (".keras." in home) == is_keras]
        if len(homes) == 1 and name.startswith(("keras.", "tensorflow.python.")):
            return {f"{homes[0]}.{word}": find(f"{homes[0]}.{word}")}
    return {}


def hollow_packages(survey, links):
    """The parts of contrib of which the bridge has little but what they imported from elsewhere."""
    chosen, hollow = [f"{name}." for name in (*DEFINED, *FORWARDED, *LINKED)], []
    for module, found in survey["modules"].items():
        is_part = module.rpartition(".")[0] == "tensorflow.contrib"
        if is_part and not any(name.startswith(f"{module}.") for name in chosen):
            shown = [f"{module}.{word}" for word in found if "object" in found[word]]
            if 4 * sum(name in links for name in shown) <= len(shown):
                hollow.append(f"{module}.")
    return tuple(hollow)


def chosen_links():
    table = NameTable()
    for name, target in LINKED.items():
        add_link(table.links, name, target)
    return table


def generate(survey):
    """Builds the table again without the names that fail on their own, until none does."""
    find, tried, failed = load_bridge(chosen_links()), set(), set()
    while True:
        table = build(survey, lambda name: ABSENT if name in failed else find(name), failed)
        untried = set(names_of(table)) - tried
        tried |= untried
        if not (new := set(unreachable(table, {name for name, _ in untried}))):
            return table
        print("Not there on their own:", *sorted(new))
        failed.update(new)


def build(survey, find, failed):
    table = chosen_links()
    members = {module: set() for module in survey["modules"] if find(module) is not ABSENT}
    members["tf2"] = {name for name in dir(tensorflow) if name[0] != "_"} - {"core", "python"}
    for module in (m for m in (*DEFINED, *FORWARDED) if not m.startswith("tf2")):
        members.setdefault(module, set()).update(entries(DEFINED.get(module, "")))
    for target in LINKED.values():
        module, _, word = target.rpartition(".")
        assert find(target) is not ABSENT, target
        members.setdefault(module, set()).add(word)
    aliases, links, module_links, imported = {}, dict(LINKED), {}, {}
    for module, found in survey["modules"].items():
        for word, entry in found.items():
            name = f"{module}.{word}"
            if name in survey["modules"]:  # `import` gives the submodule.
                continue
            if name in LINKED or name in FORWARDED or name in DEFINED:
                aliases.setdefault(entry.get("object"), []).append(name)
            elif name in failed and "object" not in entry:
                continue
            elif "imported" in entry:
                imported[name] = entry["imported"]
            elif "module" in entry:
                module_links[name] = entry["module"]
            elif module.startswith("keras") and entry.get("library") in OTHER_LIBRARIES:
                links[name] = entry["library"]
            elif entry.get("object"):
                aliases.setdefault(entry["object"], []).append(name)
            elif find(name) is not ABSENT:
                members[module].add(word)
    aliases.pop(None, None)
    definitions = private_definitions()
    for key, names in aliases.items():
        values = {name: find(name) for name in sorted(names, key=preference)}
        # A library may have a submodule where there was a function of that name.
        values |= {name: ABSENT for name in values if inspect.ismodule(values[name])}
        stale = [name for name in values if is_from_old_keras(values[name])]
        stale = [name for name in stale if name.startswith("tensorflow.python.")]
        values |= dict.fromkeys(stale, ABSENT)
        if all(value is ABSENT for value in values.values()):
            values |= moved(names, bool(stale), definitions, find)
        best = next((name for name in values if values[name] is not ABSENT), None)
        for name, value in values.items() if best else ():
            is_own = name in DEFINED_NAMES or (".compat.v2." in best + name and value is not ABSENT)
            if name in LINKED:
                continue
            if value is values[best] or is_own:
                module, _, word = name.rpartition(".")
                members.setdefault(module, set()).add(word)
                if ".compat.v2." not in name:
                    compare(table, name, survey["objects"][key], value)
            else:
                links[name] = best
    hollow = hollow_packages(survey, links)
    links = {name: target for name, target in links.items() if not name.startswith(hollow)}
    module_links = {name: to for name, to in module_links.items() if not name.startswith(hollow)}
    for name in links:
        members.setdefault(name.rpartition(".")[0], set())
    links |= {name: target for name, target in module_links.items() if target in members}
    for name in [*members, *links]:
        while name := name.rpartition(".")[0]:
            members.setdefault(name, set())
    # A link under a module's name would hide that module, and could lead back to itself.
    for name in sorted(links.keys() - LINKED.keys() - members.keys()):
        add_link(table.links, name, links[name])
    for name, target in sorted(imported.items()):
        if name.rpartition(".")[0] in members and (target in members or target in OTHER_LIBRARIES):
            add_link(table.imports, name, target)
    table.members = {module: " ".join(sorted(words)) for module, words in members.items()}
    for module in members.keys() & survey["names"].keys():
        names = sorted(survey["names"][module])
        lost = (word for word in names if not table.route(f"{module}.{word}").is_found)
        table.lost_names[module] = " ".join(lost)
    return table


def as_text(table):
    """JSON with one line for each module or name."""
    sections = []
    for title, rows in dataclasses.asdict(table).items():
        lines = (f'  "{key}": {json.dumps(rows[key], sort_keys=True)}' for key in sorted(rows))
        sections.append(f' "{title}": {{\n' + ",\n".join(lines) + "\n }")
    return "{\n" + ",\n".join(sections) + "\n}\n"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with open(sys.argv[1]) as file:
        TABLE.write_text(as_text(generate(json.load(file))))
