"""Describes the modules of real TF 1.15 and Keras 2.2.4. Runs on their Python: survey.py OUT"""

import contextlib
import importlib
import inspect
import json
import pkgutil
import re
import sys
import types

PRIVATE = re.compile(
    r"tensorflow\.(core|examples|python($|\.(client|data|debug$|debug\.wrappers|eager|estimator"
    r"|feature_column|framework|keras|layers|lib|ops|platform|pywrap_tensorflow$|saved_model"
    r"|summary|tools|training|util)))"
)
UNUSED = re.compile(r"_api\b|\.api\b|_test|test_util|\.v[12]\b|\.kernel_tests|pywrap.*internal")
NOT_ENTERED = re.compile(
    r"compat\.v1$|compat\.v2\.(compat|estimator|initializers|keras|losses|metrics|optimizers)$"
    r"|contrib\.(autograph|quantization)\b"
)
NOT_LOADED = """
    tensorflow.contrib.slim.nets tensorflow.contrib.eager tensorflow.python.debug
    tensorflow.contrib.tensorboard.plugins.projector tensorflow.python.client.timeline
    tensorflow.python.tools.freeze_graph tensorflow.python.tools.inspect_checkpoint
    tensorflow.python.tools.optimize_for_inference_lib tensorflow.python.tools.saved_model_utils
    tensorflow.python.tools.strip_unused_lib tensorflow.python.estimator.estimator
    tensorflow.contrib.learn.python.learn.learn_runner
    tensorflow.examples.tutorials.mnist.input_data"""
NO_NAME = re.compile(r"^__|_eager_fallback$")
FUTURE = {"absolute_import", "division", "print_function"}
PLAIN = (str, bytes, int, float, tuple, list, dict, set, frozenset, type(None))


def parameters(function):
    """The positional names, the keyword-only names, and whether there are *args and **kwargs."""
    while getattr(function, "_tf_decorator", None) and not inspect.isclass(function):
        function = function._tf_decorator.decorated_target
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    kinds = {p.kind.name for p in found}
    return {
        "positional": [p.name for p in found if "POSITIONAL_" in p.kind.name and p.name != "self"],
        "named": [p.name for p in found if p.kind is p.KEYWORD_ONLY],
        "more": ["VAR_POSITIONAL" in kinds, "VAR_KEYWORD" in kinds],
    }


def describe(value):
    if not inspect.isclass(value):
        return {"call": parameters(value) if inspect.isroutine(value) else None}
    members = {name: getattr(value, name, None) for name in dir(value) if name[0] != "_"}
    # A distribution has every statistic as a method, and fails for those that it lacks.
    for name in list(members):
        code = getattr(getattr(value, "_" + name, None), "__code__", None)
        if code and "NotImplementedError" in code.co_names and hasattr(value, "_call_log_prob"):
            del members[name]
    own = {name for name in vars(value) if inspect.isfunction(members.get(name))}
    calls = {name: parameters(m) if name in own else None for name, m in members.items()}
    maker = value.__new__ if value.__init__ is object.__init__ else value.__init__
    call = parameters(maker)
    if call and maker is value.__new__:
        call["positional"] = call["positional"][1:]
    return {"call": call, "members": calls}


def members(path, module):
    is_private = bool(PRIVATE.match(path)) or ".python" in path or path.startswith("keras")
    for name in sorted(set(dir(module)) - FUTURE):
        hidden = name[0] == "_" and (not is_private or ".gen_" in path or path.endswith("_pb2"))
        if not (hidden or NO_NAME.search(name)):
            with contextlib.suppress(Exception):
                value = getattr(module, name)
                yield name, value._load() if type(value).__name__ == "LazyLoader" else value


def load():
    import keras
    import tensorflow as tf

    for name in NOT_LOADED.split():
        importlib.import_module(name)
    for package in (keras, importlib.import_module("tensorflow.python.estimator")):
        for found in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            with contextlib.suppress(Exception):
                importlib.import_module(found.name)
    imported = {
        re.sub(r"^tensorflow_core\b", "tensorflow", name): module
        for name, module in sorted(sys.modules.items())
        if not UNUSED.search(name) and module
    }
    return tf, imported


def survey():
    tf, imported = load()
    modules, objects, everything, alive, used = {}, {}, {}, [], []
    homes = {
        id(module): name
        for name, module in sorted(imported.items(), reverse=True)
        if PRIVATE.match(name) or name.partition(".")[0] == "keras"
    }
    waiting = [("tensorflow", tf), ("tensorflow.contrib", imported["tensorflow.contrib"])]
    waiting += [(name, imported[name]) for name in homes.values()]
    homes.update((id(module), name) for name, module in waiting[:2])
    # These hide their submodules, which `import` reaches all the same.
    late = [(n, m) for n, m in imported.items() if n.startswith("tensorflow.contrib.")]
    late = [(name, module) for name, module in late if not NOT_ENTERED.search(name)]
    while waiting or late:
        path, module = (waiting or late).pop(0)
        parent, _, last = path.rpartition(".")
        if homes.setdefault(id(module), path) != path:
            modules.setdefault(parent, {}).setdefault(last, {"module": homes[id(module)]})
            continue
        entries = modules.setdefault(path, {})
        on_disk = (found.name for found in pkgutil.iter_modules(getattr(module, "__path__", [])))
        everything[path] = [n for n in {*dir(module), *on_disk} if not NO_NAME.search(n)]
        is_package = hasattr(module, "__path__") or path.startswith("keras")
        for name, value in members(path, module):
            alive.append(value)
            inner = f"{path}.{name}"
            if not isinstance(value, types.ModuleType):
                entries[name] = {"object": None if isinstance(value, PLAIN) else str(id(value))}
                if not isinstance(value, PLAIN) and str(id(value)) not in objects:
                    objects[str(id(value))] = describe(value)
            elif NOT_ENTERED.search(inner):
                continue
            elif not is_package:
                used += [(entries, name, value)] * (name[0] != "_")
            elif id(value) in homes:
                if homes[id(value)] != inner:
                    entries[name] = {"module": homes[id(value)]}
            elif not value.__name__.startswith("tensorflow"):
                entries[name] = {"library": value.__name__}
            elif not PRIVATE.match(inner):
                homes[id(value)] = inner
                waiting.append((inner, value))
    for entries, name, value in used:  # Only now has every module its home.
        entries[name] = {"imported": homes.get(id(value), value.__name__)}
    return {"modules": modules, "objects": objects, "names": everything}


if __name__ == "__main__":
    with open(sys.argv[1], "w") as file:
        json.dump(survey(), file)
