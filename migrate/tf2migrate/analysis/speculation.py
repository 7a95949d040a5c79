"""Calls what no entry calls, as a later user of the code might, so that it is converted too."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from tf2migrate.analysis.classes import find_in_class
from tf2migrate.analysis.exploring import tentatively
from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.machine import PathEnd
from tf2migrate.analysis.session_code import is_graph_method, makes_input
from tf2migrate.analysis.syntax import own_nodes, parameters
from tf2migrate.analysis.trace import Action, Frame, Run
from tf2migrate.analysis.tries import Extra
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Class,
    Const,
    Function,
    Instance,
    Method,
    Unknown,
    Value,
    either,
    options,
)

_UNCALLED = "of a function that nothing calls"
_BUILDING_WORDS = ("build", "init", "setup", "compile", "fit", "train", "learn")


def _family(cls: Class) -> list[ast.ClassDef]:
    return [ancestor.node for ancestor in cls.ancestry if isinstance(ancestor, Class)]


def _check_feeds(run: Run) -> None:
    """A parameter is guessed to be plain, which a placeholder is not."""
    keys = (key for entry in run.feeds for key in options(entry.key))
    if any(isinstance(key, Unknown) and key.reason.endswith(_UNCALLED) for key in keys):
        raise run.site.refuse(
            "This feeds a placeholder that a caller must pass in, and no caller is in the project. "
            "Convert it together with a script or notebook that uses it.",
            "sessions",
        )


class Speculation:
    def __init__(self, interpreter: Interpreter, defers: bool) -> None:
        """One that `defers` tries nothing, and only notes whether there is something to try."""
        self.machine, self.trace, self.tries = interpreter, interpreter.trace, interpreter.tries
        self.defers = defers
        self._called: set[ast.AST] = set()
        self._frames_seen = 0
        self._is_telling: Callable[[ast.AST], bool] = is_graph_method

    def run(self) -> None:
        self.machine.is_speculating = True
        self._try_all()
        if not self.trace.runs and not self.tries.left_some:
            self._is_telling = makes_input  # A library, whose users will run what it builds.
            self._try_all()

    def _try_all(self) -> None:
        for cls in list(self.trace.facts.classes):
            self._use_class(cls)
        for instance in list(self.trace.facts.instances):
            for method in self._methods(instance):
                if self._is_wanted(method.function):
                    self._try(method)
        for frame in self.trace.modules:
            for cell in list(frame.scope.cells.values()):
                if cell.current and self._is_wanted(cell.current.value):
                    self._try(cell.current.value)

    def _is_wanted(self, function: Value) -> bool:
        if not isinstance(function, Function) or isinstance(function.node, ast.Lambda):
            return False
        self._called.update(frame.node for frame in self.trace.frames[self._frames_seen :])
        self._frames_seen = len(self.trace.frames)
        return function.node not in self._called and any(
            map(self._is_telling, own_nodes(function.node.body))
        )

    @staticmethod
    def _methods(instance: Instance) -> list[Method]:
        classes = [c for c in (instance.of.ancestry if instance.of else ()) if isinstance(c, Class)]
        names = dict.fromkeys(name for cls in classes for name in cls.scope.cells)
        cells = (find_in_class(classes[0], name) for name in names)
        values = (cell.current.value for cell in cells if cell and cell.current)
        return [
            Method(value, instance)
            for value in values
            if isinstance(value, Function) and value.flavour in ("function", "property")
        ]

    def _use_class(self, cls: Class) -> None:
        """Make an object of a class that owns a session, then call its public methods."""
        # Each run of a module defines its classes anew, so they are compared by their source.
        made = {instance.of.node for instance in self.trace.facts.instances if instance.of}
        has_subclass = any(cls.node in _family(other)[1:] for other in self.trace.facts.classes)
        code = (node for ancestor in _family(cls) for node in ast.walk(ancestor))
        if has_subclass or cls.node in made or not any(map(self._is_telling, code)):
            return
        instance = self._try(cls, surely=True)
        methods = self._methods(instance) if isinstance(instance, Instance) else []
        names = {m: getattr(m.function.node, "name", "_") for m in methods}  # type: ignore[attr-defined]
        for word in _BUILDING_WORDS[::-1]:
            for method, name in names.items():
                reached = any(
                    f.function is method.function and f.receiver is instance
                    for f in self.trace.frames
                )
                if name.startswith(word) and not reached and not self._has_runs(instance):
                    self._try(method, surely=True)

    def _has_runs(self, instance: Value | None) -> bool:
        frames = (frame for run in self.trace.runs for frame in run.site.frame.stack())
        return any(
            f.receiver is instance and getattr(f.node, "name", "") != "__init__" for f in frames
        )

    def _try(self, callee: Value, surely: bool = False) -> Value | None:
        """Unless it `surely` happens, what the call changes may or may not have changed."""
        machine = self.machine
        target = callee.function if isinstance(callee, Method) else callee
        assert isinstance(target, Class | Function) and isinstance(target.node, ast.stmt)
        module: Frame = (
            (target.scope if isinstance(target, Class) else target.closure).module().frame
        )
        self.tries.left_some = self.defers
        if self.defers:
            return None
        machine.frame, machine.scope = module, module.scope
        machine.node = statement = ast.copy_location(ast.Pass(), target.node)
        machine.action = action = Action(statement, module, None, machine.tick(), (), False)
        mark, result = machine.journal.mark(), None
        with suppress(PathEnd):
            follow = partial(self._call, callee, surely)
            result = tentatively(machine, Extra.UNCALLED, [target.node], follow)
        if result is None:
            machine.journal.roll_back(mark)
        action.end = machine.tick()
        return result

    def _call(self, callee: Value, surely: bool) -> Value | None:
        call = partial(self.machine.call, callee, self._arguments(callee))
        result, runs, calls = None, len(self.trace.runs), len(self.trace.calls)
        self.trace.facts.speculative_calls.append(self.machine.site())
        with suppress(PathEnd):
            result = call() if surely else self.machine.fork([call, lambda: None])
        for run in self.trace.runs[runs:]:
            _check_feeds(run)
        for check in (check for made in self.trace.calls[calls:] for check in made.checks):
            check()
        return result

    def _arguments(self, callee: Value) -> list[Argument]:
        function = callee.function if isinstance(callee, Method) else callee
        if isinstance(callee, Class):
            cell = find_in_class(callee, "__init__")
            function = cell.current.value if cell and cell.current else NONE
        if not isinstance(function, Function):
            return []
        given = function.node.args
        loose = {parameter.arg for parameter in (given.vararg, given.kwarg) if parameter}
        names = parameters(function.node)[function is not callee :]
        rest = [Argument(Unknown(f"an argument {_UNCALLED}"), "*")] if given.vararg else []
        return [Argument(self._guess(function, n), n) for n in names if n not in loose] + rest

    def _guess(self, function: Function, name: str) -> Value:
        default = function.defaults.get(name)
        is_switch = isinstance(default, Const) and default != NONE
        if "sess" in name.lower() and "config" not in name.lower() and not is_switch:
            session: Value | None = self.machine.state.session
            if not session:
                session = self.machine.call_library("tf.get_default_session", [])
                self.trace.calls.pop()  # The source has no such call to rewrite.
            return session
        if default and not isinstance(default, Const):
            return default
        unknown = Unknown(f"the parameter `{name}` {_UNCALLED}", is_flag=True)
        return either([unknown, NONE]) if default == NONE else unknown
