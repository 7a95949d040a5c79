"""Calls that no rule models: the standard library, numpy and everything unknown."""

from __future__ import annotations

import ast
import re

from tf2migrate.analysis import collection_functions, reflection  # noqa: F401  (They add to MODELS.)
from tf2migrate.analysis.builtin_functions import MODELS
from tf2migrate.analysis.containers import set_by_name
from tf2migrate.analysis.fetched import fetched_after
from tf2migrate.analysis.graph import Node, Role, Trait
from tf2migrate.analysis.machine import Machine
from tf2migrate.analysis.operators import fold, is_shape, show, vague
from tf2migrate.analysis.purity import (
    BINARY_UFUNCS,
    DRAWING,
    METHODS_OF_DATA,
    SHOWING,
    UNARY_UFUNCS,
    WRITING_OUT,
    is_pure_function,
    words,
)
from tf2migrate.analysis.sharing import holding, item_of, keep_in, picked_from, sharing
from tf2migrate.analysis.values import (
    NONE,
    REFUSED,
    Argument,
    Const,
    Container,
    External,
    Function,
    Handle,
    Instance,
    Items,
    Method,
    Partial,
    Unknown,
    Value,
    holds_refused,
    objects_within,
    options,
    within,
)

_COPY_THE_CALLEE = "Copy that code into the project, or pass it what a run returns."
_NAME_THE_CALLEE = (
    "Name the function or class directly, or choose it from a dict that spells out the candidates. "
    "If it is a library's, copy its code into the project."
)


_MUTATING_FUNCTIONS = words("copyto fill_diagonal place put putmask", "numpy.")
_SETTING_ATTRIBUTES = ("fit", "partial_fit", "set_", "parse", "override", "merge_from", "update")
_FINITE_ITERATORS = words("combinations islice permutations product zip_longest", "itertools.")
_GIVING_OWN_OBJECTS = words("""
    cPickle.load copy.copy copy.deepcopy dill.load joblib.load pickle.load pickle.loads pydoc.locate
""")
_READING_SETTINGS = words("json.load json.loads yaml.full_load yaml.load yaml.safe_load")
# Of numpy's functions and methods, those whose result may share memory with their operands.
_VIEWS = words("""
    array_split as_strided asanyarray asarray ascontiguousarray asfarray asfortranarray asmatrix
    atleast_1d atleast_2d atleast_3d broadcast_arrays broadcast_to diag diagonal dsplit
    expand_dims flip fliplr flipud float32 float64 frombuffer hsplit imag int32 int64 mat moveaxis
    nditer ravel real require reshape rollaxis rot90 split squeeze swapaxes transpose view vsplit
""")
_PICKING = words("choice next reduce")
_KEEPING = words("add append appendleft extend insert put setdefault update")
_COPYING = words("deepcopy dumps format item join load loads read readline readlines tolist")
_ARRAY_METHODS = words("""
    argmax argmin astype choice clip copy dot flatten normal permutation rand randint randn
    ravel reshape squeeze transpose uniform
""")
_MUTATING_METHODS = words("""
    add append clear extend fill insert pop remove resize reverse setdefault sort update
""")
_CHANGING_ARRAYS = words("byteswap itemset partition put setfield")
# Library objects that become a function, plain data or None.
_WITHOUT_METHODS = words("Graph Initializer Operation Options Regularizer Session Shape")
_OUTPUTS = words("dst out output")
_IN_PLACE = {("copy", False), ("inplace", True), ("overwrite_a", True), ("overwrite_x", True)}
_FIELD_WITH_PATH = re.compile(r"\{\w*[.\[]")


def call_outside(
    machine: Machine, name: str, arguments: list[Argument], receiver: Value | None
) -> Value:
    if (model := MODELS.get(name)) and (result := model(machine, arguments)) is not None:
        return result
    if name == "threading.Thread" and (thread := _thread(machine, arguments)):
        return thread
    values = [argument.value for argument in arguments]
    last = name.rpartition(".")[2]
    if machine.trace.refusals and any(map(holds_refused, (receiver, *values))):
        call_back(machine, values, REFUSED)
        return Unknown(REFUSED)
    if isinstance(receiver, Const) and isinstance(receiver.value, str) and last in METHODS_OF_DATA:
        plain = not any(argument.keyword for argument in arguments)
        if plain and last != "zfill" and (text := fold(getattr(str, last, len), receiver, *values)):
            return text
    if not machine.must_follow_tensors and (inputs := machine.consume(receiver, *values)):
        if last not in SHOWING:
            call_back(machine, values)
            return machine.make(Role.TENSOR, name, inputs, Trait.STRUCTURED | Trait.VARYING)
    elif isinstance(receiver, Node | Handle):
        raise machine.refuse(
            f"{name} has no rewrite yet. Do the same with TensorFlow's functions. If another kind "
            "of object is meant here, keep it in a name that never holds this kind."
        )
    _check_escapes(machine, name, arguments, receiver)
    if name in ("numpy.prod", "numpy.sum") and values and is_shape(values[0]):
        machine.call_library("Shape.__arithmetic__", [], values[0])
    is_pure = _is_pure(name, receiver)
    if not is_pure and last not in SHOWING and _holds_library_object(values):
        machine.trace.facts.hands_out_objects = True
    is_for_effect = isinstance(receiver, Unknown) and _is_whole_statement(machine)
    reads_unseen = last == "format" and _may_follow_paths(receiver)
    if not is_pure or is_for_effect or (reads_unseen and not all(map(_is_flat, values))):
        machine.trace.side_effects.append(machine.site())
    elif last not in ("type", "copy", "deepcopy"):
        for value in values:
            machine.look_into(value)
    _note_state(machine, name, receiver, is_pure)
    for changed in _changed_in_place(name, arguments, receiver):
        machine.scramble(changed)
    if not is_pure and _may_change_arguments(machine, name):
        for array in (value for value in values if isinstance(value, Unknown) and value.array):
            machine.scramble(array)
    if isinstance(receiver, Unknown) and last.startswith(_SETTING_ATTRIBUTES):
        set_by_name(machine, receiver)
    if not machine.is_decorating:
        call_back(machine, values)
    result = vague(*values, *([receiver] if receiver else []))
    from_array = isinstance(receiver, Unknown) and receiver.array and last not in ("tolist", "item")
    is_array = (
        name.startswith("numpy.") or from_array or (bool(receiver) and last in _ARRAY_METHODS)
    )
    shown = f"`{last}()`" if name.startswith("object.") else f"{name}()"
    made = Unknown(f"the result of {shown}", is_array, result.dimension)
    if machine.trace.runs:
        made.fetched = fetched_after(name, arguments, receiver)
    if isinstance(receiver, Unknown) and receiver.untracked:
        machine.trace.facts.untracked_calls.append((machine.site(), last))
        made.untracked = last in ("__call__", "get")
    made.holds_flags = last in ("parse_args", "parse_known_args") or name in _READING_SETTINGS
    if not is_pure and not is_array and not made.holds_flags:
        made.outside_object = getattr(receiver, "outside_object", None) or made
    made.untracked |= name in _GIVING_OWN_OBJECTS
    _note_sharing(made, name, arguments, receiver)
    if name in _FINITE_ITERATORS:
        return machine.sequence("iterator", Items((), made))
    return made


def _note_sharing(
    made: Unknown, name: str, arguments: list[Argument], receiver: Value | None
) -> None:
    """The result of a call may be, hold or be a part of what the call was given."""
    last, values = name.rpartition(".")[2], [argument.value for argument in arguments]
    if name.startswith("numpy.") or getattr(receiver, "array", False):
        spares_copy = (a.keyword == "copy" and a.value != Const(True) for a in arguments)
        if last in _VIEWS or any(spares_copy):
            first = [receiver] if receiver else values[: None if "_arrays" in last else 1]
            sharing(made, *(one for one in first if not isinstance(one, Container)))
        sharing(made, *(argument.value for argument in arguments if argument.keyword == "out"))
    elif last in _PICKING:
        picked_from(made, *values)
    elif last in _COPYING or last in SHOWING:
        return
    elif isinstance(receiver, Unknown):
        key = values[0] if values and last in ("get", "pop", "setdefault") else None
        for value in values if last in _KEEPING else _arrays_in(values):
            keep_in(receiver, picked_from(Unknown(), value), key)
        if last in ("copy", "items", "values"):
            holding(made, receiver)
        else:
            sharing(item_of(made, receiver, key), *(values[1:] if key else ()))
    elif is_pure_function(name):
        holding(made, *values)
    else:
        sharing(made, *_arrays_in(values))


def _arrays_in(values: list[Value]) -> list[Value]:
    return [part for value in values for part in within(value) if getattr(part, "array", False)]


def _thread(machine: Machine, arguments: list[Argument]) -> Value | None:
    """A thread calls its target at any later time, with just the arguments that it was given."""
    order = iter(("group", "target", "name", "args", "kwargs"))
    given = {argument.keyword or next(order, ""): argument.value for argument in arguments}
    target, listed = given.get("target", NONE), given.get("args")
    if not isinstance(target, Function | Method | Partial) or given.keys() & {"*", "**"}:
        return None
    items = machine.iterate(listed) if listed else Items()
    passed = [*map(Argument, items.known), *([Argument(items.rest, "*")] if items.rest else [])]
    for entry in machine.entries(given["kwargs"]) if "kwargs" in given else ():
        passed.append(Argument(entry.value, getattr(entry.key, "value", "**")))
    machine.trace.side_effects.append(machine.site())
    with machine.deferred():
        machine.repeat(lambda: machine.call(target, list(passed)))
    made = Unknown("a thread")
    made.outside_object = made
    return made


def _holds_library_object(values: list[Value]) -> bool:
    """At any depth, in containers and in the attributes of the project's objects."""
    waiting, seen = list(values), set[int]()
    while waiting:
        for part in objects_within(waiting.pop()):
            if isinstance(part, Handle) and part.kind not in _WITHOUT_METHODS:
                return True
            if isinstance(part, Instance) and id(part) not in seen:
                seen.add(id(part))
                waiting += (cell.current.value for cell in part.cells.values() if cell.current)
    return False


def _is_whole_statement(machine: Machine) -> bool:
    """Such a call is made for its effect, like `join` on a thread."""
    return isinstance(whole := machine.action.statement, ast.Expr) and whole.value is machine.node


def _is_pure(name: str, receiver: Value | None) -> bool:
    owner, _, last = name.rpartition(".")
    if owner != "object":
        return is_pure_function(name)
    return last in METHODS_OF_DATA and not getattr(receiver, "outside_object", None)


def _may_follow_paths(template: Value | None) -> bool:
    """Like "{args.rate}", which reads what the source does not show."""
    if isinstance(template, Const):
        return bool(_FIELD_WITH_PATH.search(str(template.value)))
    return template is not None


def _is_flat(value: Value) -> bool:
    return all(isinstance(o, Const) or getattr(o, "scalar", False) for o in options(value))


def _changed_in_place(name: str, arguments: list[Argument], receiver: Value | None) -> list[Value]:
    module, _, last = name.rpartition(".")
    given = [argument.value for argument in arguments if not argument.keyword]
    changed = [argument.value for argument in arguments if argument.keyword in _OUTPUTS]
    if module == "numpy" and (last in UNARY_UFUNCS or last in BINARY_UFUNCS):
        changed += given[1 + (last in BINARY_UFUNCS) :]
    is_asked = last not in ("array", "astype") and any(
        isinstance(a.value, Const) and (a.keyword, a.value.value) in _IN_PLACE
        for a in arguments
        if a.keyword
    )
    is_in_place = name in _MUTATING_FUNCTIONS or (name.startswith("numpy.") and last == "at")
    if given and (last == "shuffle" or is_in_place or (is_asked and not receiver)):
        changed.append(given[0])
    elif isinstance(receiver, Unknown):
        if last in _MUTATING_METHODS or is_asked or (receiver.array and last in _CHANGING_ARRAYS):
            changed.append(receiver)
    return changed


def _may_change_arguments(machine: Machine, name: str) -> bool:
    """Those of numpy that do are listed."""
    is_listed = name.startswith(("numpy.", *DRAWING))
    is_reader = name.rpartition(".")[2] in SHOWING | WRITING_OUT | _MUTATING_METHODS
    return machine.must_follow_tensors and not is_listed and not is_reader


def _note_state(machine: Machine, name: str, receiver: Value | None, is_pure: bool) -> None:
    """A call whose result is dropped is made to change its object, or else its library."""
    owner, _, last = name.rpartition(".")
    if receiver is None:
        if last in _MUTATING_METHODS:
            machine.touch(External(owner))
        if not is_pure and _is_whole_statement(machine):
            machine.touch(External(name.partition(".")[0]))
    elif isinstance(receiver, Unknown):
        if isinstance(receiver.outside_object, Unknown) and last not in METHODS_OF_DATA:
            machine.touch(receiver.outside_object)
        if last in _MUTATING_METHODS:
            return
        if is_pure:
            machine.look_at(receiver)
        elif _is_whole_statement(machine):
            machine.touch(receiver)


def _check_escapes(
    machine: Machine, name: str, arguments: list[Argument], receiver: Value | None
) -> None:
    last = name.rpartition(".")[2]
    for argument in arguments:
        value = argument.value
        if last in SHOWING or last.endswith(("Error", "Exception")):
            show(machine, value, argument.node if last not in ("type", "id", "dir") else None)
            continue
        known = receiver.reason if isinstance(receiver, Unknown) else None
        where = f"a call on something that is {known}" if known else f"{name}, outside the project"
        machine.forbid_graph_values(value, where, _NAME_THE_CALLEE if known else _COPY_THE_CALLEE)
        for part in within(value):
            if isinstance(part, Container):
                machine.read(part.cell)
            elif isinstance(part, Handle) and part.stays_in_project:
                raise machine.refuse(
                    f"A {part.kind} goes into {where}, and TF2 has none to give it. Use the "
                    f"{part.kind} only in calls that the project's own code makes.",
                    "lost-tensor",
                )


def call_back(
    machine: Machine, values: list[Value], reason: str = "passed by outside code"
) -> None:
    """Outside code may call the functions that it is given, at any time and with anything."""
    for value in (option for given in values for option in options(given)):
        target = value.function if isinstance(value, Method | Partial) else value
        if isinstance(target, Function):
            anything = [Argument(Unknown(reason), "*")]
            with machine.deferred():
                machine.repeat(lambda value=value, given=anything: machine.call(value, given))  # type: ignore[misc]
