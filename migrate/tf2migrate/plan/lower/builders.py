"""Which functions are builders, and which of their statements and expressions stay in setup."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from tf2migrate.analysis.graph import Role, Trait
from tf2migrate.analysis.syntax import COMPREHENSIONS, blocks, is_path
from tf2migrate.analysis.trace import Frame, Site
from tf2migrate.plan.kinds import Kinds

_CONDITIONAL = (ast.IfExp, ast.BoolOp, ast.Lambda, *COMPREHENSIONS)
_MAKING = ast.Call | ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp
_LEAVING = ast.Return | ast.Yield | ast.YieldFrom | ast.Await | ast.NamedExpr


def operands(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions directly in a node, without the callee's own name."""
    for child in ast.iter_child_nodes(node):
        is_callee = isinstance(child, ast.Attribute) and getattr(node, "func", None) is child
        if (
            is_callee
            or isinstance(child, ast.Starred | ast.Slice)
            or not hasattr(child, "lineno")
            or isinstance(child, ast.keyword | ast.ExceptHandler)
        ):
            yield from operands(child)
        elif isinstance(child, ast.expr):
            yield child


def is_trivial(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or (is_path(node) and not isinstance(node, ast.Subscript))


def leaves_early(statement: ast.AST, in_loop: bool = False) -> bool:
    """Whether control can leave a statement other than at its end, or it cannot be moved."""
    if isinstance(statement, _LEAVING | ast.Global | ast.Nonlocal | ast.Delete):
        return True
    if isinstance(statement, ast.Break | ast.Continue):
        return not in_loop
    if isinstance(statement, ast.FunctionDef | ast.Lambda | ast.ClassDef):
        return any(isinstance(node, ast.Nonlocal) for node in ast.walk(statement))
    in_loop |= isinstance(statement, ast.For | ast.While)
    return any(leaves_early(child, in_loop) for child in ast.iter_child_nodes(statement))


class Builders:
    """Everything here only grows, so lowering comes to an end."""

    def __init__(self, kinds: Kinds) -> None:
        self.kinds, self.index, self.trace = kinds, kinds.index, kinds.trace
        self.functions: dict[ast.AST, None] = dict.fromkeys(f.node for f in self.trace.modules)
        self.in_setup: set[ast.AST] = set()  # Calls that setup makes itself.
        self.opened: set[ast.AST] = set()  # Their parts go separate ways.
        self.ops: set[ast.AST] = set()  # They make a per-step node, perhaps through a helper.
        self.stepping: set[ast.AST] = set()  # They have such an op in them.
        self.called: dict[ast.AST, list[Frame]] = defaultdict(list)
        for frame in self.trace.frames:
            if frame.caller and not self.index.is_called_back(frame):
                self.called[frame.caller.node].append(frame)
        for site in self._setup_sites():
            self.keep_in_setup(site)
        for call in self.trace.calls:
            if call.needs_own_statement and call.written:
                self.open_around(call.site, whole=True)
        self.find_ops()

    def _setup_sites(self) -> Iterator[Site]:
        trace = self.trace
        yield from (node.site for node in trace.nodes if node.role is Role.PLACEHOLDER)
        yield from (run.site for run in trace.runs)
        yield from trace.facts.speculative_calls
        for call in trace.calls:
            has_input = any(self.kinds.named(given.value) for given in call.arguments)
            is_handed_names = call.does_setup and has_input and not call.needs_own_statement
            if is_handed_names or (call.splits_function and not call.needs_own_statement):
                if not self.kinds.computed(call.result):
                    yield call.site

    def find_ops(self) -> None:
        self.ops.clear()
        self.stepping.clear()
        seen: set[Frame] = set()
        nodes = self.kinds.per_step - self.kinds.picks
        frames: set[Frame] = set()
        for innermost in {node.site.frame for node in nodes}:
            frames.update(takewhile(lambda f: f.caller and f not in frames, innermost.stack()))
        size = 0
        while size != (size := len(self.functions)):  # One call may go to several functions.
            for frame in sorted(frames, key=lambda frame: frame.end):
                if (
                    frame.caller
                    and frame in self.called.get(frame.caller.node, ())
                    and frame.caller.node in self.in_setup
                ):
                    self.add(frame.node)
        for node in nodes:
            for site in node.site.callers():
                is_gone = self.index.is_gone(site.node) and not node.has(Trait.GROUPING)
                if is_gone or (site.node in self.in_setup and site is not node.site):
                    break
                self.ops.add(site.node)
                match self.index.parent(site.node):  # It takes the items of a `map` or a generator.
                    case ast.Call(ast.Name("list" | "tuple")) as user if user not in self.opened:
                        self.ops.add(user)
                self.stepping.update(self.index.within_function(site))
                if site.frame in seen:
                    break
                seen.add(site.frame)
        self.ops -= self.in_setup

    def can_reach(self, site: Site) -> bool:
        """Whether setup can evaluate a site, which it cannot in a function that a library calls."""
        return not any(self.index.is_called_back(outer.frame) for outer in site.callers())

    def keep_in_setup(self, site: Site) -> bool:
        """Have setup evaluate a site. False if it already does, or cannot."""
        if site.node in self.in_setup or not self.can_reach(site):
            return False
        self.in_setup.add(site.node)
        self.open_around(site)
        return True

    def open_towards(self, site: Site) -> bool:
        """Have setup run a site's own statement, apart from the ops in it."""
        if not self.can_reach(site):
            return False
        size = len(self.opened) + len(self.functions)
        self.opened.update(n for n in self.index.within_function(site) if n not in self.ops)
        self.open_around(site)
        if len(self.opened) + len(self.functions) > size:
            return True
        is_value = isinstance(site.node, _MAKING) and site.node not in self.stepping
        return is_value and self.keep_in_setup(site)

    def open_around(self, site: Site, whole: bool = False) -> None:
        """A block can take what setup has evaluated, unless that depends on the block's code."""
        if not self.can_reach(site):
            return
        is_open = False
        for outer in list(self.index.within_function(site))[1:]:
            is_open |= isinstance(outer, _CONDITIONAL) or bool(blocks(outer))
            is_open |= whole and isinstance(outer, ast.expr)
            if is_open:
                self.opened.add(outer)
        self.add(site.frame.node)

    def add(self, function: ast.AST) -> None:
        if function not in self.functions:
            self.functions[function] = None
            for frame in self.index.frames_of[function]:
                if frame.caller and not self.index.is_called_back(frame):
                    self.keep_in_setup(frame.caller)

    def split(self, node: ast.AST, lifts_all: bool = False) -> bool:
        """Take a statement or an expression apart by one level. False if it is a single op."""
        has_parts = any(
            part in self.stepping or (lifts_all and not is_trivial(part)) for part in operands(node)
        )
        if node not in self.opened and (isinstance(node, ast.stmt) or has_parts):
            if not isinstance(node, ast.AugAssign) or node.value in self.stepping:
                self.opened.add(node)
                return True
        if node not in self.opened and node not in self.ops and not is_path(node):
            self.opened.add(node)
            return True
        helpers = {frame.node: None for frame in self.called.get(node, ())}
        size = len(self.in_setup)
        for function in helpers:
            self.add(function)
        return len(self.in_setup) > size
