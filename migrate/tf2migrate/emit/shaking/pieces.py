"""The support package as pieces that are kept or left out one by one: definitions and members."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass, field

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
    node: ast.stmt
    text: str  # With the gap and the comments above it.
    owner: Owner | None = None

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return bound_names(self.node)

    @functools.cached_property
    def markers(self) -> list[str]:
        return MARKER.findall(self.text)

    @functools.cached_property
    def label(self) -> str:
        """What a caller calls it."""
        return self.part.names[0] if self.names == ("__init__",) else self.names[0]

    def as_module(self, text: str) -> str:
        return (CLASS_LINE if self.owner else "") + text.lstrip("\n")

    def imports_for(self, module: str) -> set[Import]:
        """Those of its own module's imports that this form of it needs."""
        return {found for found in self.part.imports if found.bound in global_names(module)}

    @property
    def function(self) -> ast.FunctionDef | None:
        return self.node if isinstance(self.node, ast.FunctionDef) else None

    @property
    def is_private(self) -> bool:
        return self.label.startswith("_")

    @property
    def comes_with_class(self) -> bool:
        if not self.owner or self.owner.is_open:
            return True
        if isinstance(self.node, ast.AnnAssign):
            return "dataclass" in decorators(self.owner.node)
        return any(name.endswith("__") for name in self.names)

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
        # Python or a library may call it in ways that no code shows.
        is_called_unseen = (self.owner and self.owner.is_open) or self.label.endswith("__")
        if is_called_unseen or not self.function or not decorators(self.function) <= _PLAIN:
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
            if is_option_value(value) or reads_well_in_place(value, name, self.node)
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
    def family(self) -> list[Owner]:
        """Itself and its subclasses."""
        return list(filter(None, map(owner_of, _families()[self.node.name])))

    @functools.cached_property
    def is_open(self) -> bool:
        """A library or a computed name may reach any of its members."""
        return any(_opens(node) for owner in self.family for node in lineage(owner.node))

    def member(self, name: str) -> Piece | None:
        return next((p for owner in self.lineage for p in owner.members if name in p.names), None)

    @functools.cached_property
    def kept_options(self) -> dict[str, tuple[Piece, str]]:
        """Attributes that hold an option of a constructor, each with both."""
        kept: dict[str, tuple[Piece, str]] = {}
        for init in (p for o in self.lineage for p in o.members if p.names == ("__init__",)):
            for pair in (p for s in getattr(init.node, "body", ()) for p in assigned_pairs(s)):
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
def _families() -> dict[str, list[str]]:
    families: dict[str, list[str]] = {}
    for name, part in load_parts().items():
        for base in lineage(part.node):
            families.setdefault(base.name, []).append(name)
    return families


def owner_of(name: str) -> Owner | None:
    """The class that has this name, or whose instance has."""
    node, _ = definition_of(name)
    return _split(load_parts()[node.name])[0] if isinstance(node, ast.ClassDef) else None


def pieces_of(part: Part) -> list[Piece]:
    return _split(part)[1]


@functools.cache
def _split(part: Part) -> tuple[Owner | None, list[Piece]]:
    if not isinstance(part.node, ast.ClassDef):
        return None, [Piece(part, part.node, "".join(part.lines).replace(_SCOPED, _IF_SCOPED))]
    owner = Owner(part.node)
    done = last_line(part.node.body[0]) + 1 - part.first_line
    head = Piece(part, part.node, "".join(part.lines[:done]))
    for node in part.node.body[1:]:
        end = last_line(node) + 1 - part.first_line
        owner.members.append(Piece(part, node, "".join(part.lines[done:end]), owner))
        done = end
    return owner, [head, *owner.members]
