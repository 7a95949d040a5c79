"""Modules that are put together from others, and the importing of them."""

import functools
import importlib
import importlib.machinery
import importlib.util
import sys
import types
from collections.abc import Callable
from typing import Any

import tensorflow as _tf

v1 = _tf.compat.v1
_definitions: dict[str, Any] = {}
_links: dict[str, str] = {}
_sources: dict[str, list[Any]] = {}
_ABSENT = object()


def _declare(module: str) -> None:
    while module:
        _sources.setdefault(module, [])
        module = module.rpartition(".")[0]


def supply(module: str, **definitions: Any) -> None:
    """Give `module` these members."""
    _declare(module)
    _definitions.update({f"{module}.{name}": value for name, value in definitions.items()})


def link(module: str, other: str, names: str) -> None:
    """Give `module` members of `other`. "a=b" is `other.b` under the name `a`."""
    _declare(module)
    for entry in names.split():
        name, _, there = entry.partition("=")
        _links[f"{module}.{name}"] = f"{other}.{there or name}".lstrip(".")


def forward(module: str, *sources: Any) -> None:
    """Take the other members of `module` from these modules, or from functions that load them."""
    _declare(module)
    _sources[module] += sources


def _member_of(source: Any, name: str) -> Any:
    found = getattr(source, name, _ABSENT)
    if found is _ABSENT and hasattr(source, "__path__"):
        if importlib.util.find_spec(submodule := f"{source.__name__}.{name}"):
            return importlib.import_module(submodule)
    return found


def _is_library(found: Any) -> bool:
    libraries = ("tensorflow", "tf_keras", "tf_slim", __name__)
    return isinstance(found, types.ModuleType) and found.__name__.startswith(libraries)


class Namespace(types.ModuleType):
    """Stands for a module of TensorFlow 1.15 or Keras 2."""

    def __init__(self, path: str, sources: list[Any]) -> None:
        super().__init__(f"{__name__}.{path}")
        vars(self).update(__path__=[], _bridge_path=path, _bridge_sources=sources)
        sys.modules[self.__name__] = self

    def _bridge_modules(self) -> list[Any]:
        sources = _sources.get(self._bridge_path) or self._bridge_sources
        return [s if isinstance(s, types.ModuleType) else s() for s in sources]

    def __getattr__(self, name: str) -> Any:
        path = f"{self._bridge_path}.{name}"
        if name == "__all__":
            return [name for name in dir(self) if name[0] != "_" and hasattr(self, name)]
        if name.startswith("__") and path not in _definitions:
            raise AttributeError(name)
        modules = self._bridge_modules()
        if path in _definitions:
            return _definitions[path]
        if path in _links:
            return resolve(_links[path])
        inner = []
        for module in modules if not _sources.get(path) else ():
            found = _member_of(module, name)
            if _is_library(found):
                inner.append(found)
            elif found is not _ABSENT and not inner:
                return found
        if not inner and path not in _sources:
            raise AttributeError(
                f"module {self._bridge_path!r} has no attribute {name!r} in the bridge. "
                "`tf2migrate convert --bridge all` adds it, or says why it cannot."
            )
        return vars(self).setdefault(name, Namespace(path, inner))

    def __setattr__(self, name: str, value: Any) -> None:
        """A program that patches a private module means to change what TensorFlow does."""
        is_private = self._bridge_path.startswith("tensorflow.python.")
        if is_private and not name.startswith("__") and not isinstance(value, Namespace):
            for module in self._bridge_modules():
                setattr(module, name, value)
        super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        paths = (path.rpartition(".") for path in [*_definitions, *_links, *_sources])
        names = {name for module, _, name in paths if module == self._bridge_path}
        if modules := self._bridge_modules():
            names.update(getattr(modules[0], "__all__", None) or dir(modules[0]))
        return sorted(names.union(vars(self)))


def resolve(path: str) -> Any:
    """What a dotted name of TensorFlow 1.15, Keras 2 or another library stands for."""
    first, *rest = path.split(".")
    top = _tops.get(first) or importlib.import_module(first)
    return functools.reduce(getattr, rest, top)


class _Importer:
    """Lets `import` reach the namespaces as submodules of this file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith(tuple(f"{top.__name__}." for top in _tops.values())):
            return None
        try:
            module = resolve(name.removeprefix(f"{__name__}."))
        except AttributeError:
            return None
        loader: Any = self
        spec = importlib.machinery.ModuleSpec(name, loader, loader_state=module)
        return spec if isinstance(module, types.ModuleType) else None

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        sys.modules[module.__name__] = module.__spec__.loader_state


def once_per_process(change: Callable[[], Any]) -> Callable[[], Any]:
    """For a change to a library, which a second copy of this file must not repeat."""
    results = vars(_tf).setdefault("_tf1_bridge_changes", {})

    @functools.wraps(change)
    def changed() -> Any:
        if change.__name__ not in results:
            results[change.__name__] = change()
        return results[change.__name__]

    return changed


def private(name: str) -> Any:
    """A private module of the installed TensorFlow."""
    return importlib.import_module(f"tensorflow.python.{name}")


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Route `owner.name` through the decorated function, which gets the original first."""

    def install(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return replacement(original, *args, **kwargs)

        setattr(owner, name, wrapper)

    return install


tf = tensorflow = Namespace("tensorflow", [v1])
keras = Namespace("keras", [])
tf2 = Namespace("tf2", [_tf, tensorflow])  # For programs that reach TF1 through tf.compat.v1.
_tops = {"tensorflow": tensorflow, "keras": keras, "tf2": tf2}
__path__: list[str] = []
sys.meta_path.insert(0, _Importer())
supply("tensorflow", __version__="1.15.5", VERSION="1.15.5", __file__=_tf.__file__)
supply("tensorflow", __git_version__=v1.GIT_VERSION, __compiler_version__=v1.COMPILER_VERSION)
supply("tensorflow.version", VERSION="1.15.5")
supply("tensorflow.keras", __version__="2.2.4-tf")
supply("keras", __version__="2.2.4")
supply("tf2", __version__=_tf.__version__)
link("tensorflow.compat", "", "v1=tensorflow")
link("tf2.compat", "", "v1=tensorflow")
link("tf2", "tensorflow", "core python")
forward("tensorflow.python", sys.modules["tensorflow.python"])
forward("tensorflow.core", sys.modules["tensorflow.core"])
