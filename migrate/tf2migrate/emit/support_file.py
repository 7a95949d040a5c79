"""Assembles tf2_support.py from the parts that a program uses, and describes those parts."""

import ast
import functools
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache

from tf2migrate.emit.support_parts import (
    Import,
    Part,
    bound_names,
    find_part,
    global_names,
    imports_of,
    last_line,
    load_parts,
    mentioned_words,
)

FORMAT = 4  # Parts of one format work together. A change to how they do needs a new one.
HEADER = f'''\
"""What this program used in TensorFlow 1 and TensorFlow 2 lacks, with the same numbers.

Written by tf2migrate (support format {FORMAT}). It is yours to edit: later conversions \
only add to it.
"""
'''


def is_of_other_format(text: str) -> bool:
    """Whether today's parts must not be added to this support file."""
    stated = re.search(r"\(support format (\d+)\)", text)
    return stated is not None and int(stated[1]) != FORMAT


def support_names() -> frozenset[str]:
    """The top-level names that the support file can hold."""
    return frozenset(load_parts())


@cache
def support_parameters(name: str) -> list[str] | None:
    """The parameters of a function, class or dotted method; None if it is not one of those."""
    first, *attributes = name.split(".")
    node, is_instance = _resolve(first)
    for attribute in attributes:
        node, is_instance = _member(node, attribute), False
    if isinstance(node, ast.FunctionDef):
        takes_self = bool(attributes) and "staticmethod" not in _decorators(node)
        return None if "property" in _decorators(node) else _signature(node)[takes_self:]
    if not isinstance(node, ast.ClassDef):
        return None
    for special in ("__call__",) if is_instance else ("__init__", "__new__"):
        if isinstance(method := _member(node, special), ast.FunctionDef):
            return _signature(method)[1:]
    return None if is_instance else _fields(node)


def render_support(names: Iterable[str], existing: str | None = None) -> str:
    """The text of tf2_support.py with these names, and all that they need.

    A shared object such as `store` that is asked for only by dotted names ("store.variable") keeps
    only the methods in use. All of `existing` is kept; SyntaxError if it is not Python.
    """
    source = existing if existing and existing.strip() else HEADER
    tree = ast.parse(source.removeprefix("\ufeff"))
    present = {name: node for node in tree.body for name in bound_names(node)}
    present |= {found.bound: tree.body[0] for found in imports_of(tree)}
    selection = _Selection(set(names), present)
    newline = "\r\n" if "\r\n" in source else "\n"
    # Text to insert after each line, counted from one.
    insertions: dict[int, str] = {}

    def insert(line: int, text: str) -> None:
        insertions[line] = insertions.get(line, "") + text.replace("\n", newline)

    lines = source.encode().splitlines(keepends=True)
    missing = selection.imports - set(imports_of(tree))
    future = {found for found in missing if found.module == "__future__"}
    for group, line in ((future, _end_of_head(tree, ())), (missing - future, _end_of_head(tree))):
        if group:
            insert(line, "\n" + import_block(group) + "\n")
    added = dict(selection.added)
    for part, methods in selection.extended.items():
        node = present[part.names[0]]
        above = max((last_line(n) for n in tree.body if n.lineno < node.lineno), default=0)
        for early in selection.needed_to_define(part, methods):
            if early in added:
                insert(above, f"\n\n{added.pop(early)}\n")
        insert(last_line(node), "".join(map(part.method_text, methods)))
    after_imports = source is HEADER
    for part, text in added.items():
        is_assignment = isinstance(part.node, ast.Assign | ast.AnnAssign)
        gap = "\n" if after_imports and is_assignment else "\n\n"
        insert(len(lines), f"{gap}{text}\n")
        after_imports = False
    output = insertions.get(0, "")
    for number, raw in enumerate(lines, 1):
        output += raw.decode()
        if number in insertions:
            output += ("" if output.endswith("\n") else newline) + insertions[number]
    return output


class _Selection:
    """The definitions, methods and imports that are wanted and not yet present."""

    def __init__(self, wanted: set[str], present: dict[str, ast.stmt]) -> None:
        parts = load_parts()
        self.needed = {name.partition(".")[0] for name in wanted}
        if unknown := self.needed - parts.keys():
            raise ValueError(f"No support part is named {', '.join(sorted(unknown))}")
        self.words = {word for name in wanted for word in name.split(".")[1:]}
        self.imports: set[Import] = set()
        ordered = list(dict.fromkeys(parts.values()))
        shared = _classes_of_shared_objects()
        whole = set(wanted)
        size = -1
        while size < (size := len(self.needed) + len(self.words) + len(whole)):
            self.added: dict[Part, str] = {}
            self.extended: dict[Part, list[str]] = {}
            for part in (part for part in ordered if not self.needed.isdisjoint(part.names)):
                family = shared.get(part, set())
                is_partial = bool(family) and whole.isdisjoint(family)
                unused = frozenset(filter(self._is_unused, part.methods if is_partial else ()))
                if is_partial and _hands_out(part.text(unused), family):
                    whole |= family
                node = present.get(part.names[0])
                if node is None:
                    self.added[part] = self._use(part, part.text(unused))
                    continue
                self.needed.update(c.name for c in _lineage(_resolve(part.names[0])[0]))
                if family and isinstance(node, ast.ClassDef):
                    self._extend(part, node, unused)

    def _is_unused(self, method: str) -> bool:
        return method not in self.words and not method.endswith("__")

    def _extend(self, part: Part, node: ast.ClassDef, unused: frozenset[str]) -> None:
        defined = {name for statement in node.body for name in bound_names(statement)}
        if methods := [name for name in part.methods if name not in defined | unused]:
            self.extended[part] = methods
            self._use(part, "class _:\n" + "".join(map(part.method_text, methods)))

    def _use(self, part: Part, text: str) -> str:
        names = global_names(text)
        own = {found for found in part.imports if found.bound in names}
        self.imports |= own | {found for found in part.imports if found.module == "__future__"}
        self.needed |= (names - {found.bound for found in own}) & load_parts().keys()
        self.words |= mentioned_words(text)
        return text

    def needed_to_define(self, part: Part, methods: list[str]) -> list[Part]:
        """The new parts that must run before these methods can be added to their class."""
        names = set(global_names("class _:\n" + "".join(map(part.method_text, methods))))
        ordered = list(dict.fromkeys(load_parts().values()))
        early = []
        for other in reversed(ordered[: ordered.index(part)]):
            if other in self.added and not names.isdisjoint(other.names):
                names |= global_names(self.added[other])
                early.append(other)
        return early[::-1]


@functools.cache
def _classes_of_shared_objects() -> dict[Part, set[str]]:
    """The classes behind top-level instances, each with all names that lead to its methods.

    Users' code calls the methods of other classes unseen, so only these may lose any.
    """
    parts = load_parts()
    families: dict[str, set[str]] = {}
    for name in parts:
        for node in _lineage(_resolve(name)[0]):
            families.setdefault(node.name, set()).add(name)
    shared = {}
    for name, family in families.items():
        instances = {member for member in family if _resolve(member)[1]}
        lineages = [list(_lineage(_resolve(member)[0])) for member in instances]
        known = {node.name for lineage in lineages for node in lineage}
        bases = {ast.unparse(b) for lineage in lineages for node in lineage for b in node.bases}
        if instances and family <= instances | known and bases <= known:
            shared[parts[name]] = family
    return shared


def _hands_out(text: str, family: set[str]) -> bool:
    """Whether a function here returns an object of these classes, to code that we do not see."""
    functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
    results = " ".join(ast.unparse(node.returns) for node in functions if node.returns)
    return not family.isdisjoint(re.findall(r"\w+", results))


def _end_of_head(
    tree: ast.Module, kinds: tuple[type[ast.stmt], ...] = (ast.Import, ast.ImportFrom)
) -> int:
    """The last line of the docstring and of the statements of these kinds that follow it."""
    line = 0
    for index, node in enumerate(tree.body):
        if not (isinstance(node, kinds) or (index == 0 and ast.get_docstring(tree) is not None)):
            break
        line = last_line(node)
    return line


def import_block(imports: set[Import]) -> str:
    """Import statements, merged and in the order of isort."""
    sections: dict[bool, list[str]] = {True: [], False: []}
    members: dict[str, list[str]] = {}
    for found in sorted(imports, key=lambda found: (found.module, found.alias)):
        alias = f" as {found.alias}" if found.alias else ""
        if found.member:
            members.setdefault(found.module, []).append(found.member + alias)
        else:
            sections[_is_standard(found.module)].append(f"import {found.module}{alias}")
    for module, names in members.items():
        names.sort(key=lambda name: (not name.isupper(), not name[0].isupper(), name.lower()))
        sections[_is_standard(module)].append(f"from {module} import {', '.join(names)}")
    return "\n\n".join("\n".join(lines) for lines in sections.values() if lines)


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _resolve(name: str) -> tuple[ast.stmt | None, bool]:
    """The definition behind a name, and whether the name is an instance of that class."""
    part = find_part(name)
    if part is None or not isinstance(part.node, ast.Assign | ast.AnnAssign):
        return (part.node if part else None), False
    match part.node.value:
        case ast.Name(id=other):
            return _resolve(other)
        case ast.Call(func=ast.Name(id=other)):
            made_by, _ = _resolve(other)
            if isinstance(made_by, ast.ClassDef):
                return made_by, True
    return None, False


def _lineage(node: ast.stmt | None) -> Iterator[ast.ClassDef]:
    if isinstance(node, ast.ClassDef):
        yield node
        for base in node.bases:
            yield from _lineage(_resolve(ast.unparse(base))[0])


def _member(node: ast.stmt | None, name: str) -> ast.stmt | None:
    for owner in _lineage(node):
        for statement in owner.body:
            if name in bound_names(statement):
                match statement:
                    case ast.Assign(value=ast.Name(id=other)) if other != name:
                        return _member(owner, other) or _resolve(other)[0]
                return statement
    return None


def _decorators(node: ast.FunctionDef | ast.ClassDef) -> set[str]:
    return {ast.unparse(d).partition("(")[0].rpartition(".")[2] for d in node.decorator_list}


def _parameter(name: str, default: ast.expr | None) -> str:
    return f"{name}={ast.unparse(default)}" if default else name


def _signature(node: ast.FunctionDef) -> list[str]:
    args = node.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + [*args.defaults]
    texts = [_parameter(a.arg, d) for a, d in zip(positional, defaults, strict=True)]
    if args.vararg or args.kwonlyargs:
        texts.append("*" + (args.vararg.arg if args.vararg else ""))
    texts += [_parameter(a.arg, d) for a, d in zip(args.kwonlyargs, args.kw_defaults, strict=True)]
    return [*texts, "**" + args.kwarg.arg] if args.kwarg else texts


def _fields(node: ast.ClassDef) -> list[str] | None:
    """The parameters of a class that has no constructor in the support package."""
    lineage = list(_lineage(node))
    outside = {ast.unparse(b) for c in lineage for b in c.bases} - {c.name for c in lineage}
    if "dataclass" not in _decorators(node) and not any("NamedTuple" in b for b in outside):
        return None if outside else []
    return [
        _parameter(ast.unparse(statement.target), statement.value)
        for owner in reversed(lineage)
        for statement in owner.body
        if isinstance(statement, ast.AnnAssign)
    ]
