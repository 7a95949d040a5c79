"""Models of the built-in and standard functions that move values around.

A model that returns None leaves the call to be treated as an unknown one.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from dataclasses import replace

from tf2migrate.analysis.classes import defines
from tf2migrate.analysis.containers import concatenate, may_leave_out, set_item, single
from tf2migrate.analysis.fetched import fetched_after
from tf2migrate.analysis.graph import Node, Role, ancestors, nodes_in
from tf2migrate.analysis.machine import Machine, PathEnd
from tf2migrate.analysis.operators import fold, vague
from tf2migrate.analysis.sharing import picked_from
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Class,
    Const,
    Container,
    Entry,
    External,
    Function,
    Instance,
    Items,
    Method,
    Native,
    Partial,
    Unknown,
    Value,
    either,
    options,
    picked,
)

Model = Callable[[Machine, list[Argument]], Value | None]
MODELS: dict[str, Model] = {}


def models(*names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        MODELS.update({name if "." in name else f"builtins.{name}": model for name in names})
        return model

    return register


def plain(arguments: list[Argument]) -> list[Value]:
    return [argument.value for argument in arguments if not argument.keyword]


@models("range", "xrange", "six.moves.range", "six.moves.xrange", "builtins.range")
def _range(machine: Machine, arguments: list[Argument]) -> Value:
    bounds = [a.value.value if isinstance(a.value, Const) else None for a in arguments]
    whole = [bound for bound in bounds if isinstance(bound, int)]
    if whole and len(whole) == len(bounds) <= 3 and whole[2:] != [0]:
        return Const(range(*whole))
    return Unknown("a range of unknown length")


@models("len")
def _len(machine: Machine, arguments: list[Argument]) -> Value:
    value = either(plain(arguments))
    if isinstance(value, Instance):
        return machine.call(machine.get_attribute(value, "__len__"), [])
    if isinstance(value, Unknown | External):
        machine.look_into(value)
    if any(isinstance(option, Node) for option in options(value)):
        machine.inspect(value, "length")
    elif any(isinstance(option, Container) for option in options(value)):
        items = machine.iterate(value)
        if items.rest is None and isinstance(value, Container) and value.kind != "set":
            return Const(len(items.known))
    return fold(len, value) or Unknown("a length")


def _is_fetched(node: Node) -> bool:
    """TF2 code is followed loosely: what is computed from `.numpy()` also counts as a tensor."""
    return any(need.symbol.endswith(".numpy") for need in ancestors([node]))


def _convert(kind: str) -> Model:
    def convert(machine: Machine, arguments: list[Argument]) -> Value:
        given = plain(arguments)
        items = machine.iterate(given[0]) if given else Items()
        held = nodes_in(items) if kind == "set" else []
        if held and machine.must_follow_tensors and all(n.role is Role.VARIABLE for n in held):
            machine.call_library("Tensor.__set__", arguments)
        elif not all(map(_is_fetched, held)):
            raise machine.refuse(
                "TF2 tensors and variables cannot go in a set. Use a list, or their names."
            )
        if kind in ("set", "sorted") and items.every():
            items = Items((), either(items.every(), widen=True))
        for key in (a.value for a in arguments if a.keyword == "key" and items.rest):
            machine.call(key, [Argument(items.rest or NONE)])
        return machine.sequence("list" if kind == "sorted" else kind, items)

    return convert


for _kind in ("list", "tuple", "set", "sorted"):
    models(_kind)(_convert(_kind))
models("iter", "tqdm.tqdm")(_convert("iterator"))


@models("collections.deque")
def _deque(machine: Machine, arguments: list[Argument]) -> Value | None:
    made = _convert("sorted")(machine, arguments)
    if isinstance(made, Container) and len(arguments) > len(plain(arguments)[:1]):
        made.has_limit = True
        may_leave_out(machine, made)
    return made


@models("reversed")
def _reversed(machine: Machine, arguments: list[Argument]) -> Value:
    items = machine.iterate(either(plain(arguments)))
    flipped = Items((), either(items.every())) if items.rest else Items(items.known[::-1])
    return machine.sequence("iterator", flipped)


@models("next")
def _next(machine: Machine, arguments: list[Argument]) -> Value | None:
    source, *default = plain(arguments) or [NONE]
    if isinstance(source, Instance) and defines(source, "__next__") and not default:
        return machine.call(machine.get_attribute(source, "__next__"), [])
    if not isinstance(source, Container):
        machine.scramble(source)
        return None
    items = machine.iterate(source)
    machine.scramble(source)
    return single(machine, either([*items.every(), *default], widen=True))


@models("zip", "six.moves.zip", "itertools.izip")
def _zip(machine: Machine, arguments: list[Argument]) -> Value:
    columns = [machine.iterate(value) for value in plain(arguments)]
    if loose := [argument.value for argument in arguments if argument.keyword == "*"]:
        # zip(*rows) for rows of unknown number: each column holds that item of every row.
        across = machine.iterate(either([*plain(arguments), *loose]))
        made = [machine.sequence("tuple", Items((), item)) for item in across.every()]
        count = len(across.known)
        return machine.sequence("iterator", Items(tuple(made[:count]), across.rest and made[-1]))
    sure = min((len(column.known) for column in columns), default=0)
    known = [machine.sequence("tuple", (c.known[i] for c in columns)) for i in range(sure)]
    tails = [column.every()[sure:] for column in columns]
    for column in columns if all(tails) else ():
        may_leave_out(machine, Items(column.known[sure:]))
    rest = machine.sequence("tuple", (either(t, True) for t in tails)) if all(tails) else None
    return machine.sequence("iterator", Items(tuple(known), rest if columns else None))


@models("enumerate")
def _enumerate(machine: Machine, arguments: list[Argument]) -> Value:
    items = machine.iterate(arguments[0].value if arguments else NONE)
    start = arguments[1].value if len(arguments) > 1 else Const(0)

    def pair(index: Value, item: Value) -> Value:
        return machine.sequence("tuple", (fold(int.__add__, start, index) or Unknown(), item))

    known = tuple(pair(Const(index), item) for index, item in enumerate(items.known))
    return machine.sequence("iterator", Items(known, items.rest and pair(Unknown(), items.rest)))


@models("map", "six.moves.map")
def _map(machine: Machine, arguments: list[Argument]) -> Value:
    rows = machine.iterate(_zip(machine, arguments[1:]) or NONE)
    result = machine.sequence("iterator", ())

    def apply(row: Value) -> None:
        given = [Argument(value) for value in machine.iterate(row).every()]
        machine.extend(result, Items((machine.call(arguments[0].value, given),)))

    for row in rows.known:
        apply(row)
    if rest := rows.rest:
        machine.repeat(lambda: apply(rest))
    return result


@models("filter")
def _filter(machine: Machine, arguments: list[Argument]) -> Value:
    test, source = (*plain(arguments), NONE, NONE)[:2]
    items, kept = machine.iterate(source), Items()
    has_ops = any(node.is_op for node in nodes_in(items))
    for item in items.every() if has_ops else [either(items.every(), widen=True)]:
        passes = machine.truth(item if test == NONE else machine.call(test, [Argument(item)]))
        if passes is None and test != NONE:
            may_leave_out(machine, item)
        if passes is not False:
            kept = concatenate(kept, Items((), item))
    return machine.sequence("iterator", kept)


@models("itertools.chain")
def _chain(machine: Machine, arguments: list[Argument]) -> Value:
    items = Items()
    for argument in arguments:
        more = machine.iterate(argument.value)
        loose = argument.keyword and more.every()
        items = concatenate(items, Items((), either(more.every())) if loose else more)
    return machine.sequence("iterator", items)


@models("functools.reduce", "six.moves.reduce")
def _reduce(machine: Machine, arguments: list[Argument]) -> Value:
    function, source, *start = plain(arguments)
    items = machine.iterate(source)
    total, *others = [*start, *items.every(), *([items.rest] if items.rest else [])] or [NONE]
    for item in others:
        total = machine.call(function, [Argument(total), Argument(item)])
    return Unknown() if isinstance(total, Const) else total


def _arithmetic(op: ast.operator) -> Model:
    def apply(machine: Machine, arguments: list[Argument]) -> Value | None:
        operands = plain(arguments)
        if len(operands) != 2 or not any(map(nodes_in, operands)):
            return None
        return machine.binary(op, *operands)

    return apply


for _name, _op in {"add": ast.Add, "sub": ast.Sub, "mul": ast.Mult, "truediv": ast.Div}.items():
    models(f"operator.{_name}")(_arithmetic(_op()))
# In converted code, it runs what its argument was built from.
models("tf2_support.value_of")(lambda machine, arguments: Unknown("a value of the running step"))
models("tf2_support.classic_divide")(_arithmetic(ast.Div()))


def _among_objects(gives_one: bool) -> Model:
    """numpy and `random` also pick from lists of the program's own objects."""

    def pick(machine: Machine, arguments: list[Argument]) -> Value | None:
        source = arguments[0].value if arguments else NONE
        content = source.content() if isinstance(source, Container) else None
        held = either(content.every()) if isinstance(content, Items) else NONE
        if not any(isinstance(option, Instance) for option in options(held)):
            return None
        item = either(machine.iterate(source).every())
        machine.trace.side_effects.append(machine.site())
        is_one = gives_one and len(arguments) == 1
        return picked(item) if is_one else machine.sequence("objects", Items((), item))

    return pick


models("numpy.random.choice", "random.choice")(_among_objects(gives_one=True))
models("numpy.array", "numpy.asarray", "numpy.random.permutation", "random.sample")(
    _among_objects(gives_one=False)
)


@models("numpy.sum")
def _numpy_sum(machine: Machine, arguments: list[Argument]) -> Value | None:
    """numpy once added up a list of tensors as objects."""
    given = plain(arguments)
    if len(arguments) != 1 or not isinstance(given[0], Container) or not nodes_in(given[0]):
        return None
    machine.trace.facts.numpy_sums.append(machine.site())
    return _sum(machine, arguments)


@models("sum", "abs")
def _sum(machine: Machine, arguments: list[Argument]) -> Value | None:
    values = plain(arguments)
    if not (inputs := machine.consume(*values)):
        if values and getattr(values[0], "outside_object", None):
            machine.iterate(values[0])
        return None
    if isinstance(values[-1], Container) and len(values) == 2:  # sum(lists, []) flattens.
        inner = [machine.iterate(row).every() for row in machine.iterate(values[0]).every()]
        return machine.sequence("list", Items((), either(v for row in inner for v in row)))
    return machine.make(Role.TENSOR, "Add", inputs)


def _scalar(name: str) -> Model:
    def convert(machine: Machine, arguments: list[Argument]) -> Value | None:
        values = plain(arguments)
        if len(values) < len(arguments) or any(map(nodes_in, values)):
            return None
        for value in values:
            machine.consume(value)
            machine.look_into(value)
        return fold(getattr(builtins, name), *values) or replace(
            vague(*values),
            array=False,
            fetched=fetched_after(name, arguments, None),
            dimension=name in ("min", "max") and vague(*values).dimension,
        )

    return convert


def _extreme(name: str) -> Model:
    def pick(machine: Machine, arguments: list[Argument]) -> Value | None:
        given, keys = plain(arguments), [a.value for a in arguments if a.keyword == "key"]
        if not keys or len(given) != 1 or not isinstance(given[0], Container):
            made = _scalar(name)(machine, arguments)
            return picked_from(made, *given) if isinstance(made, Unknown) else made
        item = picked(either(machine.iterate(given[0]).every(), widen=True))
        machine.call(keys[0], [Argument(item)])
        return either([item, *(a.value for a in arguments if a.keyword == "default")])

    return pick


for _name in ("int", "float", "str", "round"):
    models(_name)(_scalar(_name))
for _name in ("min", "max"):
    models(_name)(_extreme(_name))


@models("bool", "any", "all")
def _test(machine: Machine, arguments: list[Argument]) -> Value:
    machine.consume(*plain(arguments))
    return Unknown()


@models("collections.defaultdict")
def _defaultdict(machine: Machine, arguments: list[Argument]) -> Value | None:
    factory = plain(arguments)[:1]
    table = _dict(machine, arguments[len(factory) :])
    if isinstance(table, Container) and factory and factory != [NONE]:
        table.factory = factory[0]
    return table


@models("dict", "collections.OrderedDict")
def _dict(machine: Machine, arguments: list[Argument]) -> Value:
    table = machine.table()
    loose = [Entry(Unknown(), a.value, certain=False) for a in arguments if a.keyword == "**"]
    if known := [argument for argument in arguments if argument.keyword != "**"]:
        machine.container_method(table, "update", known)
    for entry in loose:
        set_item(machine, table, entry.key, entry.value)
    return table


@models("builtins.dict.fromkeys", "collections.OrderedDict.fromkeys")
def _fromkeys(machine: Machine, arguments: list[Argument]) -> Value:
    source, value = (*plain(arguments), NONE, NONE)[:2]
    keys = machine.iterate(source)
    return machine.table(Entry(key, value, key is not keys.rest) for key in keys.every())


@models("six.with_metaclass")
def _with_metaclass(machine: Machine, arguments: list[Argument]) -> Value:
    bases = plain(arguments)[1:]
    own = [base for base in bases if isinstance(base, Class)]
    return (own or bases or [External("builtins.object")])[0]


@models("itertools.chain.from_iterable")
def _from_iterable(machine: Machine, arguments: list[Argument]) -> Value | None:
    rows = machine.iterate(either(plain(arguments)))
    loose = [Argument(rows.rest, "*")] if rows.rest else []
    return _chain(machine, [*map(Argument, rows.known), *loose])


@models("six.iteritems")
def _iteritems(machine: Machine, arguments: list[Argument]) -> Value:
    return machine.call(machine.get_attribute(arguments[0].value, "items"), [])


def _flavour(name: str) -> Model:
    def decorate(machine: Machine, arguments: list[Argument]) -> Value:
        value, *others = [argument.value for argument in arguments] or [NONE]
        if not isinstance(value, Function):
            return value
        return replace(value, flavour=name, setter=others[0] if others else None)

    return decorate


for _name in ("staticmethod", "classmethod", "property"):
    models(_name)(_flavour(_name))


@models("functools.lru_cache", "functools.cache")
def _cached(machine: Machine, arguments: list[Argument]) -> Value:
    value = either(plain(arguments)[:1])
    if isinstance(value, Function):
        return replace(value, cache=machine.table())
    return Native(lambda given: _cached(machine, given) or NONE)


@models("functools.cached_property", "cached_property.cached_property")
def _cached_property(machine: Machine, arguments: list[Argument]) -> Value | None:
    return _flavour("property")(machine, [Argument(_cached(machine, arguments) or NONE)])


@models("dataclasses.field")
def _field(machine: Machine, arguments: list[Argument]) -> Value | None:
    given = {argument.keyword: argument.value for argument in arguments}
    if factory := given.get("default_factory"):
        return Native(lambda _: machine.call(factory, []))
    return given.get("default")


@models("functools.partial")
def _partial(machine: Machine, arguments: list[Argument]) -> Value:
    return Partial(arguments[0].value, tuple(arguments[1:]))


@models("types.MethodType")
def _method(machine: Machine, arguments: list[Argument]) -> Value:
    return Method(*(*plain(arguments), NONE, NONE)[:2])


@models("gin.configurable")
def _configurable(machine: Machine, arguments: list[Argument]) -> Value:
    """Its defaults give way to a file of settings."""
    value = either(plain(arguments)[:1])
    if not isinstance(value, Function | Class):
        return Native(lambda given: _configurable(machine, given) or NONE)
    cell = value.scope.cells.get("__init__") if isinstance(value, Class) else None
    if isinstance(function := cell.current.value if cell and cell.current else value, Function):
        for name, default in function.defaults.items():
            if isinstance(default, Const):
                function.defaults[name] = Unknown("set by gin", is_flag=True)
    return value


@models("functools.wraps")
def _wraps(machine: Machine, arguments: list[Argument]) -> Value:
    return Native(lambda given: given[0].value)


@models("collections.namedtuple")
def _namedtuple(machine: Machine, arguments: list[Argument]) -> Value | None:
    spec = arguments[1].value if len(arguments) > 1 else NONE
    if isinstance(spec, Const):
        fields = tuple(str(spec.value).replace(",", " ").split())
    else:
        items = machine.iterate(spec).every()
        fields = tuple(item.value for item in items if isinstance(item, Const))
        if len(fields) < len(items):
            return None

    def construct(given: list[Argument]) -> Value:
        named = dict(zip(fields, plain(given), strict=False))
        named |= {argument.keyword: argument.value for argument in given if argument.keyword}
        loose = either(named[mark] for mark in ("*", "**") if mark in named)
        items = [named.get(field) or single(machine, loose) for field in fields]
        return machine.sequence("tuple", items, fields)

    return Native(construct)


@models("types.SimpleNamespace", "argparse.Namespace")
def _namespace(machine: Machine, arguments: list[Argument]) -> Value:
    instance = Instance(None, machine.action, machine.guards, made_by=machine.node)
    for argument in arguments:
        machine.set_attribute(instance, argument.keyword or "*", argument.value, machine.node)
    return instance


@models("exit", "quit", "sys.exit", "os._exit")
def _exit(machine: Machine, arguments: list[Argument]) -> Value:
    raise PathEnd
