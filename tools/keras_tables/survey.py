"""Prints the names, signatures and members of one installed Keras, as JSON.

    PYTHON survey.py PACKAGE [PRIVATE_PACKAGE]

Runs on Python 3.7 and later.
"""

import contextlib
import importlib
import inspect
import json
import pkgutil
import sys
import types

DEEPEST = 4
CLASSES = ("models.Sequential", "layers.Layer", "optimizers.Adam", "callbacks.Callback")
# Other backends, and what Keras never offered to programs.
SKIPPED = ("theano", "cntk", "_v1", "_v2", "testing_utils", "test_utils", "src", "protobuf")


def is_of_keras(value):
    is_module = isinstance(value, types.ModuleType)
    home = value.__name__ if is_module else getattr(value, "__module__", None)
    return "keras" in str(home) or str(home).startswith("tensorflow.python.ops.init_ops")


def walk(module, prefix, is_public):
    for name in sorted(dir(module)):
        value = getattr(module, name, None)
        if name.startswith("_") or name.endswith(SKIPPED) and name.islower() and not prefix:
            continue
        if isinstance(value, types.ModuleType):
            if not is_of_keras(value) or name.startswith(SKIPPED):
                continue
            yield prefix + name, value
            is_inner = value.__name__.endswith("." + prefix + name) or not prefix
            if is_inner and prefix.count(".") < DEEPEST:
                yield from walk(value, prefix + name + ".", is_public)
        elif callable(value) and (is_public or is_of_keras(value)):
            yield prefix + name, value


def default_text(value):
    is_plain = value is None or isinstance(value, (bool, int, float, str, tuple))
    return repr(value) if is_plain else "..."


def own_parameters(function):
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return ["*args", "**kwargs"]
    texts = []
    for each in signature.parameters.values():
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = "" if each.default is each.empty else "=" + default_text(each.default)
        texts += [stars + each.name + default] * (each.name != "self")
    return texts


def parameters(value):
    """A class that takes `**kwargs` also has its bases' parameters, which follow those."""
    if not isinstance(value, type):
        return own_parameters(value)
    texts = []
    for base in (base for base in value.__mro__[:-1] if "__init__" in vars(base)):
        own = own_parameters(base.__init__)
        known = {text.partition("=")[0] for text in texts}
        texts += [t for t in own if not texts or t[0] != "*" and t.partition("=")[0] not in known]
        if not any(text.startswith("**") for text in own):
            break
    return texts


def import_all(package):
    """Some modules, such as `engine.topology`, are only there once a program imports them."""
    root = importlib.import_module(package)
    if getattr(root, "__version__", "").startswith(("2.2", "2.3")) and package == "keras":
        for module in pkgutil.walk_packages(root.__path__, "keras."):
            if not any(word in module.name for word in SKIPPED):
                with contextlib.suppress(ImportError):  # Keras 2.2.4 ships a broken one.
                    importlib.import_module(module.name)
    return root


def survey(package, private=None):
    found = dict(walk(importlib.import_module(private), "", False)) if private else {}
    found.update(walk(import_all(package), "", package != "keras"))
    names = {
        name: {
            "id": id(value),
            "name": getattr(value, "__name__", "").rpartition(".")[2],
            "parameters": None if isinstance(value, types.ModuleType) else parameters(value),
        }
        for name, value in found.items()
    }
    members = {}
    for name in CLASSES:
        made = found[name]()
        members[name] = {
            member: own_parameters(getattr(type(made), member))
            if inspect.isfunction(getattr(type(made), member, None))
            else None
            for member in dir(made)
            if not member.startswith("_")
        }
    return {"names": names, "members": members}


if __name__ == "__main__":
    json.dump(survey(*sys.argv[1:]), sys.stdout)
