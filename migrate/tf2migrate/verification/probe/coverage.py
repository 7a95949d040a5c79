"""Marks the program as it is compiled: its branches and run sites, to list those never reached,
and its loops, to shorten them.
"""

from __future__ import annotations

import ast
import builtins
import importlib.machinery
import inspect
import zlib
from typing import Any, Callable

from .internals import unconverted
from .loops import Loop, Loops
from .names import assigned_names
from .sites import Sources, is_support

_REACHED = "__tf2migrate_reached__"
_OPTIMIZER = "__tf2migrate_optimizer__"
_TURNS = "__tf2migrate_turns__"
_LOOP = "__tf2migrate_loop__"
_GOES_ON = "__tf2migrate_goes_on__"
_SITES = {"run site": ("run", "eval"), "save": ("save", "save_weights", "export_saved_model")}
_NOT_SESSIONS = ("app", "subprocess", "asyncio")


class Coverage:
    def __init__(self, sources: Sources, loops: Loops) -> None:
        self.sources, self._loops = sources, loops
        self.files: set[str] = set()
        self._waiting: dict[int, dict[str, Any]] = {}
        self._marks = 0
        self._steps: dict[tuple[str, int], bool] = {}

    def install(self, watch_optimizer: Callable[..., Any]) -> None:
        setattr(builtins, _REACHED, unconverted(lambda mark: self._waiting.pop(mark, None)))
        setattr(builtins, _OPTIMIZER, watch_optimizer)
        setattr(builtins, _TURNS, self._loops.turns)
        setattr(builtins, _LOOP, lambda site, header: Loop(self._loops, site, header, None))
        setattr(builtins, _GOES_ON, self._loops.goes_on)
        loader: Any = importlib.machinery.SourceFileLoader
        plain = loader.get_code

        def get_code(instance: Any, name: str) -> Any:
            """Cached bytecode would lack the marks."""
            path = instance.get_filename(name)
            if self.sources.owns(path):
                return self.compile(instance.get_data(path), path)
            return plain(instance, name)

        loader.get_code = get_code

    def compile(self, data: bytes, path: str) -> Any:
        name = self.sources.relative(path)
        self.files.add(name)
        module = ast.parse(data, path)
        if not is_support(name):
            self.sources.names[path] = assigned_names(module)
        for node in list(ast.walk(module)):
            if isinstance(node, ast.ClassDef):
                _decorate_optimizer(node)
            if not is_support(name):
                self._mark_blocks(node, name)
        if self._loops.course:
            _LoopMarker(name).visit(module)
        return compile(module, path, "exec", dont_inherit=True)

    def note_step(self, function: Any, traced: bool = False) -> None:
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code and self.sources.owns(code.co_filename):
            place = (self.sources.relative(code.co_filename), code.co_firstlineno)
            self._steps[place] = traced or self._steps.get(place, False)

    def unreached(self) -> list[dict[str, Any]]:
        idle = [list(place) for place, traced in self._steps.items() if not traced]
        return [*self._waiting.values(), *({"kind": "step function", "site": s} for s in idle)]

    def _mark_blocks(self, node: ast.AST, path: str) -> None:
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if not isinstance(block, list) or not block:
                continue
            marked = []
            is_elif = field == "orelse" and len(block) == 1 and isinstance(block[0], ast.If)
            if isinstance(node, ast.If) and not is_elif and not _is_main_guard(node):
                marked.append(self._mark("branch", path, block[0]))
            for statement in block:
                for kind, methods in _SITES.items():
                    if _calls(statement, methods):
                        marked.append(self._mark(kind, path, statement))
                marked.append(statement)
            setattr(node, field, marked)

    def _mark(self, kind: str, path: str, statement: ast.stmt) -> ast.stmt:
        self._marks += 1
        self._waiting[self._marks] = {"kind": kind, "site": [path, statement.lineno]}
        mark: ast.stmt = _parse(f"{_REACHED}({self._marks})", statement)
        return mark


class _LoopMarker(ast.NodeTransformer):
    """A loop that yields is left alone: the loop that takes its items is the one to leave.

    The support file stands for TensorFlow's own loops, which can only be left.
    """

    def __init__(self, path: str) -> None:
        self._path = path

    def visit_FunctionDef(self, function: ast.FunctionDef) -> ast.AST:
        is_compiled = any("jit'" in ast.dump(each) for each in function.decorator_list)
        return function if is_compiled else self.generic_visit(function)

    def visit_For(self, loop: ast.For) -> ast.AST:
        self.generic_visit(loop)
        if not _yields(loop) and not is_support(self._path):
            call = _parse(f"{_TURNS}({self._identity(loop, loop.target)})", loop.iter).value
            call.args.insert(0, loop.iter)
            loop.iter = call
        return loop

    def visit_While(self, loop: ast.While) -> ast.AST:
        self.generic_visit(loop)
        if _yields(loop):
            return loop
        block: ast.With = _parse(f"with {_LOOP}({self._identity(loop, loop.test)}): pass", loop)
        test = _parse(f"{_GOES_ON}() and True", loop.test).value
        test.values[1], loop.test, block.body = loop.test, test, [loop]
        return block

    def _identity(self, loop: ast.stmt, header: ast.AST) -> str:
        """The site, and words for the header that are the same on every Python."""
        if is_support(self._path):
            return "None, ''"
        names = sorted(getattr(n, "id", getattr(n, "attr", "")) for n in ast.walk(header))
        checksum = zlib.crc32(" ".join(filter(None, names)).encode())
        return f"{[self._path, loop.lineno]!r}, '{checksum:x}'"


def _parse(statement: str, place: ast.AST) -> Any:
    parsed = ast.parse(statement).body[0]
    for part in ast.walk(parsed):
        ast.copy_location(part, place)
    return parsed


def _yields(loop: ast.AST) -> bool:
    return any(isinstance(node, (ast.Yield, ast.YieldFrom, ast.Await)) for node in ast.walk(loop))


def _decorate_optimizer(owner: ast.ClassDef) -> None:
    for method in owner.body:
        if isinstance(method, ast.FunctionDef) and method.name == "apply_gradients":
            method.decorator_list.append(
                ast.copy_location(ast.Name(_OPTIMIZER, ast.Load()), method)
            )


def _is_main_guard(node: ast.If) -> bool:
    return isinstance(node.test, ast.Compare) and getattr(node.test.left, "id", "") == "__name__"


def _calls(statement: ast.stmt, methods: tuple[str, ...]) -> bool:
    if hasattr(statement, "body"):
        return False
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            owner = getattr(node.func.value, "attr", getattr(node.func.value, "id", ""))
            if node.func.attr in methods and owner not in _NOT_SESSIONS:
                return True
    return False
