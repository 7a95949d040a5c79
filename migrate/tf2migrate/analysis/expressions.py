"""Evaluation of expressions."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tf2migrate.analysis.access import callables_in, external
from tf2migrate.analysis.containers import (
    concatenate,
    feasible,
    get_item,
    loop_over,
    may_leave_out,
    set_item,
    with_entry,
)
from tf2migrate.analysis.exploring import branches_at, explores, is_untried, tentatively
from tf2migrate.analysis.graph import Role, nodes_in
from tf2migrate.analysis.heap import Cell, Write
from tf2migrate.analysis.machine import Evaluators, Machine
from tf2migrate.analysis.operators import compare, show, unary
from tf2migrate.analysis.settings import Domain, Setting, condition
from tf2migrate.analysis.syntax import FunctionNode, bound_by, bound_names, is_path
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.tries import Extra
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Choice,
    Class,
    Const,
    Container,
    Entry,
    External,
    Function,
    Instance,
    Items,
    Module,
    Scope,
    Unknown,
    Value,
    either,
    options,
)

_LONGEST_LITERAL = 64
_LONGEST_UNROLLED = 32
_BINDS_UNSEEN = re.compile(r"import \*|globals\(|\bexec|builtin|sys\.modules")
_GIVEN_BY_OTHERS = ("unicode", "basestring", "long", "file", "__file__", "__name__", "__doc__")


def written_name(node: ast.expr) -> ast.expr | None:
    """The `name` of `globals()[name]` or `eval(name)`."""
    call = node.value if isinstance(node, ast.Subscript) else node
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        return None
    if isinstance(node, ast.Subscript):
        return node.slice if call.func.id == "globals" else None
    if call.func.id != "eval" or len(call.args) != 1:
        return None
    texts = (str(part.value) for part in ast.walk(call) if isinstance(part, ast.Constant))
    return None if any(mark in text for text in texts for mark in ".([") else call.args[0]


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _evaluate_constant(machine: Machine, node: ast.Constant) -> Value:
    return Const(node.value)


def _evaluate_name(machine: Machine, node: ast.Name) -> Value:
    scope: Scope | None = machine.scope
    if node.id in machine.scope.global_names:
        scope = machine.scope.module()
    while scope:
        cell = scope.cells.get(node.id)
        if cell and cell.current:
            return machine.read(cell)
        if scope.local_names and node.id in scope.local_names:
            scope.missed.add(node.id)
            return Unknown(f"`{node.id}`, which has no value here")
        scope = scope.parent
    scope = machine.scope.module()
    scope.missed.add(node.id)
    for module in reversed(scope.star_imports):
        if machine.library.exports(module, node.id):
            return external(machine, f"{module}.{node.id}")
    if hasattr(builtins, node.id) or node.id == "xrange":
        machine.trace.builtins_used[node] = machine.frame
        return External(f"builtins.{node.id}")
    if machine.guards and _is_nowhere_defined(machine, node, scope):
        machine.trace.facts.name_errors.add(machine.action.statement)
        machine.stop()  # On a way that the author never took.
    return Unknown(f"`{node.id}`, whose definition was not found")


def _is_nowhere_defined(machine: Machine, name: ast.Name, module: Scope) -> bool:
    """For the `tfd` of `tfd.Normal(...)`, in a file that has no other way to get a name."""
    source = machine.frame.source
    if source.parents.get(name) not in machine.callees or source.path.endswith(".ipynb"):
        return False
    if module.star_imports or _BINDS_UNSEEN.search(source.text) or name.id in _GIVEN_BY_OTHERS:
        return False
    return name.id not in module.cells and name.id not in bound_by(source.parents)


def _evaluate_attribute(machine: Machine, node: ast.Attribute) -> Value:
    return machine.get_attribute(machine.evaluate(node.value), node.attr)


def _evaluate_subscript(machine: Machine, node: ast.Subscript) -> Value:
    item = get_item(machine, machine.evaluate(node.value), machine.evaluate(node.slice))
    return _noting_fetched(machine, node, item)


def _noting_fetched(machine: Machine, node: ast.expr, value: Value) -> Value:
    for option in value.options if type(value) is Choice else (value,):
        if type(option) is Unknown and option.fetched:
            machine.trace.facts.fetched_at.setdefault(node, set()).update(option.fetched)
    return value


def _evaluate_slice(machine: Machine, node: ast.Slice) -> Value:
    bounds = [machine.evaluate(n) if n else NONE for n in (node.lower, node.upper, node.step)]
    known = [bound.value for bound in bounds if isinstance(bound, Const)]
    return Const(slice(*known)) if len(known) == 3 else machine.sequence("slice", bounds)


def _evaluate_display(machine: Machine, node: ast.List | ast.Tuple | ast.Set) -> Value:
    kind = type(node).__name__.lower()
    if len(node.elts) > _LONGEST_LITERAL and all(
        isinstance(element, ast.Constant) for element in node.elts
    ):
        return machine.sequence(kind, Items((), Unknown("an item of a long literal")))
    items = Items()
    for element in node.elts:
        if isinstance(element, ast.Starred):
            items = concatenate(items, machine.iterate(machine.evaluate(element.value)))
        else:
            items = concatenate(items, Items((machine.evaluate(element),)))
    return machine.sequence(kind, items)


def _evaluate_dict(machine: Machine, node: ast.Dict) -> Value:
    entries: tuple[Entry, ...] = ()
    for key, value in zip(node.keys, node.values, strict=True):
        added = (
            [Entry(feasible(machine, machine.evaluate(key)), machine.evaluate(value), spelt=(key,))]
            if key
            else machine.entries(machine.evaluate(value))
        )
        for entry in added:
            entries = with_entry(entries, entry)
    return machine.table(entries)


def _evaluate_bin_op(machine: Machine, node: ast.BinOp) -> Value:
    return machine.binary(node.op, machine.evaluate(node.left), machine.evaluate(node.right))


def _evaluate_unary_op(machine: Machine, node: ast.UnaryOp) -> Value:
    evaluate = partial(tested, machine) if isinstance(node.op, ast.Not) else machine.evaluate
    return unary(machine, node.op, evaluate(node.operand))


def tested(machine: Machine, node: ast.expr) -> Value:
    """Evaluate an expression of which Python takes the truth."""
    value = machine.evaluate(node)
    if any(getattr(option, "role", None) is Role.VARIABLE for option in options(value)):
        if isinstance(node, ast.BoolOp):
            node = node.values[-1]
        machine.trace.facts.tested_variables.append(replace(machine.site(), node=node))
    return value


def _evaluate_compare(machine: Machine, node: ast.Compare) -> Value:
    match node:
        case ast.Compare(name, [ast.In()], [ast.Call(ast.Name("dir"), [owner])]):
            given = [Argument(machine.evaluate(owner)), Argument(machine.evaluate(name))]
            return machine.call_library("builtins.hasattr", given)
    values = [machine.evaluate(part) for part in (node.left, *node.comparators)]
    results = [compare(machine, op, *values[i : i + 2]) for i, op in enumerate(node.ops)]
    if len(results) == 1:
        return results[0]
    truths = {machine.truth(result) for result in results}
    return Unknown() if None in truths else Const(False not in truths)


def _evaluate_bool_op(machine: Machine, node: ast.BoolOp, index: int = 0) -> Value:
    if index + 1 == len(node.values):
        return machine.evaluate(node.values[index])
    value = tested(machine, node.values[index])
    stops_on, truth = isinstance(node.op, ast.Or), machine.truth(value)
    if truth is not None:
        return value if truth is stops_on else _evaluate_bool_op(machine, node, index + 1)
    kept = either(o for o in options(value) if machine.truth(o) in (None, stops_on))
    return machine.fork([lambda: kept, lambda: _evaluate_bool_op(machine, node, index + 1)])


def _evaluate_if_exp(machine: Machine, node: ast.IfExp) -> Value:
    return branch(
        machine,
        node.test,
        lambda: machine.evaluate(node.body),
        lambda: machine.evaluate(node.orelse),
    )


def branch(
    machine: Machine,
    test: ast.expr,
    then: Callable[[], Value | None],
    other: Callable[[], Value | None],
) -> Value:
    first_read, first_frame = len(machine.trace.reads), len(machine.trace.frames)
    acts, met = _acts_so_far(machine), machine.settings_met
    truth, extra = machine.truth(tested(machine, test)), Extra.ARGUMENT
    setting, passing = _setting_in(machine, test, first_read)
    if truth is not None:
        if not (setting and setting.forks) and not explores(machine, test, truth):
            return (then() if truth else other()) or NONE
    elif machine.can_go_back and machine.settings_met > met and _acts_so_far(machine) == acts:
        truth, extra = _as_set(machine, test), Extra.SETTING
    if truth is not None:
        code = branches_at(machine, test)[not truth]
        skipped = partial(tentatively, machine, extra, code, other if truth else then)
        then, other = (then, skipped) if truth else (skipped, other)
    is_inert = len(machine.trace.frames) == first_frame
    reads = machine.trace.reads[first_read:] if is_inert else []
    branches = [_knowing(machine, test, *way, reads) for way in ((True, then), (False, other))]
    if not setting:
        return machine.fork(branches)
    sides = [setting.possible() & side for side in (passing, ~passing)]
    if not all(sides):
        machine.shortcuts += 1
        return branches[0 if sides[0] else 1]() or NONE

    def taken(side: Domain, branch: Callable[[], Value | None]) -> Value | None:
        fork, _ = machine.guards[-1]
        known = Write(setting.known, side, machine.action, machine.tick())
        machine.journal.put(setting.known, known, known.time)
        machine.guards = tuple(dict.fromkeys((*machine.guards, *setting.implied(side))))
        setting.forks.setdefault(passing, {})[fork] = None
        return branch()

    both = [partial(taken, *pair) for pair in zip(sides, branches, strict=True)]
    return machine.fork(both)


def _acts_so_far(machine: Machine) -> int:
    trace = machine.trace
    return len(trace.frames) + len(trace.nodes) + len(trace.runs) + len(trace.side_effects)


def _as_set(machine: Machine, test: ast.expr) -> bool | None:
    """How a test on settings comes out with the values that they have now, if that matters."""
    if not any(is_untried(machine, code) for code in branches_at(machine, test)):
        return None
    machine.explore_settings = False
    truth = machine.truth(tested(machine, test))
    machine.explore_settings = not machine.trace.refusals
    return truth


def _setting_in(machine: Machine, test: ast.expr, first_read: int) -> tuple[Setting | None, Domain]:
    """The flag or constant that a test has just looked at, and the values that pass it."""
    values = {read.site.node: read.value for read in reversed(machine.trace.reads[first_read:])}
    subject, by_truth, passing = condition(test, values) or (test, False, Domain())
    value = values.get(subject) if passing.values else None
    is_constant = isinstance(value, Const) and value.value is not None
    if isinstance(value, Choice):
        is_constant = all(isinstance(option, Const) for option in value.options)
    if value is None or not (is_constant or (isinstance(value, Unknown) and value.is_flag)):
        return None, passing
    return machine.settings.setdefault((id(value), by_truth), Setting(value)), passing


def _knowing(
    machine: Machine,
    test: ast.expr,
    outcome: bool,
    branch: Callable[[], Value | None],
    reads: list[Read],
) -> Callable[[], Value | None]:
    """`branch`, with what `test` looks at narrowed to the options that give that outcome."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _knowing(machine, test.operand, not outcome, branch, reads)
    subject = getattr(test, "left", None)
    if isinstance(test, ast.Call) and getattr(test.func, "id", "") == "isinstance" and test.args:
        subject = test.args[0]
    elif not isinstance(test, ast.Compare) or not _is_none(test.comparators[0]):
        return branch
    cell = machine.scope.cells.get(subject.id) if isinstance(subject, ast.Name) else None
    if not cell and subject and is_path(subject) and isinstance(test, ast.Compare):
        cell = _sole_cell(subject, reads)
    if not cell or not (write := cell.current) or not isinstance(write.value, Choice):
        return branch

    def narrow(value: Value) -> None:
        narrowed = Write(cell, value, machine.action, machine.tick(), None, (write,))
        machine.journal.put(cell, narrowed, narrowed.time)

    def narrowed_branch() -> Value | None:
        kept = []
        for option in options(write.value):
            narrow(option)
            if machine.truth(machine.evaluate(test)) in (outcome, None):
                kept.append(option)
        narrow(either(kept))
        return branch()

    return narrowed_branch


def _sole_cell(path: ast.expr, reads: list[Read]) -> Cell | None:
    """That of a global, or of one known object's attribute, which is made on first use."""
    if not reads or reads[-1].site.node is not path or nodes_in(reads[-1].value):
        return None
    owners = (read.value for read in reads[:-1])
    is_sure = all(isinstance(owner, Instance | Class | Module) for owner in owners)
    is_sole = all(read.site.node is not path for read in reads[:-1])
    return reads[-1].write.cell if is_sure and is_sole else None


def _evaluate_named_expr(machine: Machine, node: ast.NamedExpr) -> Value:
    value = machine.evaluate(node.value)
    machine.assign(node.target, value)
    return value


def _evaluate_joined_str(machine: Machine, node: ast.JoinedStr) -> Value:
    texts: list[str | None] = []
    for part in node.values:
        value = machine.evaluate(part.value if isinstance(part, ast.FormattedValue) else part)
        show(machine, value, part.value if isinstance(part, ast.FormattedValue) else None)
        plain = not isinstance(part, ast.FormattedValue) or (
            part.conversion == -1 and not part.format_spec
        )
        texts.append(str(value.value) if plain and isinstance(value, Const) else None)
    return Unknown() if None in texts else Const("".join(map(str, texts)))


def function_of(machine: Machine, node: FunctionNode) -> Function:
    given = node.args
    names = [parameter.arg for parameter in (*given.posonlyargs, *given.args)]
    pairs = [
        *zip(names[len(names) - len(given.defaults) :], given.defaults, strict=True),
        *zip((p.arg for p in given.kwonlyargs), given.kw_defaults, strict=True),
    ]
    closure = (
        machine.scope.parent if machine.scope.is_class and machine.scope.parent else machine.scope
    )
    defaults = {name: machine.evaluate(default) for name, default in pairs if default}
    return Function(node, machine.frame.source, closure, defaults)


def _evaluate_yield(machine: Machine, node: ast.Yield | ast.YieldFrom) -> Value:
    value = machine.evaluate(node.value) if node.value else NONE
    if machine.state.control:
        raise machine.refuse(
            "This yields inside `tf.control_dependencies`, which then stays open in the "
            "caller. Open that block where the ops are made."
        )
    if machine.scope.at_yield:
        machine.scope.at_yield(value)
        return NONE
    produced = machine.scope.cell("<yielded>").current
    if produced and isinstance(produced.value, Container):
        more = machine.iterate(value) if isinstance(node, ast.YieldFrom) else Items((value,))
        machine.extend(produced.value, more)
    return Unknown()


def _evaluate_call(machine: Machine, node: ast.Call) -> Value:
    machine.callees.add(node.func)
    callee = global_by_name(machine, node.func) or machine.evaluate(node.func)
    arguments: list[Argument] = []
    for given in node.args:
        if isinstance(given, ast.Starred):
            items = machine.iterate(machine.evaluate(given.value))
            arguments += map(Argument, items.known)
            arguments += [Argument(items.rest, "*")] if items.rest else []
        else:
            arguments.append(Argument(machine.evaluate(given), None, given))
    for keyword in node.keywords:
        value = machine.evaluate(keyword.value)
        if keyword.arg:
            arguments.append(Argument(value, keyword.arg, keyword.value))
            continue
        for entry in machine.entries(value):
            named = isinstance(entry.key, Const) and entry.certain
            name = entry.key.value if named and isinstance(entry.key, Const) else "**"
            arguments.append(Argument(entry.value, name))
    machine.calling = arguments
    return _noting_fetched(machine, node, machine.call(callee, arguments))


def global_by_name(machine: Machine, node: ast.expr) -> Value | None:
    """What `globals()[name]` or `eval(name)` may give, where that is then called."""
    if (written := written_name(node)) is None:
        return None
    scope, found = machine.scope.module(), list[Value]()
    for name in options(machine.evaluate(written)):
        cell = scope.cells.get(name.value) if isinstance(name, Const) else None
        if isinstance(name, Const) and not (cell and cell.current):
            return None
        found += [machine.read(cell)] if cell else callables_in(scope)
    return either(found) if found else None


def _evaluate_comprehension(
    machine: Machine, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
) -> Value:
    kinds = {ast.ListComp: "list", ast.SetComp: "set", ast.GeneratorExp: "iterator"}
    result = machine.sequence(kinds[type(node)], ()) if type(node) in kinds else machine.table()

    def collect(index: int) -> None:
        if index < len(node.generators):
            _generate(machine, node.generators[index], lambda: collect(index + 1))
        elif isinstance(node, ast.DictComp):
            key = machine.evaluate(node.key)
            set_item(machine, result, key, machine.evaluate(node.value), node.key)
        else:
            machine.extend(result, Items((machine.evaluate(node.elt),)))

    names = frozenset(bound_names(generator.target for generator in node.generators))
    first = loop_over(machine, node.generators[0].iter, machine.evaluate(node.generators[0].iter))
    outer, machine.scope = machine.scope, Scope(machine.frame, machine.scope, names)
    try:
        with machine.deferred(isinstance(node, ast.GeneratorExp)):
            _generate(machine, node.generators[0], lambda: collect(1), first)
    finally:
        machine.scope = outer
    return result


def _generate(
    machine: Machine,
    generator: ast.comprehension,
    body: Callable[[], None],
    items: Items | None = None,
) -> None:
    def turn(item: Value) -> None:
        def passing(index: int) -> None:
            if index < len(generator.ifs):
                branch(machine, generator.ifs[index], lambda: passing(index + 1), lambda: None)
                return
            if len(machine.guards) > depth:
                may_leave_out(machine, item)
            body()

        depth = len(machine.guards)
        machine.assign(generator.target, item)
        passing(0)

    items = items or loop_over(machine, generator.iter, machine.evaluate(generator.iter))
    known, rest = items.known, items.every()[len(items.known) :]
    if len(known) > _LONGEST_UNROLLED and not any(map(nodes_in, known)):
        known, rest = (), items.every()
    for item in known:
        turn(item)
    if rest:
        machine.repeat(lambda: turn(either(rest, widen=True)))


EVALUATORS: Evaluators = {
    ast.Attribute: _evaluate_attribute,
    ast.BinOp: _evaluate_bin_op,
    ast.BoolOp: _evaluate_bool_op,
    ast.Call: _evaluate_call,
    ast.Compare: _evaluate_compare,
    ast.Constant: _evaluate_constant,
    ast.Dict: _evaluate_dict,
    ast.DictComp: _evaluate_comprehension,
    ast.GeneratorExp: _evaluate_comprehension,
    ast.IfExp: _evaluate_if_exp,
    ast.JoinedStr: _evaluate_joined_str,
    ast.Lambda: function_of,
    ast.List: _evaluate_display,
    ast.ListComp: _evaluate_comprehension,
    ast.Name: _evaluate_name,
    ast.NamedExpr: _evaluate_named_expr,
    ast.Set: _evaluate_display,
    ast.SetComp: _evaluate_comprehension,
    ast.Slice: _evaluate_slice,
    ast.Subscript: _evaluate_subscript,
    ast.Tuple: _evaluate_display,
    ast.UnaryOp: _evaluate_unary_op,
    ast.Yield: _evaluate_yield,
    ast.YieldFrom: _evaluate_yield,
}
