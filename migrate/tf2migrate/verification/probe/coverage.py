"""Marks the program's branches and run sites as it is compiled, to list those never reached."""

from __future__ import annotations

import ast
import builtins
import importlib.machinery
import inspect
from typing import Any, Callable

from .internals import unconverted
from .sites import Sources, is_support

_REACHED = "__tf2migrate_reached__"
_OPTIMIZER = "__tf2migrate_optimizer__"
_NOT_SESSIONS = ("app", "subprocess", "asyncio")


class Coverage:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.files: set[str] = set()
        self._waiting: dict[int, dict[str, Any]] = {}
        self._marks = 0
        self._steps: dict[tuple[str, int], bool] = {}

    def install(self, watch_optimizer: Callable[..., Any]) -> None:
        setattr(builtins, _REACHED, unconverted(lambda mark: self._waiting.pop(mark, None)))
        setattr(builtins, _OPTIMIZER, watch_optimizer)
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
        for node in list(ast.walk(module)):
            if isinstance(node, ast.ClassDef):
                _decorate_optimizer(node)
            if not is_support(name):
                self._mark_blocks(node, name)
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
                if _runs_session(statement):
                    marked.append(self._mark("run site", path, statement))
                marked.append(statement)
            setattr(node, field, marked)

    def _mark(self, kind: str, path: str, statement: ast.stmt) -> ast.stmt:
        self._marks += 1
        self._waiting[self._marks] = {"kind": kind, "site": [path, statement.lineno]}
        mark = ast.parse(f"{_REACHED}({self._marks})").body[0]
        for part in ast.walk(mark):
            ast.copy_location(part, statement)
        return mark


def _decorate_optimizer(owner: ast.ClassDef) -> None:
    for method in owner.body:
        if isinstance(method, ast.FunctionDef) and method.name == "apply_gradients":
            method.decorator_list.append(
                ast.copy_location(ast.Name(_OPTIMIZER, ast.Load()), method)
            )


def _is_main_guard(node: ast.If) -> bool:
    return isinstance(node.test, ast.Compare) and getattr(node.test.left, "id", "") == "__name__"


def _runs_session(statement: ast.stmt) -> bool:
    if hasattr(statement, "body"):
        return False
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            owner = getattr(node.func.value, "attr", getattr(node.func.value, "id", ""))
            if node.func.attr in ("run", "eval") and owner not in _NOT_SESSIONS:
                return True
    return False
