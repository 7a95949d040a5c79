"""Where the numbers in a Python expression come from, through names, arguments and returns."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from tf2migrate.rule import Container, Frame, Items, Program, Read, Run, Value, Write, options

Origin = Value | ast.AST  # What a run fetched, or the code that the search cannot see through.
Indices = tuple[int, ...]  # Still to be applied, outermost first.
Step = tuple[Origin, Indices]

_ELEMENT_WISE = re.compile(r"abs|(np|numpy)\.(abs|absolute|exp|log|sqrt|square)")
DEEPEST = 3


def _operands(node: ast.AST) -> list[ast.expr]:
    """The parts whose shape and type an element-wise expression takes on."""
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), right):
            return [left, right]
        case ast.UnaryOp(ast.USub(), operand):
            return [operand]
        case ast.Call(function, [operand], []) if _ELEMENT_WISE.fullmatch(ast.unparse(function)):
            return [operand]
    return []


class Provenance:
    def __init__(self, program: Program) -> None:
        self.program, trace = program, program.trace
        self.reads: dict[ast.AST, list[Read]] = defaultdict(list)
        self._runs: dict[ast.AST, list[Run]] = defaultdict(list)
        self._frames: dict[ast.AST, list[Frame]] = defaultdict(list)
        self._returns: dict[Frame, set[ast.AST]] = defaultdict(set)
        self._steps: dict[Step, list[Step]] = {}  # What each comes from directly.
        for read in trace.reads:
            self.reads[read.site.node].append(read)
        for run in trace.runs:
            self._runs[run.site.node].append(run)
        for frame in trace.frames:
            if isinstance(frame.node, ast.Lambda):
                self._returns[frame].add(frame.node.body)
            if frame.function and frame.caller:
                self._frames[frame.caller.node].append(frame)
        for action in trace.actions:
            if isinstance(action.statement, ast.Return):
                self._returns[action.frame].add(action.statement.value or action.statement)

    def of(self, expression: ast.expr) -> set[Origin]:
        """All that may go into an expression, element by element."""
        return {ast.Pass() if indices else end for end, indices in self._search(expression)[0]}

    def items_in(self, expression: ast.expr) -> list[ast.Subscript]:
        """The subscripts whose results go into an expression."""
        steps = self._search(expression)[1]
        return [node for node, indices in steps if isinstance(node, ast.Subscript) and not indices]

    def sources(self, expression: ast.expr, *whole: type[ast.AST]) -> set[Step]:
        """What an expression may stand for. Arithmetic is not taken apart, nor is `whole`."""
        return self._search(expression, (ast.BinOp, ast.AugAssign, *whole))[0]

    def _search(
        self, expression: ast.expr, whole: tuple[type[ast.AST], ...] = ()
    ) -> tuple[set[Step], set[Step]]:
        found: set[Step] = set()
        waiting: list[Step] = [(expression, ())]
        seen = set(waiting)
        while waiting:
            node, indices = last = waiting.pop()
            if isinstance(node, whole) and not indices:
                found.add(last)
                continue
            if isinstance(node, ast.AST) and last not in self._steps:
                self._steps[last] = list(dict.fromkeys(self._earlier(node, indices)))
            if not (earlier := self._steps.get(last, [])):
                found.add(last)
            waiting += [step for step in earlier if step not in seen]
            seen.update(earlier)
        return found, seen

    def _earlier(self, node: ast.AST, indices: Indices) -> Iterator[Step]:
        if node in self._runs:
            for run in self._runs[node]:
                yield from _picked(run.fetches, indices, run.site.time)
        elif isinstance(node, ast.Call) and node in self._frames:
            for frame in self._frames[node]:
                yield from ((value, indices) for value in self._returns[frame] or [frame.node])
        elif isinstance(node, ast.Name | ast.Attribute):
            for write in {o for read in self.reads[node] for o in read.write.origins()}:
                # Not what an outside object held from the start, nor a recalled call's repetition.
                if write.time and not isinstance(write.target, ast.Call):
                    yield from self._written(write, indices)
        else:
            yield from self._within(node, indices)

    def _within(self, node: ast.AST, indices: Indices) -> Iterator[Step]:
        if isinstance(node, ast.Subscript) and len(indices) < DEEPEST:
            yield from ((stored, indices) for stored in self._stored_as(node))
            yield from self._unpacked_into(node, indices)
            if isinstance(index := getattr(node.slice, "value", None), int):
                yield node.value, (index, *indices)
        elif isinstance(node, ast.Tuple) and indices and indices[0] < len(node.elts):
            if not any(isinstance(item, ast.Starred) for item in node.elts):
                yield node.elts[indices[0]], indices[1:]
        elif isinstance(node, ast.IfExp):
            yield from ((node.body, indices), (node.orelse, indices))
        elif isinstance(node, ast.AugAssign):
            yield from ((node.target, indices), (node.value, indices))
        elif not indices:
            yield from ((operand, ()) for operand in _operands(node))

    def _stored_as(self, item: ast.Subscript) -> Iterator[ast.expr]:
        """What the source puts into a list or dict under the same literal key."""
        if not isinstance(item.slice, ast.Constant):
            return
        cells = {read.write.cell: None for read in self.reads[item]}
        for write in (write for cell in cells for _, write in cell.history):
            pairs: list[tuple[ast.AST | None, ast.expr]] = []
            match write.target, write.action.statement:
                case ast.Dict(keys, values), _:
                    pairs += zip(keys, values, strict=True)
                case _, ast.Assign([ast.Subscript(_, index)], value) if not write.joined:
                    pairs.append((index, value))
            for key, value in pairs:
                if isinstance(key, ast.Constant) and key.value == item.slice.value:
                    yield value

    def _unpacked_into(self, item: ast.Subscript, indices: Indices) -> Iterator[Step]:
        """As in `table["loss"], count = ...`."""
        cells = {read.write.cell for read in self.reads[item] if type(item.slice) is ast.Constant}
        for statement in {write.action.statement for cell in cells for _, write in cell.history}:
            match statement:
                case ast.Assign([ast.Tuple(targets)], value):
                    texts = list(map(ast.unparse, targets))
                    if (text := ast.unparse(item)) in texts and "*" not in "".join(texts):
                        yield value, (texts.index(text), *indices)

    def _written(self, write: Write, indices: Indices) -> Iterator[Step]:
        statement, target = write.action.statement, write.target
        if isinstance(target, ast.arg):
            yield _argument(getattr(write.cell.owner, "frame", None), target), indices
        elif isinstance(statement, ast.AugAssign) and statement.target is target:
            yield statement, indices
        elif isinstance(statement, ast.Assign) and target in statement.targets:
            yield statement.value, indices
        elif isinstance(statement, ast.Assign) and len(indices) < DEEPEST:
            names = getattr(statement.targets[0], "elts", [])
            is_plain = target in names and not any(isinstance(n, ast.Starred) for n in names)
            yield (
                (statement.value, (names.index(target), *indices)) if is_plain else (statement, ())
            )
        else:
            yield statement, ()


def _picked(fetches: Value, indices: Indices, time: int) -> Iterator[Step]:
    for option in options(fetches):
        items = option.content(time) if isinstance(option, Container) else None
        if indices and isinstance(items, Items) and indices[0] < len(items.known):
            yield from _picked(items.known[indices[0]], indices[1:], time)
        else:
            yield option, indices


def _argument(frame: Frame | None, parameter: ast.arg) -> ast.AST:
    """What the call of a frame wrote for a parameter; the parameter itself if that is unclear."""
    call = frame.caller.node if frame and frame.caller else None
    if not frame or not isinstance(call, ast.Call) or not isinstance(frame.node, ast.FunctionDef):
        return parameter
    called = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    if called != frame.node.name or any(isinstance(a, ast.Starred) for a in call.args):
        return parameter
    positional = [*frame.node.args.posonlyargs, *frame.node.args.args][bool(frame.receiver) :]
    given = {name.arg: value for name, value in zip(positional, call.args, strict=False)}
    given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
    return given.get(parameter.arg, parameter)
