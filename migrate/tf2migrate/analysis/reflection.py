"""Models of the built-in functions that look at objects and names, or copy them."""

from __future__ import annotations

import ast
import builtins
import re
from dataclasses import replace

from tf2migrate.analysis.access import (
    as_dict,
    attributes_as_dict,
    callables_in,
    forget_attributes,
    forget_names,
    is_attribute_dict,
    note_set_by_name,
    set_any_attribute,
    store_attribute,
    variables_named_like,
)
from tf2migrate.analysis.builtin_functions import models, plain
from tf2migrate.analysis.classes import find_in_class, foreign_base
from tf2migrate.analysis.containers import set_by_name
from tf2migrate.analysis.finder import constant_prefix
from tf2migrate.analysis.graph import Node, Role, Trait, nodes_in
from tf2migrate.analysis.instances import allocate, instantiate
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.operators import TYPE_OF_TENSORS
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Choice,
    Class,
    Const,
    Container,
    Entries,
    Entry,
    External,
    Function,
    Handle,
    Instance,
    Items,
    Member,
    Method,
    Module,
    Partial,
    Super,
    Unknown,
    Value,
    either,
    is_function,
    objects_within,
    options,
    picked,
)

_MOST_COPIED = 128  # Deep copies of copies double, so one of more containers is left opaque.


@models("callable")
def _callable(machine: Machine, arguments: list[Argument]) -> Value:
    value = either(plain(arguments))
    if isinstance(value, Function | Class | Method | Partial):
        return Const(True)
    return Const(False) if isinstance(value, Const | Container | Node) else Unknown()


@models("numpy.shape")
def _shape(machine: Machine, arguments: list[Argument]) -> Value | None:
    """numpy only asks a tensor for its `shape`."""
    value = either(plain(arguments))
    if not isinstance(value, Node) or not machine.must_follow_tensors:
        return None
    machine.inspect(value, "shape")
    return Handle("Shape", machine.action)


@models("numpy.isscalar")
def _is_scalar(machine: Machine, arguments: list[Argument]) -> Value | None:
    value = either(plain(arguments))
    if not any(isinstance(option, Node) for option in options(value)):
        return None
    return Const(False) if isinstance(value, Node) else Unknown()


@models("vars")
def _vars(machine: Machine, arguments: list[Argument]) -> Value | None:
    owner = either(plain(arguments))
    if isinstance(owner, Unknown):
        machine.get_attribute(owner, "__dict__")
        return Unknown(owner.reason, attributes_of=owner)
    return attributes_as_dict(machine, owner) if isinstance(owner, Instance) else None


@models("builtins.dict.__init__")
def _start_dict(machine: Machine, arguments: list[Argument]) -> Value | None:
    owner = arguments[0].value if arguments else NONE
    is_followed = isinstance(owner, Instance) and is_attribute_dict(owner.of)
    return as_dict(machine, owner, "__init__", arguments[1:]) if is_followed else None  # type: ignore[arg-type]


@models("builtins.object.__new__")
def _new(machine: Machine, arguments: list[Argument]) -> Value | None:
    cls = arguments[0].value if arguments else NONE
    return allocate(machine, cls, arguments[1:]) if isinstance(cls, Class) else None


@models("builtins.type.__call__")
def _instantiate(machine: Machine, arguments: list[Argument]) -> Value | None:
    cls = arguments[0].value if arguments else NONE
    return instantiate(machine, cls, arguments[1:]) if isinstance(cls, Class) else None


@models("builtins.object.__setattr__")
def _set_plainly(machine: Machine, arguments: list[Argument]) -> Value | None:
    owner, name, value = (*plain(arguments), NONE, NONE, NONE)[:3]
    if not isinstance(owner, Instance) or not isinstance(name, Const):
        return _setattr(machine, arguments)
    store_attribute(machine, owner, str(name.value), value, machine.node)
    return NONE


@models("copy.deepcopy")
def _deepcopy(machine: Machine, arguments: list[Argument]) -> Value | None:
    copies: dict[Value, Container] = {}

    def copied(value: Value) -> Value:
        if not isinstance(value, Container):
            is_plain = not any(isinstance(option, Container) for option in options(value))
            return value if is_plain else either(map(copied, options(value)))
        if value not in copies:
            if value.kind == "dict":
                copies[value], entries = machine.table(), machine.entries(value)
                content: Value = Entries(tuple(replace(e, value=copied(e.value)) for e in entries))
            else:
                copies[value] = machine.sequence(value.kind, (), value.fields)
                items = machine.iterate(value)
                content = Items(tuple(map(copied, items.known)), items.rest and copied(items.rest))
            machine.write(copies[value].cell, content, machine.node)
        return copies[value]

    value = either(plain(arguments))
    count = sum(isinstance(part, Container) for part in objects_within(value))
    if count > _MOST_COPIED:
        return None
    return copied(value) if count > 1 else _copy(machine, arguments)


@models("copy.copy")
def _copy(machine: Machine, arguments: list[Argument]) -> Value | None:
    value = either(plain(arguments))
    if isinstance(value, Instance) and (settings := _settings_of(machine, value)) is not None:
        copied = Instance(value.of, machine.action, machine.guards, made_by=machine.node)
        for name, setting in settings.items():
            machine.set_attribute(copied, name, setting, machine.node)
        return copied
    if isinstance(value, Node) and value.has(Trait.STRUCTURED) and machine.must_follow_tensors:
        return value
    return machine.container_method(value, "copy", []) if isinstance(value, Container) else None


def _settings_of(machine: Machine, owner: Instance) -> dict[str, Value] | None:
    """The attributes of an object, if they are the same in a shallow and a deep copy."""
    held = {name: machine.read(cell) for name, cell in owner.cells.items() if cell.current}
    kinds = Const | Unknown | External | Function
    is_flat = all(isinstance(option, kinds) for value in held.values() for option in options(value))
    return held if is_flat else None


@models("isinstance")
def _isinstance(machine: Machine, arguments: list[Argument]) -> Value:
    value, wanted = (*plain(arguments), NONE, NONE)[:2]
    classes = machine.iterate(wanted).every() if isinstance(wanted, Container) else (wanted,)
    if classes == (External("tf.Session"),) and isinstance(machine.action.statement, ast.Assert):
        machine.trace.facts.removed_statements.append(machine.action)
    if any(isinstance(option, Node | Handle) for option in options(value)):
        of_tensor = any(getattr(cls, "name", "").endswith("Tensor") for cls in classes)
        machine.inspect(value, "tensor type" if of_tensor else "type")
    answers = set()
    for option in options(value):
        found = {_is_instance(option, cls) for cls in classes}
        answers.add(True if True in found else None if None in found else False)
    return Const(answers.pop()) if answers in ({True}, {False}) else Unknown()


def _is_instance(value: Value, cls: Value) -> bool | None:
    if isinstance(value, Unknown):
        return None
    if isinstance(cls, Class):
        if isinstance(value, Const) and isinstance(value.value, Member):
            return value.value.enumeration == cls.node.name
        own = value.of if isinstance(value, Instance | Container) else None
        return own is not None and cls in own.ancestry
    name = cls.name.removeprefix("builtins.") if isinstance(cls, External) else ""
    name = "str" if name in ("six.string_types", "six.text_type") else name
    if name.endswith(".IndexedSlices"):
        if isinstance(value, Node):
            return None if value.has(Trait.STRUCTURED) else False
        return isinstance(value, Container) and "indices" in value.fields
    if name == "numpy.ndarray" and isinstance(value, Node) and not value.has(Trait.VARYING):
        return False
    scalars = ("int", "float", "str", "bool", "bytes")
    if name in scalars or name in ("list", "tuple", "dict", "set"):
        if isinstance(value, Const):
            return isinstance(value.value, getattr(builtins, name))
        if isinstance(value, Container):
            return value.kind == name
        if isinstance(value, Class) or is_function(value):
            return False
        is_one_tensor = isinstance(value, Node) and not value.has(Trait.STRUCTURED | Trait.GROUPING)
        return False if name in scalars or is_one_tensor else None
    if name == "collections.OrderedDict" and _is_instance(value, External("dict")) is False:
        return False
    return None


@models("getattr")
def _getattr(machine: Machine, arguments: list[Argument]) -> Value:
    owner, name, *default = plain(arguments)
    if isinstance(owner, Choice) and not isinstance(name, Const):
        return machine.each(owner, lambda one: _getattr(machine, [Argument(one), *arguments[1:]]))

    def named(option: Value) -> Value:
        if isinstance(option, Const) and isinstance(option.value, str):
            missing = len(machine.trace.facts.missing_attributes)
            found = machine.get_attribute(owner, option.value)
            del machine.trace.facts.missing_attributes[missing:]
            if isinstance(found, External):
                machine.trace.facts.computed_symbols.append((machine.site(), found.name))
            if default and _hasattr(machine, [Argument(owner), Argument(option)]) != Const(True):
                return either([found, *default])
            return found
        if isinstance(owner, Unknown):
            return Unknown(owner.reason)
        if isinstance(owner, Container) and owner.fields and not owner.of:
            return picked(either(machine.iterate(owner).every()))
        if isinstance(owner, Module) and owner.scope:
            if candidates := callables_in(owner.scope):
                return either(candidates)
        if isinstance(owner, Instance | Class) and not any(map(nodes_in, _attributes(owner))):
            return Unknown("an attribute chosen when the program runs", untracked=True)
        picker = f"{owner.name}.__getattr__" if isinstance(owner, External) else ""
        if machine.library.claims(picker) and machine.must_follow_tensors and not default:
            return machine.call_library(picker, arguments)
        if isinstance(owner, Instance) and (start := _name_start(machine)):
            is_apart = not any(other.startswith(start) for other in owner.cells)
            if is_apart and (variables := variables_named_like(machine, owner, start)):
                return variables
        is_outside = isinstance(owner, External) and not owner.name.startswith("tf")
        if is_outside or not machine.must_follow_tensors:
            return Unknown("an attribute chosen when the program runs")
        raise machine.refuse(
            "Which attribute this is, and so what it builds, is only known when the program "
            "runs. Choose from a dict that spells out the candidates.",
            "dynamic-code",
        )

    return machine.each(name, named)


def _name_start(machine: Machine) -> str:
    """The "w" of `getattr(self, "w%d" % i)`."""
    return constant_prefix(machine.node.args[1]) if isinstance(machine.node, ast.Call) else ""


def _attributes(owner: Instance | Class) -> list[Value]:
    if isinstance(owner, Instance):
        cells = list(owner.cells.values())
    else:
        scopes = (cls.scope for cls in owner.ancestry if isinstance(cls, Class))
        cells = [cell for scope in scopes for cell in scope.cells.values()]
    return [cell.current.value for cell in cells if cell.current]


_OF_PLACEHOLDERS = """
    consumers dense_shape device dtype eval experimental_ref get_shape graph indices name op
    set_shape shape value_index values
""".split()


@models("hasattr")
def _hasattr(machine: Machine, arguments: list[Argument]) -> Value:
    owner, name = (*plain(arguments), NONE, NONE)[:2]
    if isinstance(owner, Function) and isinstance(name, Const):
        machine.trace.facts.absent_attributes.append((machine.site(), owner, name.value))
    if isinstance(owner, Class | Module) and owner.scope and isinstance(name, Const):
        if not ((cell := owner.scope.cells.get(name.value)) and cell.current):
            machine.trace.facts.absent_attributes.append((machine.site(), owner.scope, name.value))
    given = [
        one for one in options(owner) if isinstance(one, Node) and one.role is Role.PLACEHOLDER
    ]
    if len(given) == len(options(owner)) and isinstance(name, Const):
        known = (
            *_OF_PLACEHOLDERS,
            *(key for one in given for key in one.attributes),
        )
        return Unknown() if name.value in known or name.value[:1] == "_" else Const(False)
    if not (isinstance(owner, Instance) and isinstance(name, Const)):
        return Unknown()
    if (cell := owner.cells.get(name.value)) and cell.current:
        machine.read(cell)
        return Const(True) if cell.current.on_every_path else Unknown()
    if owner.of and find_in_class(owner.of, name.value):
        return Const(True)
    machine.trace.facts.absent_attributes.append((machine.site(), owner, name.value))
    by_name = any(key.startswith("*") for key in owner.cells)
    return Unknown() if foreign_base(owner.of) or by_name else Const(False)


@models("setattr")
def _setattr(machine: Machine, arguments: list[Argument]) -> Value:
    owner, name, value = plain(arguments)
    if isinstance(name, Const):
        machine.set_attribute(owner, str(name.value), value, machine.node)
        return NONE
    is_variable = isinstance(value, Node) and value.role is Role.VARIABLE
    if isinstance(owner, Instance) and is_variable and (start := _name_start(machine)):
        variables = either([variables_named_like(machine, owner, start) or value, value])
        machine.set_attribute(owner, f"*{start}", variables, machine.node)
        return NONE
    note_set_by_name(machine, value)
    if isinstance(owner, Instance):
        forget_attributes(machine, owner)
        set_any_attribute(machine, owner)
    elif isinstance(owner, Class | Module) and owner.scope:
        forget_names(machine, owner.scope)
    elif isinstance(owner, Unknown):
        set_by_name(machine, owner)
    return NONE


@models("delattr")
def _delattr(machine: Machine, arguments: list[Argument]) -> Value | None:
    return _setattr(machine, [*arguments, Argument(Unknown("deleted"))])


@models("super")
def _super(machine: Machine, arguments: list[Argument]) -> Value:
    given, function = plain(arguments), machine.frame.function
    if len(given) == 2 and isinstance(given[0], Class):
        return Super(given[0], given[1])
    if function and function.owner and machine.frame.receiver:
        return Super(function.owner, machine.frame.receiver)
    return Unknown("a base class that was not found")


@models("type")
def _type(machine: Machine, arguments: list[Argument]) -> Value | None:
    value = either(plain(arguments))
    if all(isinstance(option, Node) for option in options(value)) and machine.must_follow_tensors:
        machine.inspect(value, "type")
        is_open = any(node.has(Trait.STRUCTURED) for node in nodes_in(value))
        others = ("builtins.list", "builtins.tuple", "builtins.dict") if is_open else ()
        return either(map(External, (TYPE_OF_TENSORS, *others)))
    if isinstance(value, Container) and value.kind in ("list", "tuple") and not value.fields:
        machine.read(value.cell)
        return External(f"builtins.{value.kind}")
    return value.of if isinstance(value, Instance) else None


@models("locals")
def _locals(machine: Machine, arguments: list[Argument]) -> Value | None:
    named = {name: cell for name, cell in machine.scope.cells.items() if cell.current}
    statement = ast.unparse(machine.action.statement)
    is_for_text = ".format(" in statement or " % " in statement
    held = (cell.current.value for cell in named.values() if cell.current)
    if is_for_text or not machine.frame.function or not any(map(nodes_in, held)):
        return _run_text(machine, arguments)
    return machine.table(Entry(Const(name), machine.read(cell)) for name, cell in named.items())


@models("exec", "eval", "globals")
def _run_text(machine: Machine, arguments: list[Argument]) -> Value:
    machine.trace.facts.dynamic_code.append(machine.site())
    texts = [n.value for n in ast.walk(machine.node) if isinstance(n, ast.Constant)]
    texts += [o.value for value in plain(arguments) for o in options(value) if isinstance(o, Const)]
    words = {word for text in texts for word in re.findall(r"[^\W\d]\w*", str(text))}
    scopes = (machine.scope, machine.scope.module())
    cells = [scope.cells[word] for scope in scopes for word in words & scope.cells.keys()]
    named = [cell.current.value for cell in cells if cell.current]
    builds = machine.must_follow_tensors and External("tf") in named
    if builds or any(map(nodes_in, (*plain(arguments), *named))):
        raise machine.refuse(
            "This runs text as code, and that text may build or use tensors. Write the code out.",
            "dynamic-code",
        )
    _read_names_in_text(machine)
    if _may_set_globals(machine):
        forget_names(machine, machine.scope.module())
    return Unknown("the result of running text as code", untracked=True)


def _read_names_in_text(machine: Machine) -> None:
    """As in `"%(size)d" % locals()`: the strings of the statement show which names it needs."""
    parts = ast.walk(machine.action.statement)
    text = " ".join(str(part.value) for part in parts if isinstance(part, ast.Constant))
    for word in dict.fromkeys(re.findall(r"[^\W\d]\w*", text)):
        cell = machine.scope.cells.get(word) or machine.scope.module().cells.get(word)
        if cell and cell.current and isinstance(cell.current.value, Const | Unknown):
            machine.read(cell)


def _may_set_globals(machine: Machine) -> bool:
    user = machine.frame.source.parents.get(machine.node)
    called = ast.unparse(getattr(machine.node, "func", machine.node))
    if called == "exec":
        return not machine.frame.function or "globals()" in ast.unparse(machine.node)
    is_target = isinstance(getattr(user, "ctx", None), ast.Store)
    is_changed = is_target or getattr(user, "attr", "") == "update"
    return is_changed and (called == "globals" or not machine.frame.function)
