"""Finds where step code would read, from setup, what each step makes anew.

Setup has only a stand-in for that, or the result of the first trace.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf2migrate.analysis.graph import Node, Role, ancestors, in_order, nodes_in
from tf2migrate.analysis.heap import Place, Write
from tf2migrate.analysis.syntax import FunctionNode
from tf2migrate.analysis.trace import Read
from tf2migrate.analysis.values import (
    Container,
    Function,
    Instance,
    Method,
    Scope,
    Value,
    objects_within,
    options,
)
from tf2migrate.emit.editor import Editor
from tf2migrate.emit.text import Lines, View
from tf2migrate.rewrite.model import Reword
from tf2migrate.rewrite.units import Division, Work
from tf2migrate.rewrite.wiring import Wiring


def check_nothing_is_stale(wiring: Wiring) -> None:
    """Start again with the statement that passes such a value on in the steps, or refuse."""
    model, division = wiring.model, wiring.division
    _check_defaults(division)
    _check_kept_methods(division)
    _compute_fetched_constants(division)
    stale = [found for work in division.works for found in _stale_reads(wiring, work)]
    parameters = {
        origin.target: (origin, read)
        for work, read, origin in reversed(stale)
        if isinstance(origin.target, ast.arg) and not division.is_direct(read.site, work)
    }
    if parameters:
        editors = {path: Editor(source) for path, source in model.trace.sources.items()}
        for origin, read in reversed(parameters.values()):
            _share(editors[read.site.frame.source.path], origin, read)
        raise Reword(editors)
    for _, read, origin in stale:
        if not isinstance(origin.target, ast.arg):
            model.replan(model.choices.adopted, origin.action.statement)
        raise read.site.refuse(
            f"This reads a tensor from where line {origin.action.statement.lineno} has put it, "
            "and TF2 cannot repeat that line for each run. Pass the tensors themselves as "
            "arguments."
        )


def _check_defaults(division: Division) -> None:
    model = division.model
    for frame in model.trace.frames:
        function, caller = frame.function, frame.caller
        if not function or not caller or not division.work_of(caller.action):
            continue
        for name, default in function.defaults.items():
            if frame.scope.cells[name].history[0][1].value is default and model.carried(default):
                defining = model.actions_of[model.editor(frame).statement_of(function.node)]
                if not any(map(division.work_of, defining)):
                    raise caller.refuse(
                        f"The default of `{name}` is a tensor, which TF2 only computes during a "
                        "run. Pass it as an argument."
                    )


def _check_kept_methods(division: Division) -> None:
    """After `add = ops.append` in setup, `add` would fill the list of the first trace."""
    model = division.model
    for site, owner in model.trace.facts.container_methods_kept:
        is_anew = division.work_of(owner.born) and division.ever_holds_tensors(owner.cell)
        if not is_anew or division.work_of(site.action) or model.is_gone(site.node):
            continue
        reads = (read for _, write in owner.cell.history for read in model.readers[write])
        if any(_calls_kept_method(division, read) for read in reads):
            model.replan(model.choices.adopted, site.action.statement)
            raise site.refuse(
                "This keeps a method of a list or dict of tensors, which TF2 makes again for "
                "each run. Call the method on its list or dict instead."
            )


def _compute_fetched_constants(division: Division) -> None:
    """A constant that a first trace has made has no value, so a step must give it."""
    model = division.model
    sites = model.in_place | model.choices.chosen_at_run_time
    runs = (run for run in model.trace.runs if run.site.node in sites)
    fetched = {node for run in runs for node in nodes_in(run.fetches, run.site.time)}
    needed = ancestors(
        fetched, stop=lambda node: node.role is Role.VARIABLE or node in model.per_step
    )
    for node in in_order(needed - model.per_step - model.inputs):
        if node.role is Role.TENSOR and _is_read_in_setup(division, node):
            model.replan(model.choices.constants_of_steps, node.expression)


def _is_read_in_setup(division: Division, constant: Node) -> bool:
    work, readers = division.work_of(constant.site.action), division.model.readers
    return any(
        not division.work_of(read.site.action) and constant in nodes_in(read.value)
        for write in (work.writes if work else ())
        if constant in nodes_in(write.value)
        for read in readers[write]
    )


def _calls_kept_method(division: Division, read: Read) -> bool:
    called = getattr(read.site.node, "func", None)
    is_indirect = called is not None and not division.model.calls_at.get(read.site.node)
    return is_indirect and bool(division.work_of(read.site.action))


def _stale_reads(wiring: Wiring, work: Work) -> Iterator[tuple[Work, Read, Write]]:
    for read in wiring.flows[work].captures:
        for origin in read.write.origins():
            held = read.value if origin.cell.place is Place.CONTENT else origin.value
            anew = [option for option in options(held) if _is_made_anew(wiring, work, option)]
            if not anew or wiring.division.work_of(origin.action):
                continue
            if wiring.model.is_in_lasting_dict(read):
                continue
            is_parameter = isinstance(origin.target, ast.arg)
            if is_parameter or not set(anew).isdisjoint(objects_within(origin.value, origin.time)):
                yield work, read, origin
        for origin in read.write.origins():
            if isinstance(origin.target, ast.arg) and _holds_tensors_for(
                wiring, work, read, origin
            ):
                yield work, read, origin


def _holds_tensors_for(wiring: Wiring, work: Work, read: Read, parameter: Write) -> bool:
    """Whether a host was given a list or dict of tensors, and an inner function looks into it."""
    division = wiring.division
    return (
        isinstance(parameter.value, Container)
        and not division.work_of(parameter.action)
        and bool(wiring.model.carried(parameter.value, parameter.time))
        and not division.is_direct(read.site, work)
    )


def _is_made_anew(wiring: Wiring, work: Work, value: Value) -> bool:
    model, division = wiring.model, wiring.division
    owner = value.receiver if isinstance(value, Method) else value
    if isinstance(owner, Function):
        return owner.closure.frame.node not in division.hosts and division.holds_tensors(owner, 0)
    if not isinstance(owner, Container | Instance) or not division.work_of(owner.born):
        return value in model.per_step
    if isinstance(owner, Container):
        return division.ever_holds_tensors(owner.cell)
    # The settings and variables of the first trace's object are as good as any.
    return any(
        read.write.cell.owner is owner and model.carried(read.value, read.site.time)
        for read in work.reads
    ) and not any(owner in options(intake.value) for intake in wiring.flows[work].intakes)


def _share(editor: Editor, origin: Write, read: Read) -> None:
    """Give a host's parameter a second name for its inner functions, which steps can set."""
    assert isinstance(origin.cell.owner, Scope)
    host, name = origin.cell.owner.frame.node, origin.cell.name
    named = [n for n in ast.walk(host) if getattr(n, "id", getattr(n, "arg", None)) == name]
    is_rebound = any(
        isinstance(node, ast.arg) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        for node in named
        if node is not origin.target
    )
    if is_rebound or not isinstance(host, ast.FunctionDef):
        raise read.site.refuse(
            f"This reads the tensor `{name}` of an enclosing function that has already returned. "
            "Pass it to this function as an argument."
        )
    shared = editor.fresh(f"given_{name}")
    for node in named:
        home = next(outer for outer in editor.ancestry(node) if isinstance(outer, FunctionNode))
        if isinstance(node, ast.Name) and home is not host:
            editor.replace(node, shared)
    first = host.body[ast.get_docstring(host) is not None]
    rest = editor.statements.get(first) or (lambda view: editor.unchanged(first, view))

    def lines(view: View) -> Lines:
        return [f"{shared} = {name}", *rest(view)]

    editor.rewrite(first, lines)
