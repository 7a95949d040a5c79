"""Reads the top-level definitions of the support package from its source, without importing it."""

import ast
import functools
import graphlib
import re
import symtable
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

# Above a statement that is written only if one of these is in use: `# if-used: reset, Saver(name)`.
MARKER = re.compile(r"(?m)^ *# if-used: (.*)\n")
# Above a class whose objects go where the analysis does not follow them, as into a pickle.
KEPT_WHOLE = re.compile(r"(?m)^# kept-whole: .*\n")
# Above a function whose result is a library's object, so that its methods are none of ours.
FOREIGN = re.compile(r"(?m)^# foreign: .*\n")


@dataclass(frozen=True)
class Import:
    """One imported name: `import module`, or `from module import member`."""

    module: str
    member: str = ""
    alias: str = ""

    @property
    def bound(self) -> str:
        return self.alias or self.member or self.module.partition(".")[0]


@dataclass(eq=False)
class Part:
    """A top-level statement with the comments above it."""

    module: str
    names: tuple[str, ...]
    node: ast.stmt
    lines: list[str]
    first_line: int
    imports: list[Import]

    def text(self) -> str:
        return without_markers("".join(self.lines)).strip()


def without_markers(text: str) -> str:
    return MARKER.sub("", KEPT_WHOLE.sub("", FOREIGN.sub("", text)))


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def bound_names(node: ast.stmt) -> tuple[str, ...]:
    """The names that a top-level statement defines, imports aside."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return (node.name,)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = (n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name))
        return tuple(name.id for name in names if isinstance(name.ctx, ast.Store))
    inner = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.stmt))
    return tuple(name for child in inner for name in bound_names(child))


def imports_of(tree: ast.Module) -> Iterator[Import]:
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, "", alias.asname or "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            yield from (Import(module, alias.name, alias.asname or "") for alias in node.names)


def _split(module: str, source: str, tree: ast.Module) -> list[Part]:
    lines = source.splitlines(keepends=True)
    imports = [found for found in imports_of(tree) if not found.module.startswith("tf2migrate.")]
    parts: list[Part] = []
    done = 0
    for node in tree.body:
        own = lines[done : last_line(node)]
        if names := bound_names(node):
            parts.append(Part(module, names, node, own, done + 1, imports))
        elif parts and not isinstance(node, ast.Import | ast.ImportFrom):
            # A registration or the like belongs to the definition above it.
            parts[-1].lines += own
        done = last_line(node)
    return parts


class Library:
    """A folder of modules whose top-level definitions are copied into users' projects."""

    def __init__(self, package: str, folder: Path) -> None:
        self.package, self.folder = package, folder
        self._parsed: dict[str, tuple[ast.Module, list[Part]]] = {}

    @functools.cached_property
    def sources(self) -> dict[str, str]:
        paths = sorted(self.folder.rglob("[!_]*.py"), key=lambda path: path.name)
        dotted = (".".join(path.relative_to(self.folder).with_suffix("").parts) for path in paths)
        return {
            f"{self.package}.{name}": path.read_text("utf-8")
            for name, path in zip(dotted, paths, strict=True)
        }

    @functools.cached_property
    def _line_starters(self) -> dict[str, list[str]]:
        """For each word that starts a line or follows `def` or `class` there, its modules."""
        modules: dict[str, list[str]] = {}
        for module, source in self.sources.items():
            for word in re.findall(r"\n(?:def |class )?(\w+)", source):
                modules.setdefault(word, []).append(module)
        return modules

    def parsed(self, module: str) -> tuple[ast.Module, list[Part]]:
        if module not in self._parsed:
            tree = ast.parse(self.sources[module])
            self._parsed[module] = tree, _split(module, self.sources[module], tree)
        return self._parsed[module]

    def find(self, name: str) -> Part | None:
        """Parses only the module that defines `name`: all take longer than checking a file."""
        modules = self._line_starters.get(name, ())
        return next((p for m in modules for p in self.parsed(m)[1] if name in p.names), None)


SUPPORT = Library("tf2migrate.support", Path(__file__).parents[1] / "support")
find_part = functools.cache(SUPPORT.find)


@functools.cache
def load_parts() -> Mapping[str, Part]:
    """Every top-level name of the package, in an order in which the definitions can run."""
    trees = {module: SUPPORT.parsed(module)[0] for module in SUPPORT.sources}
    needs = {
        module: [found.module for found in imports_of(tree) if found.module in trees]
        for module, tree in trees.items()
    }
    parts: dict[str, Part] = {}
    for module in graphlib.TopologicalSorter(needs).static_order():
        for part in SUPPORT.parsed(module)[1]:
            for name in part.names:
                if parts.setdefault(name, part) is not part:
                    raise ValueError(f"{module} defines {name}, which is already a support name")
    return parts


def _quoted_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        for inner in ast.walk(annotation) if annotation else ():
            if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
                yield from re.findall(r"(?<![\w.])\w+", inner.value)


@functools.cache
def global_names(source: str) -> frozenset[str]:
    """The module-level names that a piece of source reads."""
    tree = ast.parse(source)
    found = set(_quoted_names(tree))
    # From Python 3.14 on, the tables lack what the annotations of local names mention.
    annotations = (node.annotation for node in ast.walk(tree) if isinstance(node, ast.AnnAssign))
    found.update(n.id for one in annotations for n in ast.walk(one) if isinstance(n, ast.Name))
    tables = [symtable.symtable(source, "support", "exec")]
    for table in tables:
        tables += table.get_children()
        # A class body may read a global and then bind the same name, as in `name = name`.
        open_scope = table.get_type() != "function"
        found |= {
            symbol.get_name()
            for symbol in table.get_symbols()
            if symbol.is_global() or (open_scope and symbol.is_referenced())
        }
    return frozenset(found)


def definition_of(name: str) -> tuple[ast.stmt | None, bool]:
    """The definition behind a name, and whether the name is an instance of that class."""
    part = find_part(name)
    if part is None or not isinstance(part.node, ast.Assign | ast.AnnAssign):
        return (part.node if part else None), False
    match part.node.value:
        case ast.Name(id=other):
            return definition_of(other)
        case ast.Call(func=ast.Name(id=other)):
            made_by, _ = definition_of(other)
            if isinstance(made_by, ast.ClassDef):
                return made_by, True
    return None, False


@functools.cache
def lineage(node: ast.stmt | None) -> tuple[ast.ClassDef, ...]:
    if not isinstance(node, ast.ClassDef):
        return ()
    bases = (definition_of(ast.unparse(base))[0] for base in node.bases)
    return (node, *(ancestor for base in bases for ancestor in lineage(base)))


def decorators(node: ast.FunctionDef | ast.ClassDef) -> set[str]:
    return {ast.unparse(d).partition("(")[0].rpartition(".")[2] for d in node.decorator_list}
