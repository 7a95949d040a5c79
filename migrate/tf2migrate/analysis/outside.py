"""Calls that no rule models: the standard library, numpy and everything unknown."""

from __future__ import annotations

import ast
from functools import cache
from typing import TYPE_CHECKING

from tf2migrate.analysis import collection_functions, reflection  # noqa: F401  (They add to MODELS.)
from tf2migrate.analysis.builtin_functions import MODELS
from tf2migrate.analysis.graph import Node, Role, Trait
from tf2migrate.analysis.operators import fold, vague
from tf2migrate.analysis.values import (
    REFUSED,
    Argument,
    Const,
    Container,
    External,
    Function,
    Handle,
    Items,
    Method,
    Partial,
    Unknown,
    Value,
    holds_refused,
    options,
    within,
)

if TYPE_CHECKING:
    from tf2migrate.analysis.calls import Calls


def _words(text: str, prefix: str = "") -> frozenset[str]:
    return frozenset(prefix + word for word in text.split())


_MUTATING_FUNCTIONS = _words("copyto fill_diagonal place put putmask", "numpy.")
_WITH_THIRD_AS_OUT = _words("add divide dot maximum minimum multiply power subtract", "numpy.")
_SETTING_ATTRIBUTES = ("fit", "partial_fit", "set_", "parse", "override", "merge_from", "update")
_FINITE_ITERATORS = _words("combinations islice permutations product zip_longest", "itertools.")
_GIVING_OWN_OBJECTS = _words("""
    cPickle.load copy.copy copy.deepcopy dill.load joblib.load pickle.load pickle.loads pydoc.locate
""")
_READING_SETTINGS = _words("json.load json.loads yaml.full_load yaml.load yaml.safe_load")
_VIEWS = _words("asarray ravel reshape squeeze transpose")
_PURE_MODULES = ("math.", "operator.", "itertools.", "re.", "string.", "copy.", "scipy.", "six.")
_PURE_NAMES = frozenset(
    ["os.path.join", "os.path.basename", "os.path.dirname", "os.path.split", "os.path.splitext"]
)
_IMPURE_BUILTINS = frozenset(["print", "open", "input", "next", "id"])
_IMPURE_WORDS = ("random", "load", "save", "fromtxt", "fromfile", "seterr", "set_", ".io.", "rvs")
_PURE_METHODS = _words("""
    all any argmax argmin argsort astype capitalize clip copy count cumsum decode dot encode
    endswith find flatten format get index item items join keys lower lstrip max mean min
    nonzero partition prod ravel replace reshape rfind round rsplit rstrip split squeeze
    startswith std strip sum title toarray todense tolist transpose upper values var zfill
""")
_ARRAY_METHODS = _words("""
    argmax argmin astype choice clip copy dot flatten normal permutation rand randint randn
    ravel reshape squeeze transpose uniform
""")
_MUTATING_METHODS = _words("""
    add append clear extend fill insert pop remove resize reverse setdefault sort update
""")
_SHOWING = _words("""
    print pprint format str repr info debug warning error warn write type id dir
""")


@cache
def _is_pure(name: str) -> bool:
    module, _, last = name.rpartition(".")
    if module == "builtins":
        return last not in _IMPURE_BUILTINS
    if module == "object":
        return last in _PURE_METHODS
    if name.startswith(("numpy.", *_PURE_MODULES)):
        return not any(word in name for word in _IMPURE_WORDS)
    return name in _PURE_NAMES


def call_outside(
    machine: Calls, name: str, arguments: list[Argument], receiver: Value | None
) -> Value:
    if (model := MODELS.get(name)) and (result := model(machine, arguments)) is not None:
        return result
    values = [argument.value for argument in arguments]
    last = name.rpartition(".")[2]
    if machine.trace.refusals and any(map(holds_refused, (receiver, *values))):
        call_back(machine, values, REFUSED)
        return Unknown(REFUSED)
    if isinstance(receiver, Const) and isinstance(receiver.value, str) and last in _PURE_METHODS:
        plain = not any(argument.keyword for argument in arguments)
        if plain and last != "zfill" and (text := fold(getattr(str, last, len), receiver, *values)):
            return text
    if not machine.must_follow_tensors and (inputs := machine.consume(receiver, *values)):
        if last not in _SHOWING:
            call_back(machine, values)
            return machine.make(Role.TENSOR, name, inputs, Trait.STRUCTURED | Trait.VARYING)
    elif isinstance(receiver, Node | Handle):
        raise machine.refuse(f"{name} has no rewrite yet. Port this use by hand.")
    _check_escapes(machine, name, arguments, receiver)
    if not _is_pure(name) or (isinstance(receiver, Unknown) and _is_whole_statement(machine)):
        machine.trace.side_effects.append(machine.site())
    _note_state(machine, name, receiver)
    for argument in arguments:
        if argument.keyword == "out":
            machine.scramble(argument.value)
    if name in _WITH_THIRD_AS_OUT and len(values) == 3 and not arguments[2].keyword:
        machine.scramble(values[2])
    if isinstance(receiver, Unknown) and last.startswith(_SETTING_ATTRIBUTES):
        machine.set_by_name(receiver)
    is_in_place = name in _MUTATING_FUNCTIONS or (name.startswith("numpy.") and last == "at")
    if values and (last == "shuffle" or is_in_place):
        machine.scramble(values[0])
    elif isinstance(receiver, Unknown) and last in _MUTATING_METHODS:
        machine.scramble(receiver)
    if not machine.state.get("decorating"):
        call_back(machine, values)
    result = vague(*values, *([receiver] if receiver else []))
    from_array = isinstance(receiver, Unknown) and receiver.array and last not in ("tolist", "item")
    is_array = (
        name.startswith("numpy.") or from_array or (bool(receiver) and last in _ARRAY_METHODS)
    )
    shown = f"`{last}()`" if name.startswith("object.") else f"{name}()"
    made = Unknown(f"the result of {shown}", is_array, result.dimension)
    if isinstance(receiver, Unknown) and receiver.untracked:
        machine.trace.fact("untracked calls").append((machine.site(), last))
        made.untracked = last in ("__call__", "get")
    made.holds_flags = last in ("parse_args", "parse_known_args") or name in _READING_SETTINGS
    made.untracked |= name in _GIVING_OWN_OBJECTS
    if name in _FINITE_ITERATORS:
        return machine.sequence("iterator", Items((), made))
    base = receiver or (values[0] if values else None)
    is_view = last in _VIEWS and isinstance(base, Unknown) and base.array
    return machine.view_of(base, made) if is_view and isinstance(base, Unknown) else made


def _is_whole_statement(machine: Calls) -> bool:
    """Such a call is made for its effect, like `join` on a thread."""
    return isinstance(whole := machine.action.statement, ast.Expr) and whole.value is machine.node


def _note_state(machine: Calls, name: str, receiver: Value | None) -> None:
    """A method whose result is dropped is called to change its object."""
    owner, _, last = name.rpartition(".")
    if receiver is None and last in _MUTATING_METHODS:
        machine.touch(External(owner))
    elif isinstance(receiver, Unknown) and last not in _MUTATING_METHODS:
        if _is_pure(name):
            machine.look_at(receiver)
        elif _is_whole_statement(machine):
            machine.touch(receiver)


def _check_escapes(
    machine: Calls, name: str, arguments: list[Argument], receiver: Value | None
) -> None:
    last = name.rpartition(".")[2]
    for argument in arguments:
        value = argument.value
        if last in _SHOWING or last.endswith(("Error", "Exception")):
            machine.show(value, argument.node if last not in ("type", "id", "dir") else None)
            continue
        known = receiver.reason if isinstance(receiver, Unknown) else None
        where = f"a call on something that is {known}" if known else name
        machine.forbid_graph_values(value, where)
        for part in within(value):
            if isinstance(part, Container):
                machine.read(part.cell)
            elif isinstance(part, Handle) and part.info.get("stays_in_project"):
                raise machine.refuse(
                    f"A {part.kind} goes into {where}, which may use it in ways that TF2 cannot. "
                    "Port that use by hand.",
                    "lost-tensor",
                )


def call_back(machine: Calls, values: list[Value], reason: str = "passed by outside code") -> None:
    """Outside code may call the functions that it is given, at any time and with anything."""
    for value in (option for given in values for option in options(given)):
        target = value.function if isinstance(value, Method | Partial) else value
        if isinstance(target, Function):
            anything = [Argument(Unknown(reason), "*")]
            with machine.deferred():
                machine.repeat(lambda value=value, given=anything: machine.call(value, given))  # type: ignore[misc]
