"""Reading and writing attributes, with inheritance."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from itertools import takewhile

from tf2migrate.analysis.call import Call
from tf2migrate.analysis.classes import defines, find_in_class, foreign_base
from tf2migrate.analysis.containers import any_result, get_item, set_item
from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.heap import Cell, Place, Write
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.purity import WITH_FIXED_CONSTANTS, words
from tf2migrate.analysis.sharing import change_content, same_objects, sharing
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.values import (
    NONE,
    PLAIN,
    Argument,
    Choice,
    Class,
    Const,
    Container,
    Entry,
    External,
    Function,
    Handle,
    Instance,
    Member,
    Method,
    Module,
    Native,
    Partial,
    Scope,
    Super,
    Unknown,
    Value,
    either,
    options,
    picked,
)

SET_BY_NAME = "**"  # The cell of an object whose class's defaults may be overridden.
# The members of TF1's tensors, variables, ops and tensor arrays that other objects may have too.
_OF_GRAPH_VALUES = words("""
    aggregation assign assign_add assign_sub close concat constraint consumers control_inputs
    dense_shape device dtype eval flow gather get_attr get_shape grad graph handle identity indices
    initial_value initialized_value initializer inputs is_initialized load name numpy op outputs
    read read_value run scatter set_shape shape size split stack to_proto trainable type unstack
    value values write
""")
_VIEWING = words("A T at data flat iat iloc imag loc real values")  # Of arrays and data frames.
_DICT_METHODS = ("__init__", "update", "__getitem__", "__setitem__")
_CHANGING_ITEMS = words("""
    __delitem__ __setitem__ add append appendleft clear discard extend insert pop popitem popleft
    remove reverse rotate setdefault sort subtract update
""")


def callables_in(scope: Scope) -> list[Value]:
    """What a name that is only known at run time may pick from a module, to call it."""
    held = [cell.current.value for cell in scope.cells.values() if cell.current]
    classes = [value for value in held if isinstance(value, Class)]
    own = [value for value in held if isinstance(value, Function) and value.closure is scope]
    # A base class is not what a flag names, if it has subclasses here.
    leaves = [c for c in classes if sum(c in other.ancestry for other in classes) == 1]
    return [*leaves] or [*own]


def without_words(choice: Choice) -> list[Value]:
    """The options, but for a flag's own text, as is left by `if act == "relu": act = relu`."""
    usable = [option for option in choice.options if option != NONE]
    words = [o for o in usable if isinstance(o, Const) or (isinstance(o, Unknown) and o.is_flag)]
    return [option for option in usable if option not in words] or usable


def _lacks(owner: Value, name: str) -> bool:
    """Whether an object has surely never been given an attribute."""
    cls = owner.of if isinstance(owner, Instance) else None
    if not isinstance(owner, Instance) or not cls or foreign_base(cls):
        return False
    is_provided = any(find_in_class(cls, member) for member in (name, "__getattr__"))
    by_name = any(key.startswith("*") for key in owner.cells)
    return not (is_provided or name.startswith("__") or name in owner.cells or by_name)


def _has_own(owner: Value, name: str) -> bool:
    if name.startswith("_"):
        return False
    if isinstance(owner, Container):
        return hasattr(list, name) or hasattr(dict, name)
    return isinstance(owner, Instance) and defines(owner, name)


def _is_one_tensor(value: Value) -> bool:
    is_plain = isinstance(value, Node) and not value.has(Trait.STRUCTURED | Trait.GROUPING)
    return is_plain and not getattr(value, "attributes", None)


def _is_inherited(cls: Class | None, name: str) -> bool:
    base = foreign_base(cls)
    return isinstance(base, External) and base.name.lower().endswith("dict") and hasattr(dict, name)


def _may_change_items(cls: Class | None, method: str) -> bool:
    """For the methods that a subclass inherits from a list, a dict or the like."""
    if method == "__getitem__":
        is_default = getattr(foreign_base(cls), "name", "") == "collections.defaultdict"
        return is_default or bool(cls and find_in_class(cls, "__missing__"))
    return method in _CHANGING_ITEMS


def is_attribute_dict(cls: Class | None) -> bool:
    """Whether a subclass of dict gives its items as attributes."""
    if not cls or not _is_inherited(cls, "items"):
        return False
    members = (node for node in ast.walk(cls.node) if isinstance(node, ast.Attribute))
    return bool(find_in_class(cls, "__getattr__")) or any(m.attr == "__dict__" for m in members)


def _setter_of(owner: Value, name: str) -> Value | None:
    cell = find_in_class(owner.of, name) if isinstance(owner, Instance) and owner.of else None
    member = cell.current.value if cell and cell.current else None
    return member.setter if isinstance(member, Function) else None


def _mentions(definition: ast.ClassDef, attribute: str) -> bool:
    return any(getattr(node, "attr", "") == attribute for node in ast.walk(definition))


def _has_default(owner: Instance, name: Const) -> bool:
    return bool(owner.of and find_in_class(owner.of, str(name.value)))


def _setting_hook(owner: Value) -> Function | None:
    """A class's own `__setattr__`. That of a dict only makes an item of the attribute."""
    cls = owner.of if isinstance(owner, Instance) else None
    cell = find_in_class(cls, "__setattr__") if cls and not foreign_base(cls) else None
    hook = cell.current.value if cell and cell.current else None
    return hook if isinstance(hook, Function) else None


def external(machine: Machine, dotted: str) -> Value:
    name = machine.library.resolve(dotted)
    return _library_attribute(machine, name, None) or External(name)


def _library_attribute(machine: Machine, name: str, owner: Value | None) -> Value | None:
    if (handler := machine.library.attribute(name)) is None:
        return None
    call = Call(machine, name, [], owner)
    call.written = True
    machine.trace.calls.append(call)
    call.result = handler(call) or Unknown(name)
    return call.result


def get_attribute(machine: Machine, owner: Value, name: str) -> Value:
    if isinstance(owner, Choice):
        usable = [option for option in owner.options if option != NONE]
        if any(isinstance(option, Handle) for option in usable) and not hasattr(str, name):
            usable = without_words(owner)
        # Where a flag picks a class without the attribute, the program stops here.
        usable = [option for option in usable if not _lacks(option, name)] or usable
        if name not in _OF_GRAPH_VALUES and any(_has_own(option, name) for option in usable):
            usable = [option for option in usable if not _is_one_tensor(option)]
        of_any = machine.each(either(usable), lambda option: machine.get_attribute(option, name))
        return picked(of_any) if owner.is_pick else of_any
    if isinstance(owner, External):
        _look_at_library(machine, owner, name)
        return external(machine, f"{owner.name}.{name}")
    if isinstance(owner, Module):
        cell = owner.scope.cells.get(name) if owner.scope else None
        if cell and cell.current:
            return machine.read(cell)
        return owner.children.get(name) or Unknown(f"`{name}`, which its module lacks")
    if cls := _class_with_private(machine, owner, name):
        if (cell := cls.scope.cells.get(name)) and cell.current:
            return _bind(machine, machine.read(cell), owner, cls)
        name = f"_{cls.node.name.lstrip('_')}{name}"
    if isinstance(owner, Instance | Class | Super):
        return _member(machine, owner, name)
    if isinstance(owner, Node) and (cell := owner.attributes.get(name)):
        machine.inspect(owner, "identity")
        return machine.read(cell)
    if isinstance(owner, Node | Handle):
        kind = owner.kind if isinstance(owner, Handle) else "Tensor"
        found = _library_attribute(machine, f"{kind}.{name}", owner)
        if not found and not _is_called(machine) and isinstance(machine.node, ast.Attribute):
            machine.trace.facts.methods_kept.append((machine.site(), owner))
        return found or Method(External(f"{kind}.{name}"), owner)
    if isinstance(owner, Container):
        if name in owner.fields:
            return get_item(machine, owner, Const(owner.fields.index(name)))
        if owner.of and (cell := find_in_class(owner.of, name)):
            return _bind(machine, machine.read(cell), owner, owner.of)
        if not _is_called(machine):
            machine.trace.facts.container_methods_kept.append((machine.site(), owner))
        return Native(lambda arguments: machine.container_method(owner, name, arguments))
    if isinstance(owner, Function):
        if name in owner.cells and owner.cells[name].current:
            return machine.read(owner.cells[name])
        return Const(getattr(owner.node, "name", "")) if name == "__name__" else Unknown()
    if isinstance(owner, Unknown):
        return _opaque_attribute(machine, owner, name)
    if isinstance(owner, Const) and isinstance(member := owner.value, Member):
        return {"name": Const(member.name), "value": member.value}.get(name) or Unknown()
    return Method(External(f"object.{name}"), owner)


def _look_at_library(machine: Machine, owner: External, name: str) -> None:
    """A library's attribute may be assigned later, or be changed by one of its functions."""
    library = owner.name.partition(".")[0]
    if library in ("tf", "tf2") or _is_called(machine):
        return
    machine.look_at(External(f"{owner.name}.{name}"))
    is_last = not isinstance(machine.frame.source.parents.get(machine.node), ast.Attribute)
    if is_last and library not in WITH_FIXED_CONSTANTS:
        machine.look_at(External(library))


def _opaque_attribute(machine: Machine, owner: Unknown, name: str) -> Value:
    if owner.is_missing and name not in ("run", "eval") and not _is_called(machine):
        return owner
    if owner.dimension and (found := _library_attribute(machine, f"Dimension.{name}", owner)):
        return found
    own = owner.cells[name].current if owner.cells and name in owner.cells else None
    if own and not all(isinstance(option, PLAIN) for option in options(own.value)):
        return machine.read(own.cell)
    if name in ("run", "eval") or _is_called(machine):
        return Method(External(f"object.{name}"), owner)
    machine.look_into(owner)
    value = _first_attribute(machine, owner, name)
    others = [_first_attribute(machine, one, name) for one in same_objects(owner)[1:]]
    return sharing(value, *others) if others and isinstance(value, Unknown) else value


def _first_attribute(machine: Machine, owner: Unknown, name: str) -> Value:
    cell = machine.cell_of(owner, name)
    if not cell.history:
        # The value that it had before the program touched it, on every path.
        array = owner.array and name not in ("shape", "size", "ndim")
        value = Unknown(owner.reason, array=array, is_flag=owner.holds_flags)
        value = sharing(value, owner) if name in _VIEWING or owner.pool else value
        value.outside_object = owner.outside_object
        value.attributes_of = owner if name == "__dict__" else None
        value.holds_flags = owner.holds_flags and name == "FLAGS"
        start = Write(cell, value, machine.trace.actions[0], 0)
        machine.journal.put(cell, start, 0)
    first = cell.history[0][1]
    machine.trace.reads.append(Read(machine.site(), cell.current or first, first.value))
    return first.value


def _class_with_private(machine: Machine, owner: Value, name: str) -> Class | None:
    """The class whose own `__name` is meant here, where an object's classes have several."""
    if not (isinstance(owner, Instance) and owner.of and name[:2] == "__" != name[-2:]):
        return None
    classes = [cls for cls in owner.of.ancestry if isinstance(cls, Class)]
    users = [cls for cls in classes if len(classes) > 1 and _mentions(cls.node, name)]
    here = (cls for cls in users if machine.node in ast.walk(cls.node))
    return next(here, None) if len(users) > 1 else None


def _is_called(machine: Machine) -> bool:
    return machine.node in machine.callees


def _member(machine: Machine, owner: Instance | Class | Super, name: str) -> Value:
    receiver = owner.receiver if isinstance(owner, Super) else owner
    cls = receiver.of if isinstance(receiver, Instance) else receiver
    cls = cls if isinstance(cls, Class) else None
    if isinstance(owner, Instance):
        if name in owner.cells and owner.cells[name].current:
            return machine.read(owner.cells[name])
        if name == "__class__" and cls:
            return cls
        if name == "__dict__":
            return attributes_as_dict(machine, owner)
    elif name == "__name__" and cls:
        return Const(cls.node.name)
    after = owner.after if isinstance(owner, Super) else None
    if cls and name == "__call__" and after and after not in cls.ancestry:  # In a metaclass.
        return Partial(External("builtins.type.__call__"), (Argument(cls),))
    if cls and (cell := find_in_class(cls, name, after)):
        if isinstance(machine.node, ast.Attribute) and machine.node.attr == name:
            _note_passed_over(machine, owner, cls, cell)
        default = machine.read(cell)
        if isinstance(owner, Instance) and SET_BY_NAME in owner.cells:
            default = Unknown("set by name") if isinstance(default, Const) else default
        return machine.each(default, lambda value: _bind(machine, value, receiver, cls))
    if isinstance(owner, Class) and owner.meta and (cell := find_in_class(owner.meta, name)):
        return machine.read(cell)
    hook = find_in_class(cls, "__getattr__") if cls and not name.startswith("__") else None
    if isinstance(owner, Instance) and hook and not _is_inherited(cls, name):
        return machine.call(Method(machine.read(hook), owner), [Argument(Const(name))])
    if isinstance(owner, Instance) and (variables := variables_named_like(machine, owner, name)):
        return variables
    if isinstance(receiver, Instance) and is_attribute_dict(cls) and name in _DICT_METHODS:
        return Native(lambda arguments: as_dict(machine, receiver, name, arguments))
    base = foreign_base(cls)
    if name == "__new__" and (not base or isinstance(base, Native)):
        return External("builtins.object.__new__")
    if name == "__setattr__" and not base:
        return Partial(External("builtins.object.__setattr__"), (Argument(receiver),))
    if isinstance(base, External) and machine.library.claims(f"{base.name}.{name}"):
        return Method(External(f"{base.name}.{name}"), receiver)
    is_thread = isinstance(base, External) and base.name.endswith((".Thread", ".Process"))
    if is_thread and name == "start" and isinstance(receiver, Instance):
        return Native(lambda _: _start_thread(machine, receiver))
    if isinstance(receiver, Instance) and base and _may_change_items(cls, name):
        content = receiver.cells.setdefault("", Cell(Place.CONTENT, "", receiver))
        machine.write(content, Unknown(), machine.node)
        machine.touch(receiver)
    if isinstance(owner, Instance) and not _is_called(machine):
        machine.trace.facts.missing_attributes.append((machine.site(), owner, name))
    reason = f"the attribute `{name}`, whose definition was not found"
    is_view = name in ("items", "keys", "values") and _is_inherited(cls, name)
    return Unknown(
        reason, is_missing=_lacks(owner, name), outside_object=receiver if is_view else None
    )


def _note_passed_over(machine: Machine, owner: Value, cls: Class, found: Cell) -> None:
    """The object, or a class nearer to it, may get a value of its own later."""
    if isinstance(owner, Super):
        return
    scopes = (ancestor.scope for ancestor in cls.ancestry if isinstance(ancestor, Class))
    nearer = takewhile(lambda scope: scope is not found.owner, scopes)
    passed: list[Instance | Scope] = [owner] if isinstance(owner, Instance) else []
    passed += nearer
    for lacking in passed:
        machine.trace.facts.absent_attributes.append((machine.site(), lacking, found.name))


def _start_thread(machine: Machine, thread: Instance) -> Value:
    machine.trace.side_effects.append(machine.site())
    if defines(thread, "run"):
        any_result(machine, thread, "run")
    return NONE


def as_dict(machine: Machine, owner: Instance, method: str, arguments: list[Argument]) -> Value:
    """A method of a dict whose items are its attributes. Only graph values are followed."""
    values = [argument.value for argument in arguments if not argument.keyword]
    if method == "__getitem__" and isinstance(key := values[0], Const):
        cell = owner.cells.get(key.value)
        return machine.read(cell) if cell and cell.current else Unknown(f"the item `{key.value}`")
    table = attributes_as_dict(machine, owner) if method == "__getitem__" else machine.table()
    table.attributes_of = owner
    if method == "__getitem__":
        return get_item(machine, table, values[0])
    if method == "__setitem__":
        set_item(machine, table, values[0], values[1])
        return NONE
    for index, given in enumerate(arguments):
        if isinstance(other := given.value, Instance) and not given.keyword:
            held = (Entry(Const(n), machine.read(c)) for n, c in other.cells.items() if c.current)
            arguments[index] = Argument(machine.table(e for e in held if e.value is not other))
    return machine.container_method(table, "update", arguments)


def _bind(machine: Machine, value: Value, receiver: Value, cls: Class) -> Value:
    if isinstance(value, Instance) and value.of and find_in_class(value.of, "__get__"):
        return _describe(machine, value, receiver, cls)
    if not isinstance(value, Function) or value.flavour == "staticmethod":
        return value
    if value.flavour == "classmethod":
        return Method(value, cls)
    if not isinstance(receiver, Instance | Container):
        return value
    method = Method(value, receiver)
    return machine.call(method, []) if value.flavour == "property" else method


def _describe(machine: Machine, descriptor: Instance, receiver: Value, cls: Class) -> Value:
    owner = receiver if isinstance(receiver, Instance) else NONE
    had = {*getattr(owner, "cells", ())}
    found = machine.call(
        machine.get_attribute(descriptor, "__get__"), [*map(Argument, (owner, cls))]
    )
    is_kept = isinstance(owner, Instance) and owner.cells.keys() != had
    if is_kept and machine.must_follow_tensors and nodes_in(found):
        raise machine.refuse(
            "This builds tensors on first use and keeps them, but TF2 must build them again "
            "for each run. Build them in the constructor."
        )
    return found


def variables_named_like(machine: Machine, owner: Instance, name: str) -> Value | None:
    """Any of the variables that `setattr` stored under computed names with the same start."""
    for key, cell in owner.cells.items():
        if key[:1] == "*" and key.strip("*") and name.startswith(key[1:]) and cell.current:
            return picked(machine.read(cell))
    return None


def attributes_as_dict(machine: Machine, owner: Instance) -> Container:
    """`vars(owner)`. Only the tensors put in it are followed, so it may hold anything more."""
    held = [Entry(Const(n), machine.read(c)) for n, c in owner.cells.items() if c.current]
    forget_attributes(machine, owner)
    table = machine.table([*held, Entry(Unknown(), Unknown(), certain=False)])
    table.attributes_of = owner
    return table


def note_stored(machine: Machine, table: Container, entry: Entry) -> None:
    if not table.attributes_of:
        return
    if not isinstance(entry.key, Const):
        note_set_by_name(machine, entry.value)
        set_any_attribute(machine, table.attributes_of)
    elif not isinstance(entry.value, PLAIN) or _has_default(table.attributes_of, entry.key):
        store_attribute(
            machine, table.attributes_of, str(entry.key.value), entry.value, machine.node
        )
    elif cell := table.attributes_of.cells.get(str(entry.key.value)):
        _may_change(machine, [cell])
    elif is_attribute_dict(table.attributes_of.of):
        store_attribute(machine, table.attributes_of, str(entry.key.value), Unknown(), machine.node)


def note_set_by_name(machine: Machine, value: Value) -> None:
    machine.forbid_graph_values(value, "an attribute with a computed name")
    machine.trace.facts.sets_code_by_name |= any(
        not isinstance(option, PLAIN) or getattr(option, "untracked", False)
        for option in options(value)
    )


def _may_change(machine: Machine, cells: Iterable[Cell]) -> None:
    """Code that read this data earlier must not read it again."""
    for cell in list(cells):
        if cell.current and isinstance(cell.current.value, PLAIN) and cell.name[:1] != "*":
            machine.write(cell, cell.current.value, machine.node)


def set_any_attribute(machine: Machine, owner: Instance) -> None:
    _may_change(machine, owner.cells.values())
    store_attribute(machine, owner, SET_BY_NAME, Unknown(), machine.node)


def forget_names(machine: Machine, scope: Scope) -> None:
    """Any name of a module or class may have been set, so none is known to be a constant."""
    for name, cell in list(scope.cells.items()):
        if cell.current and isinstance(cell.current.value, Const) and name[:2] != "__":
            machine.write(cell, Unknown("set by name", is_flag=True))
    _may_change(machine, (cell for name, cell in scope.cells.items() if name[:2] != "__"))


def forget_attributes(machine: Machine, owner: Instance) -> None:
    """Any attribute may have been set by name, so none is known to be a constant."""
    for cell in owner.cells.values():
        if cell.current and isinstance(cell.current.value, Const):
            machine.write(cell, Unknown("set by name"))
    store_attribute(machine, owner, "*", Unknown(), machine.node)


def store_attribute(
    machine: Machine, owner: Instance | Function, name: str, value: Value, target: ast.AST
) -> None:
    """Set an attribute past its class's hooks."""
    if name not in owner.cells:
        owner.cells[name] = Cell(Place.ATTRIBUTE, name, owner)
    machine.write(owner.cells[name], value, target)


def _is_inside(machine: Machine, function: Function) -> bool:
    return any(frame.node is function.node for frame in machine.frame.stack())


def set_attribute(machine: Machine, owner: Value, name: str, value: Value, target: ast.AST) -> None:
    if cls := _class_with_private(machine, owner, name):
        name = f"_{cls.node.name.lstrip('_')}{name}"
    if isinstance(owner, Choice):
        machine.each(owner, lambda option: machine.set_attribute(option, name, value, target))
    elif setter := _setter_of(owner, name):
        machine.call(setter, [Argument(owner), Argument(value)])
    elif (hook := _setting_hook(owner)) and not _is_inside(machine, hook):
        machine.call(hook, [Argument(owner), Argument(Const(name)), Argument(value)])
    elif isinstance(owner, Instance | Function):
        store_attribute(machine, owner, name, value, target)
    elif isinstance(owner, Class | Module) and owner.scope:
        machine.write(owner.scope.cell(name), value, target)
    elif isinstance(owner, Handle):
        machine.call_library(f"{owner.kind}.__setattr__", [Argument(value)], owner)
    else:
        is_lasting = all(n.role in (Role.PLACEHOLDER, Role.VARIABLE) for n in nodes_in(value))
        if not (is_lasting and isinstance(owner, Unknown) and owner.holds_flags):
            machine.forbid_graph_values(value, f"the attribute `{name}` of an outside object")
        if isinstance(owner, Node):
            if name == "_trainable" and machine.must_follow_tensors:
                raise machine.refuse(
                    "TF1 ignored `_trainable` here, and TF2 would not. Remove this line, or "
                    "pass `var_list` to the optimizer."
                )
            machine.inspect(owner, "identity")
            cell = owner.attributes.setdefault(name, Cell(Place.ATTRIBUTE, name, owner))
            machine.write(cell, value, target)
        if isinstance(owner, External):
            machine.touch(External(f"{owner.name}.{name}"))
            change_content(machine, Unknown(owner.name), value)
        if isinstance(owner, Container) and name == "default_factory":
            owner.factory = None if value == NONE else value
        if isinstance(owner, Unknown):
            if isinstance(earlier := _opaque_attribute(machine, owner, name), Unknown):
                earlier.is_flag = False
                sharing(earlier, value)  # Each read gives this value, whatever was set.
            for one in same_objects(owner) or [owner]:
                machine.write(machine.cell_of(one, name), value, target)
            if whole := (owner.cells or {}).get("__dict__"):
                machine.write(whole, whole.history[0][1].value, target)
            if owner.array and name == "shape":
                change_content(machine, owner, Unknown())
