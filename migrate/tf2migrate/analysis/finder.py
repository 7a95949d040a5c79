"""Maps imports to project files, as Python would from an entry's folder."""

from __future__ import annotations

import ast
import copy
import functools
import posixpath
import re
import sys
from collections.abc import Iterator

from tf2migrate.source import Project, SourceError

SUPPORT_MODULE = "tf2_support"
BRIDGE_MODULE = "tf1_bridge"
# A folder without `__init__.py` does not hide these.
_INSTALLED = sys.stdlib_module_names | {"tensorflow", "keras", "numpy", "scipy", "sklearn"}
_SOURCE_FOLDERS = ("lib", "python", "src")


def _parents(path: str) -> list[str]:
    parts = path.split("/")[:-1]
    return ["/".join(parts[:count]) for count in range(len(parts), 0, -1)]


def package_folder(path: str) -> str | None:
    """The folder of a package, given its `__init__.py` or itself. None for a plain module."""
    if posixpath.basename(path) == "__init__.py":
        return posixpath.dirname(path) or "."
    return None if path.endswith((".py", ".ipynb")) else path


def is_support_module(name: str) -> bool:
    """Beside a support file that cannot grow, the next one has a number in its name."""
    return bool(re.fullmatch(rf"({SUPPORT_MODULE}|{BRIDGE_MODULE})(_\d+)?", name))


def imports_support(node: ast.AST) -> bool:
    module = node.module if isinstance(node, ast.ImportFrom) else None
    return (module or "").rpartition(".")[2] == SUPPORT_MODULE


def is_import_call(node: ast.AST) -> bool:
    callee = getattr(node, "func", None)
    name = getattr(callee, "id", None) or getattr(callee, "attr", None)
    return (
        isinstance(node, ast.Call) and bool(node.args) and name in ("__import__", "import_module")
    )


def constant_prefix(name: ast.expr) -> str:
    """The start of a computed name: "models." in `"models." + kind`."""
    while isinstance(name, ast.BinOp | ast.JoinedStr | ast.Call | ast.Attribute):
        name = next(c for c in ast.iter_child_nodes(name) if isinstance(c, ast.expr))
    text = name.value if isinstance(name, ast.Constant) else ""
    return re.split(r"[%{]", text)[0] if isinstance(text, str) else ""


def _as_assigned(node: ast.expr, tree: ast.Module) -> ast.expr:
    """What a name was set to, if that happens in one place."""
    assignments = (n for n in ast.walk(tree) if isinstance(n, ast.Assign))
    values = [n.value for n in assignments if ast.unparse(n.targets[0]) == ast.unparse(node)]
    is_built = len(values) == 1 and not isinstance(values[0], ast.Constant)
    return values[0] if is_built else node


class ModuleFinder:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.exists = functools.cache(project.exists)
        self.folders = {folder for path in project.paths for folder in _parents(path)}
        self.is_one_file = len(project.paths) == 1
        self.roots = [""]
        self._namesakes: dict[str, list[str]] = {}
        self.at = functools.cache(self._at)
        self._text_of = functools.lru_cache(maxsize=2048)(project.text_of)

    def for_entry(self, entry: str) -> ModuleFinder:
        finder = copy.copy(self)
        finder.roots = list(dict.fromkeys([posixpath.dirname(entry), "", *_parents(entry)]))
        return finder

    def _at(self, stem: str) -> str | None:
        """The file, or else the folder, for a path without its suffix."""
        stem = posixpath.normpath(stem)
        files = (posixpath.normpath(f"{stem}/__init__.py"), f"{stem}.py")
        found = filter(self.exists, files)
        is_folder = stem in self.folders or (self.is_one_file and self.exists(stem))
        return next(found, stem if is_folder else None)

    def top_level(self, dotted: str, importer: str, anywhere: bool) -> str | None:
        """Where the first name in `dotted` is. After `sys.path` edits, the nearest will do."""
        name, _, rest = dotted.partition(".")
        if is_support_module(name):
            return None
        # Python 2 also looked beside the importer.
        for root in (*self.roots, posixpath.dirname(importer)):
            found = self.at(posixpath.join(root, name))
            if found and found.endswith(".py") and (found != importer or root in self.roots):
                return found
        if name in _INSTALLED:
            return None
        for root in self.roots:
            folder = self.at(posixpath.join(root, name))
            if folder and (not rest or self.at(f"{folder}/{rest.partition('.')[0]}")):
                return folder
        files = [path for path in self._in_any_folder(name) if anywhere or self._is_installed(path)]
        nearness = [len(posixpath.commonpath([path, importer])) for path in files]
        nearest = max(nearness, default=0)
        return files[nearness.index(nearest)] if nearness.count(nearest) == 1 else None

    def _is_installed(self, path: str) -> bool:
        """Whether setup.py or PYTHONPATH may well offer it, as they do a package under `src`."""
        package = package_folder(path)
        outer = posixpath.dirname(package or path)
        if self.exists(posixpath.join(outer, "__init__.py")):
            return False
        return bool(package) or posixpath.basename(outer) in _SOURCE_FOLDERS

    def _in_any_folder(self, name: str) -> list[str]:
        if name not in self._namesakes:
            matches = {self.at(f"{folder}/{name}") for folder in self.folders}
            self._namesakes[name] = sorted(p for p in matches if p and p.endswith(".py"))
        return self._namesakes[name]

    def files_along(self, dotted: str, level: int, importer: str, anywhere: bool) -> Iterator[str]:
        """The files that importing a dotted name runs."""
        names = dotted.split(".")
        if any(map(is_support_module, names)):
            return
        if level:
            folder = posixpath.normpath(posixpath.join(importer, *[".."] * level))
            found: str | None = self.at(folder) or folder
        else:
            found, names = self.top_level(dotted, importer, anywhere), names[1:]
        for name in [*names, None]:
            if found and found.endswith(".py"):
                yield found
            package = found and package_folder(found)
            if not package or not name:
                return
            found = self.at(posixpath.join(package, name))

    def candidates(self, call: ast.Call, tree: ast.Module) -> list[str]:
        """The modules that an import by a computed name may give.

        They are those on the path, or under the name's constant start, that define all that
        the code takes from the result.
        """
        if isinstance(call.args[0], ast.Constant):
            return [str(call.args[0].value)]
        holders = {
            ast.unparse(node.targets[0])
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign) and node.value is call
        }
        used = {
            node.attr
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute)
            and (node.value is call or ast.unparse(node.value) in holders)
        }
        name_text = _as_assigned(call.args[0], tree)
        prefix = constant_prefix(name_text)
        package = prefix.rpartition(".")[0]
        texts = [n.value for n in ast.walk(name_text) if isinstance(n, ast.Constant)]
        has_computed_package = not package and any("." in str(text) for text in texts)
        found = self._in_packages(used) if used and has_computed_package else []
        for root in (*self.roots[:2], *self._added_to_path(tree)) if used else ():
            for name in self.project.modules_in(posixpath.join(root, *package.split("."))):
                dotted = f"{package}.{name}".lstrip(".")
                path = self.at(posixpath.join(root, *dotted.split(".")))
                if path and dotted.startswith(prefix) and self._defines(path, used):
                    found.append(dotted)
        if used and not found:
            found = self._beside_default(tree, used)
        return list(dict.fromkeys(found))

    def _beside_default(self, tree: ast.Module, used: set[str]) -> list[str]:
        """The modules of the package that a flag's `default="models.small"` names one of."""
        keywords = (node for node in ast.walk(tree) if isinstance(node, ast.keyword))
        defaults = {getattr(k.value, "value", None) for k in keywords if k.arg == "default"}
        modules = self._in_packages(used) if defaults else []
        packages = {dotted.rpartition(".")[0] for dotted in modules if dotted in defaults}
        return [dotted for dotted in modules if dotted.rpartition(".")[0] in packages]

    def _in_packages(self, used: set[str]) -> list[str]:
        """The modules in folders below the entry that define some names."""
        paths = (p for p in self.project.paths if p.endswith(".py") and self._defines(p, used))
        below = (posixpath.relpath(path, self.roots[0] or ".") for path in paths)
        return [p[:-3].replace("/", ".") for p in below if "/" in p and not p.startswith("..")]

    def _added_to_path(self, tree: ast.Module) -> list[str]:
        """The folders beside the entry that a module's edits of `sys.path` name."""
        edits = (s for s in tree.body if isinstance(s, ast.Expr) and "sys.path" in ast.unparse(s))
        texts = (getattr(node, "value", None) for edit in edits for node in ast.walk(edit))
        named = (posixpath.join(self.roots[0], text) for text in texts if isinstance(text, str))
        return [folder for folder in map(posixpath.normpath, named) if folder in self.folders]

    def _defines(self, path: str, names: set[str]) -> bool:
        try:
            text = self._text_of(path)
        except SourceError:
            return False
        return all(re.search(rf"^(def +|class +)?{name} *[(:=]", text, re.M) for name in names)
