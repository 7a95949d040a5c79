"""The support package as pieces that are kept or left out one by one: definitions and members."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass, field
from itertools import groupby

from tf2migrate.emit.shaking.folding import assigned_pairs, is_option_value, reads_well_in_place
from tf2migrate.emit.support_parts import (
    KEPT_WHOLE,
    MARKER,
    Import,
    Part,
    bound_names,
    decorators,
    definition_of,
    global_names,
    last_line,
    lineage,
    load_parts,
)

CLASS_LINE = "class _:\n"  # Stands above a member, to make it a module.
# Decorators that call a function with the arguments that they are given.
_PLAIN = {"contextmanager", "staticmethod", "classmethod", "cache", "add_arg_scope", "dataclass"}
# Without a scope to give it defaults, a layer needs no decorator that looks for them.
_SCOPED = "@add_arg_scope\n"
_IF_SCOPED = f"# if-used: add_arg_scope, _opened_arg_scope\n{_SCOPED}"


@dataclass(eq=False)
class Piece:
    part: Part
    nodes: list[ast.stmt]  # Several for a property with its setter.
    text: str  # With the gap and the comments above it.
    owner: Owner | None = None

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return bound_names(self.nodes[0]) if self.nodes else ()

    @functools.cached_property
    def markers(self) -> list[str]:
        return MARKER.findall(self.text)

    @functools.cached_property
    def label(self) -> str:
        """What a caller calls it."""
        return self.part.names[0] if self.names == ("__init__",) else "".join(self.names[:1])

    def as_module(self, text: str) -> str:
        return (CLASS_LINE if self.owner else "") + text.lstrip("\n")

    def imports_for(self, module: str) -> set[Import]:
        """Those of its own module's imports that this form of it needs."""
        names, own = global_names(module), self.part.imports
        return {found for found in own if found.bound in names or found.module == "__future__"}

    @property
    def function(self) -> ast.FunctionDef | None:
        is_one = len(self.nodes) == 1
        return self.nodes[0] if is_one and isinstance(self.nodes[0], ast.FunctionDef) else None

    @property
    def is_private(self) -> bool:
        return self.label.startswith("_")

    @functools.cached_property
    def is_fixed(self) -> bool:
        """Python or a library may call it in ways that no code shows."""
        if self.owner and self.owner.is_open or not self.function:
            return True
        return self.label.endswith("__") or not decorators(self.function) <= _PLAIN

    @property
    def comes_with_class(self) -> bool:
        if not self.owner or self.owner.is_open or not self.names:
            return True
        if isinstance(self.nodes[0], ast.AnnAssign):
            return "dataclass" in decorators(self.owner.node)
        is_special = any(name.endswith("__") for name in self.names)
        return is_special or not isinstance(self.nodes[0], ast.FunctionDef | ast.Assign)

    @functools.cached_property
    def positional(self) -> list[str]:
        """The parameters that a call fills by position."""
        if not self.function:
            return []
        takes_self = bool(self.owner) and "staticmethod" not in decorators(self.function)
        arguments = self.function.args
        return [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)][takes_self:]

    @functools.cached_property
    def optional(self) -> dict[str, ast.expr]:
        """The parameters that can be left out, with the values that they then have."""
        if self.is_fixed or not self.function:
            return {}
        arguments, found = self.function.args, {}
        if not (arguments.vararg or arguments.posonlyargs):
            found = dict(zip(self.positional[::-1], arguments.defaults[::-1], strict=False))
            # A helper's parameter is needless if all its callers pass None.
            found = dict.fromkeys(self.positional * self.is_private, ast.Constant(None)) | found
        named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        return found | {argument.arg: default for argument, default in named if default}

    @functools.cached_property
    def defaults(self) -> dict[str, str]:
        return {name: ast.unparse(v).replace("'", '"') for name, v in self.optional.items()}

    @functools.cached_property
    def options(self) -> dict[str, str]:
        """Those that their default can replace. Numbers stay, since only the name explains them."""
        return {
            name: self.defaults[name]
            for name, value in self.optional.items()
            if is_option_value(value) or reads_well_in_place(value, name, self.nodes[0])
        }


@dataclass(eq=False)
class Owner:
    """A class of the support package."""

    node: ast.ClassDef
    members: list[Piece] = field(default_factory=list)

    @functools.cached_property
    def lineage(self) -> list[Owner]:
        return list(filter(None, (owner_of(node.name) for node in lineage(self.node))))

    @functools.cached_property
    def heirs(self) -> list[Owner]:
        return [owner_of(name) or self for name in _heirs().get(self.node.name, ())]

    @functools.cached_property
    def is_open(self) -> bool:
        """A library or a computed name may reach any of its members."""
        family = (node for owner in (self, *self.heirs) for node in lineage(owner.node))
        return any(map(_opens, family))

    def member(self, name: str) -> Piece | None:
        return next((p for owner in self.lineage for p in owner.members if name in p.names), None)

    @functools.cached_property
    def kept_options(self) -> dict[str, tuple[Piece, str]]:
        """Attributes that hold an option of a constructor, each with both."""
        kept: dict[str, tuple[Piece, str]] = {}
        for init in (p for o in self.lineage for p in o.members if p.names == ("__init__",)):
            pairs = (pair for s in getattr(init.function, "body", ()) for pair in assigned_pairs(s))
            for pair in pairs:
                match pair:
                    case ast.Attribute(ast.Name("self"), attribute), ast.Name(option):
                        if is_option_value(init.optional.get(option)):
                            kept[attribute] = init, option
        return kept


@functools.cache
def _opens(node: ast.ClassDef) -> bool:
    is_foreign = any(ast.unparse(base) not in load_parts() for base in node.bases)
    # Without a base, `super()` is a class that this one is put in front of at run time.
    is_mixin = not node.bases and "super()" in ast.unparse(node)
    is_marked = KEPT_WHOLE.search("".join(load_parts()[node.name].lines))
    is_plain = decorators(node) <= _PLAIN and not is_marked
    return is_foreign or is_mixin or not is_plain or any(map(_is_computed_lookup, ast.walk(node)))


def _is_computed_lookup(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Name("getattr"), [ast.Name("self"), name, *_]):
            return not isinstance(name, ast.Constant)
    return False


@functools.cache
def _heirs() -> dict[str, list[str]]:
    heirs: dict[str, list[str]] = {}
    for part in dict.fromkeys(load_parts().values()):
        for base in lineage(part.node)[1:]:
            heirs.setdefault(base.name, []).append(part.names[0])
    return heirs


def owner_of(name: str) -> Owner | None:
    """The class that has this name, or whose instance has."""
    node, _ = definition_of(name)
    if not isinstance(node, ast.ClassDef):
        return None
    return _split(load_parts()[node.name])[0]


def pieces_of(part: Part) -> list[Piece]:
    return _split(part)[1]


@functools.cache
def _split(part: Part) -> tuple[Owner | None, list[Piece]]:
    if not isinstance(part.node, ast.ClassDef):
        return None, [Piece(part, [part.node], "".join(part.lines).replace(_SCOPED, _IF_SCOPED))]
    owner = Owner(part.node)
    done = last_line(part.node.body[0]) + 1 - part.first_line
    head = Piece(part, [part.node], "".join(part.lines[:done]))
    for nodes in grouped(part.node.body[1:]):
        end = last_line(nodes[-1]) + 1 - part.first_line
        owner.members.append(Piece(part, nodes, "".join(part.lines[done:end]), owner))
        done = end
    registration = [Piece(part, [], "".join(part.lines[done:]))] if part.lines[done:] else []
    return owner, [head, *owner.members, *registration]


def grouped(statements: list[ast.stmt]) -> list[list[ast.stmt]]:
    return [list(group) for _, group in groupby(statements, lambda s: bound_names(s) or s)]
