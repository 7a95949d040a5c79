"""Writes tf1_bridge.py for the names that programs use, and says which names it cannot have."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterable

from tf2migrate.bridge.assembly import assemble, text_of
from tf2migrate.bridge.name_table import NameTable, entries, name_table
from tf2migrate.bridge.supplies import ADVICE, DEFINED, FORWARDED
from tf2migrate.emit.support_file import import_block
from tf2migrate.emit.support_parts import bound_names, imports_of

FORMAT = 1  # Parts of one format work together. A change to how they do needs a new one.
HEADER = f'''\
"""TensorFlow 1.15 and Keras 2, as far as this program uses them, on today's TensorFlow.

Importing it switches the whole process to graph mode.

Written by tf2migrate (bridge format {FORMAT}). It is yours to edit: later runs only add to it.
"""
'''


def is_of_other_format(text: str) -> bool:
    """Whether today's parts must not be added to this bridge file."""
    stated = re.search(r"\(bridge format (\d+)\)", text)
    return stated is not None and int(stated[1]) != FORMAT


def render_bridge(
    names: Iterable[str], existing: str | None = None, table: NameTable | None = None
) -> str:
    """The text of tf1_bridge.py for these dotted names. Lacking names are passed over.

    All of `existing` is kept, and what it lacks is added at its end; SyntaxError if it is not
    Python.
    """
    return _render(_Wanted(table or name_table(), names), existing)


def sources_of(name: str, table: NameTable) -> frozenset[str]:
    """The forwarded modules and the definitions that a name brings into a bridge file."""
    wanted = _Wanted(table, [name])
    return frozenset(wanted.modules | wanted.defined)


def render_whole_bridge(table: NameTable | None = None) -> str:
    """A bridge with every name, for programs that have not been read."""
    table = table or name_table()
    wanted = _Wanted(table, ())
    wanted.links = {
        f"{module}.{name}": target
        for module in {*table.links, *table.imports}
        for name, target in (table.links_of(module) | table.imports_of(module)).items()
    }
    wanted.defined = {f"{module}.{name}" for module in DEFINED for name in entries(DEFINED[module])}
    wanted.modules = {*FORWARDED}
    return _render(wanted, None)


def is_module(name: str) -> bool:
    """Whether the dotted name is one of the bridge's modules."""
    route = name_table().route(name)
    return route.is_found and (route.end in name_table().members or route.end in FORWARDED)


def lacking(name: str) -> str | None:
    """Why the bridge cannot supply a dotted name, and what to do; None if it can."""
    route = name_table().route(name)
    if not route.is_found:
        module, _, word = route.end.rpartition(".")
        lost = name_table().lost_names.get(module)
        if module.startswith("tensorflow") and lost is not None and word not in lost.split():
            return f"TF 1.15 has no {_short(route.end)}, and neither has the bridge. Replace it."
        return _lacks(route.end)
    if route.rest and route.rest[0] in lacking_members(route.end):
        return _lacks(f"{route.end}.{route.rest[0]}")
    return None


def conflict(names: Collection[str]) -> str | None:
    """Why one program cannot have all of these names, though it could have each."""
    models = r"keras\.(layers|models|Model|Sequential|applications)\b"
    if all(any(re.match(top + models, name) for name in names) for top in ("", r"t.*\.")):
        return (
            "The bridge makes Keras 2.2.4 and tf.keras from one library, so a program can build "
            "its models with only one of them. Import all layers and models from the same one."
        )
    return None


def lacking_members(name: str) -> frozenset[str]:
    """The members that the class or module of this name had, and has not in the bridge."""
    table = name_table()
    route = table.route(name)
    lost = table.lost_members.get(route.end) or table.lost_names.get(route.end, "")
    return frozenset(() if route.rest else lost.split())


def lacking_argument(name: str, positional: int, keywords: Collection[str]) -> str | None:
    """Why the bridge cannot take such a call of a function, a class or `Class.method`."""
    table = name_table()
    route = table.route(name)
    called = ".".join([route.end, *route.rest])
    for keyword in table.lost_keywords.get(called, "").split():
        if keyword in keywords:
            return f"In the bridge, {_short(called)} has no `{keyword}`. Do without that argument."
    if positional > (count := table.positions.get(called, positional)):
        return (
            f"In the bridge, {_short(called)} takes only {count} of its arguments by position. "
            "Pass the others by keyword."
        )
    return None


def _short(name: str) -> str:
    return re.sub(r"^tensorflow\.", "tf.", name)


def _lacks(name: str) -> str:
    starts = (start for start in ADVICE if name.startswith(start))
    advice = ADVICE.get(max(starts, key=len, default=""))
    return f"The bridge has no {_short(name)}. {advice or 'Replace it, or define it yourself.'}"


class _Wanted:
    """The links, definitions and modules that some names need."""

    def __init__(self, table: NameTable, names: Iterable[str]) -> None:
        self.table = table
        self.links: dict[str, str] = {}
        self.defined: set[str] = set()
        self.modules: set[str] = set()
        self._whole: set[str] = set()
        self._added: set[str] = set()
        self._opened: set[str] = set()  # What names have come to.
        for name in set(names):
            self._add(name)

    def _add(self, name: str) -> None:
        if name in self._added:
            return
        self._added.add(name)
        route = self.table.route(name)
        if route.end.startswith("tf2"):
            self._add(name.replace("tf2", "tensorflow", 1))  # It may be one that TF2 lacks.
            self.modules.update(m for m in FORWARDED if route.end == "tf2" and m.startswith("tf2"))
        if not route.is_found:
            return
        self.links |= route.links
        for path in (*route.links, route.end):
            self._reach(path)
        is_new_module = route.end in self.table.members and route.end not in self._opened
        self._opened.add(route.end)
        for module in self.table.inside(route.end) if is_new_module else ():
            if module not in self._whole:
                self._whole.add(module)
                self._reach(module)
                for member in (*entries(DEFINED.get(module, "")), *self.table.links_of(module)):
                    self._add(f"{module}.{member}")

    def _reach(self, path: str) -> None:
        module, _, member = path.rpartition(".")
        if member in entries(DEFINED.get(module, "")):
            self.defined.add(path)
        # Keras has to be set up whichever of its names is used.
        is_keras = path.startswith(("keras", "tensorflow.keras."))
        if is_keras or (path not in self.defined and path not in self.links):
            outer = sorted(m for m in FORWARDED if f"{path}.".startswith(f"{m}."))
            self.modules.update(outer if is_keras else outer[-1:])

    def statements(self, present: set[str]) -> list[str]:
        """The calls that put the names in place, less those of the names that are present."""
        calls = [
            f'forward("{module}", {" ".join(FORWARDED[module].split())})'
            for module in sorted(self.modules & FORWARDED.keys() - present)
        ]
        groups: dict[tuple[str, str | None], list[str]] = {}
        for path in sorted((self.defined | self.links.keys()) - present):
            module, _, name = path.rpartition(".")
            if path in self.defined:
                entry = f"{name}={entries(DEFINED[module])[name]}"
                groups.setdefault((module, None), []).append(entry)
            else:
                other, _, there = self.links[path].rpartition(".")
                entry = name if name == there else f"{name}={there}"
                groups.setdefault((module, other), []).append(entry)
        for (module, source), words in groups.items():
            if source is None:
                calls.append(_call("supply", f'"{module}"', *words))
            else:
                lines = textwrap.wrap(" ".join(words), 90, break_long_words=False)
                names = '"' + ' "\n    "'.join(lines) + '"'
                calls.append(_call("link", f'"{module}"', f'"{source}"', names))
        return calls


def _call(function: str, *arguments: str) -> str:
    line = f"{function}({', '.join(arguments)})"
    spread = "".join(f"    {argument},\n" for argument in arguments)
    return line if len(line) <= 100 else f"{function}(\n{spread})"


def _names_in_place(tree: ast.Module) -> set[str]:
    """The dotted names that the calls in a bridge file put in place."""
    found = set()
    for node in tree.body:
        match node:
            case ast.Expr(ast.Call(ast.Name(function), [ast.Constant(str(module)), *rest], named)):
                words = [keyword.arg for keyword in named if function == "supply"]
                match function, rest:
                    case "link", [_, ast.Constant(str(names))]:
                        words += entries(names)
                    case "forward", _:
                        found.add(module)
                found.update(f"{module}.{word}" for word in words)
    return found


def _render(wanted: _Wanted, existing: str | None) -> str:
    source = existing if existing and existing.strip() else HEADER
    tree = ast.parse(source.removeprefix("\ufeff"))
    calls = wanted.statements(_names_in_place(tree))
    parts, imports = assemble(calls, {name for node in tree.body for name in bound_names(node)})
    blocks = [import_block(imports - set(imports_of(tree))), *map(text_of, parts), "\n".join(calls)]
    added = "\n\n\n".join(filter(None, blocks))
    if not added:
        return source
    gap = "\n" if source is HEADER else "\n\n" if source.endswith("\n") else "\n\n\n"
    return source + f"{gap}{added}\n".replace("\n", "\r\n" if "\r\n" in source else "\n")
