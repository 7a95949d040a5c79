"""`for` and `while`: which turns are followed one by one, and which are passed as one."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tf2migrate.analysis.containers import loop_over
from tf2migrate.analysis.exploring import explores_loop, tentatively
from tf2migrate.analysis.graph import Node, nodes_in
from tf2migrate.analysis.machine import Executors, Machine, PathEnd
from tf2migrate.analysis.passes import Loop
from tf2migrate.analysis.tries import Extra
from tf2migrate.analysis.values import (
    Const,
    Handle,
    Instance,
    Items,
    Unknown,
    Value,
    either,
    is_data,
    options,
)

_SHORT_LOOP = 4
_MOST_SWEEPS_OVER_WORDS = 4
_LONGEST_PLAIN_LOOP = 20_000  # In ticks of the trace's clock.
_AGAIN = 4  # How much more its earlier executions count.


def _execute_for(machine: Machine, statement: ast.For) -> None:
    iterable = machine.evaluate(statement.iter)
    items = loop_over(machine, statement.iter, iterable)
    if isinstance(iterable, Const) and not items.every() and explores_loop(machine, statement):
        some_turns = partial(_loop_over, machine, statement, iterable, Items((), Unknown()))
        with suppress(PathEnd):
            tentatively(machine, Extra.ARGUMENT, statement.body, some_turns)
            return
    _loop_over(machine, statement, iterable, items)


def _loop_over(machine: Machine, statement: ast.For, iterable: Value, items: Items) -> None:
    loop, bind = machine.loop_here(), partial(machine.assign, statement.target)

    def turns(turn: Callable[[Callable[[], object]], None]) -> None:
        loop.executions += 1
        if _is_inner_sweep(loop, items):
            any_item = partial(either, items.every(), widen=not _has_words(items))
            machine.repeat(lambda: turn(partial(bind, any_item())), loop, is_sure=True)
            return
        done, spent = 0, machine.unrolled.get(statement, 0) if machine.repeating else 0
        for item in items.known:
            runs, reads, met = len(machine.trace.runs), len(machine.trace.reads), machine.meetings
            nodes = len(machine.trace.nodes)
            turn(partial(bind, item))
            done += 1
            if len(machine.trace.runs) > runs:
                loop.note(machine.trace.nodes[nodes:], machine.trace.runs[runs:])
            builds = machine.must_follow_tensors and machine.meetings > met
            is_long = _AGAIN * spent + machine.trace.clock - start > _LONGEST_PLAIN_LOOP
            if is_long and not builds and is_data(items):
                loop.is_long = True
                break
            if not machine.worth_unrolling(items, runs, reads):
                break
        if done > _SHORT_LOOP:  # Each pass of the loops around it would unroll it again.
            machine.unrolled[statement] = spent + machine.trace.clock - start
        if rest := items.every()[done:]:
            item = either(rest, widen=True)
            if isinstance(iterable, Const):
                item = Unknown("a loop counter")
            machine.repeat(lambda: turn(partial(bind, item)), loop)

    start = machine.trace.clock
    _run_loop(machine, statement, turns)
    _check_generator_was_not_early(machine, iterable, start)


def _has_words(items: Items) -> bool:
    return not all(type(getattr(item, "value", None)) in (int, float) for item in items.known)


def _is_inner_sweep(loop: Loop, items: Items) -> bool:
    """Whether an earlier execution of a loop over data has shown that it is not worth unrolling."""
    if not (loop.runs or loop.is_long) or len(items.every()) < 2 or not items.known:
        return False
    if not is_data(items):
        return False
    if loop.is_long:
        return True
    # Words may pick what is built or fetched, so they are told apart for longer.
    return not _has_words(items) or (loop.builds and loop.executions > _MOST_SWEEPS_OVER_WORDS)


def _check_generator_was_not_early(machine: Machine, iterable: Value, start: int) -> None:
    """A generator is followed to its end at once, but really takes turns with its loop."""
    for made, reads in machine.trace.facts.building_generators:
        for read in reads if made is iterable else ():
            if read.write.cell.writes_between(start, machine.trace.clock):
                raise read.site.refuse(
                    "This generator builds tensors from a value that the loop over it "
                    "changes between its items. Build them in the loop itself."
                )


def worth_unrolling(machine: Machine, items: Items, runs: int, reads: int) -> bool:
    """Turns that handle the graph are followed one by one; training and data loops are not."""
    if not all(isinstance(item, Const) and isinstance(item.value, int) for item in items.known):
        return len(items.known) <= _SHORT_LOOP**2 or any(map(nodes_in, items.known))
    if len(machine.trace.runs) > runs or items.rest:
        return False
    return len(items.known) <= _SHORT_LOOP or any(
        isinstance(option, Node | Handle | Instance)
        for read in machine.trace.reads[reads:]
        for option in options(read.value)
    )


def _execute_while(machine: Machine, statement: ast.While) -> None:
    def enter() -> None:
        if machine.truth(machine.evaluate(statement.test)) is False:
            raise PathEnd

    _run_loop(machine, statement, lambda turn: machine.repeat(lambda: turn(enter)))


def _run_loop(
    machine: Machine,
    statement: ast.For | ast.While,
    turns: Callable[[Callable[[Callable[[], object]], None]], None],
) -> None:
    after, outer = machine.junction(), machine.exits.loop

    def turn(begin: Callable[[], object]) -> None:
        begin()
        machine.exits.loop = (machine.junction(), after)
        next_turn = machine.exits.loop[0]
        try:
            machine.execute(statement.body)
            if not next_turn.outcomes:
                return
            machine.arrive(next_turn)
        except PathEnd:
            pass
        finally:
            machine.exits.loop = outer
        machine.close(next_turn)

    try:
        turns(turn)
        machine.execute(statement.orelse)
        if not after.outcomes:
            return
        machine.arrive(after)
    except PathEnd:
        pass
    machine.close(after, widen=True, skips_code=True)


EXECUTORS: Executors = {
    ast.For: _execute_for,
    ast.While: _execute_while,
}
