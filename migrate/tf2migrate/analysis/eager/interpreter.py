"""Runs a TF2 program abstractly. It rewrites nothing, so it tolerates whatever it does not know."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from tf2migrate.analysis.builtin_functions import MODELS
from tf2migrate.analysis.classes import find_in_class
from tf2migrate.analysis.eager.graph_loops import is_iterated_in_graph, is_surely_tensor
from tf2migrate.analysis.eager.keras_objects import (
    DEEPEST_OUTPUTS,
    KerasObjects,
    is_module,
    makes_layer,
)
from tf2migrate.analysis.eager.records import EagerTrace, Event, Optimizer, Tape
from tf2migrate.analysis.eager.training import Training, named
from tf2migrate.analysis.graph import Node, Role, Trait, ancestors, nodes_in
from tf2migrate.analysis.interpreter import Interpreter
from tf2migrate.analysis.machine import Machine, PathEnd
from tf2migrate.analysis.outside import call_outside
from tf2migrate.analysis.statements import execute_if
from tf2migrate.analysis.syntax import is_path
from tf2migrate.analysis.trace import Action, Refusal
from tf2migrate.analysis.values import (
    NONE,
    Argument,
    Class,
    Const,
    Container,
    External,
    Function,
    Handle,
    Instance,
    Items,
    Method,
    Native,
    Partial,
    Unknown,
    Value,
    options,
    within,
)
from tf2migrate.source import SourceFile

_SPELLINGS = (
    (r"^tensorflow(_core)?\b", "tf"),
    (r"^(keras|tf\.python\.keras)\b", "tf.keras"),
    (r"^tf\.compat\.v2\b", "tf"),
    (r"^tf\.compat\.v1\.(gradients|GradientTape|Variable|function)$", r"tf.\1"),
    (r"^tf\.keras(\.src)?\.backend\.[Vv]ariable$", "tf.keras.Variable"),
    (r"^tf\.(optimizers|losses|metrics)\b", r"tf.keras.\1"),
)
# Nobody expects a gradient through these, so they end a path without being a fault.
_MEANT = frozenset(
    "stop_gradient shape shape_n size rank zeros_like ones_like zeros ones range eye "
    "sequence_mask equal not_equal less less_equal greater greater_equal is_nan is_inf is_finite "
    "categorical multinomial uniform normal int_shape".split()
)
_PLAIN_ATTRIBUTES = ("shape", "dtype", "name", "device", "trainable", "ndim", "size", "get_shape")
_PYTHON_VALUES = ("builtins.float", "builtins.int", "builtins.round", "math.", "numpy.", "scipy.")
_DRAWS = re.compile(
    r"^(numpy\.random|random|object)\.(rand|randn|randint|random|normal|uniform|choice|"
    r"permutation|shuffle|sample|gauss|integers|standard_normal|binomial|beta)$"
)
_MOST_EFFORT = 150_000


class Names:
    """A library with no rules: it only gives each symbol one spelling."""

    bare_is_tf1 = False

    def resolve(self, dotted: str) -> str:
        for pattern, spelling in _SPELLINGS:
            dotted = re.sub(pattern, spelling, dotted)
        return dotted

    def handler(self, name: str) -> None:
        return None

    def attribute(self, name: str) -> None:
        return None

    def claims(self, name: str) -> bool:
        return False

    def exports(self, module: str, name: str) -> bool:
        return self.resolve(module) == "tf.keras.layers" and name[0].isupper()


def _execute_if(machine: Machine, statement: ast.If) -> None:
    mark = machine.journal.mark()
    execute_if(machine, statement)
    for write in machine.journal.changes_since(mark).values() if not machine.repeating else ():
        held = options(write.value) if write and write.joined else ()
        nodes = [option for option in held if isinstance(option, Node)]
        for node in nodes:
            node.eager.in_place_of = [n for n in nodes if n.role is Role.VARIABLE]


class EagerInterpreter(Interpreter):
    trace: EagerTrace
    executors = Interpreter.executors | {ast.If: _execute_if}

    def __init__(
        self, load: Callable[[str], SourceFile], trace: EagerTrace, no_gradient: Collection[str]
    ) -> None:
        super().__init__(Names(), load, trace)
        self.must_follow_tensors, self.no_gradient = False, no_gradient
        self.can_go_back = False
        self.keras = KerasObjects(self, trace)
        self.training = Training(self.keras)
        self._weights_of: dict[Unknown, Node] = {}
        self._graph_loops: set[Action] = set()

    def spend(self) -> None:
        self.effort += 1
        if self.effort > _MOST_EFFORT:
            raise self.refuse("The program is too long to follow further.", "limit")

    def worth_unrolling(self, items: Items, runs: int, reads: int) -> bool:
        return not isinstance(items.known[0], Const) and len(items.known) <= 16

    def make(
        self, role: Role, symbol: str, inputs: Iterable[Node] = (), traits: Trait = Trait.NONE
    ) -> Node:
        return self.training.record(super().make(role, symbol, inputs, traits))

    def guess_calls(self) -> None:
        """Call what the entry does not: a library's training step is still worth checking."""
        defined = [
            write.value
            for frame in self.trace.modules
            for cell in frame.scope.cells.values()
            if (write := cell.current) and isinstance(write.value, Function | Class)
        ]
        callees: list[tuple[ast.AST, Callable[[], object]]] = []
        for value in dict.fromkeys(defined):
            if isinstance(value, Function):
                callees.append((value.node, lambda f=value: self._call_blindly(f)))  # type: ignore[misc]
                continue
            for member in value.node.body:
                if isinstance(member, ast.FunctionDef):
                    callees.append((member, lambda c=value, m=member: self._try_method(c, m.name)))  # type: ignore[misc]
        # Callers tend to follow their helpers, and give them better values than a guess.
        for node, call in reversed(callees):
            if not any(frame.node is node for frame in self.trace.frames):
                self._try(call)

    def _try(self, call: Callable[[], object]) -> None:
        self.frame = self.trace.modules[0]
        self.scope, self.node = self.frame.scope, ast.Pass()
        self.action = Action(ast.Pass(), self.frame, None, self.tick(), (), False)
        mark, start = self.journal.mark(), len(self.trace.frames)
        with suppress(PathEnd, Refusal), self.guarded(0, self.tick()):
            call()
        self.journal.roll_back(mark)
        self.action.end = self.tick()
        self.trace.guessed.update(self.trace.frames[start:])

    def _call_blindly(self, callee: Value) -> Value:
        function = callee.function if isinstance(callee, Method) else callee
        if isinstance(callee, Class) and (cell := find_in_class(callee, "__init__")):
            function = cell.current.value if cell.current else NONE
        count = 0
        if isinstance(function, Function):
            count = len(function.node.args.args) - len(function.node.args.defaults)
            count -= function is not callee
        return self.call(callee, [Argument(Unknown("a parameter")) for _ in range(count)])

    def _try_method(self, cls: Class, name: str) -> None:
        made = (i for i in self.trace.facts.instances if i.of and cls in i.of.ancestry)
        alive = next((i for i in made if any(cell.current for cell in i.cells.values())), None)
        instance: Value = alive or Instance(cls, self.action)
        with suppress(PathEnd):
            instance = alive or self.fork([lambda: self._call_blindly(cls)])
        if name != "__init__":
            self._call_blindly(self.get_attribute(instance, name))

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(value, Node) and value.eager.from_gradient and is_path(target):
            reads = len(self.trace.reads)
            for old in options(self.evaluate(target)):
                if isinstance(old, Node) and old.role is Role.VARIABLE and old is not value:
                    self.trace.rebindings.append((self.action, old, value))
            del self.trace.reads[reads:]
        super().assign(target, value)

    def binary(self, op: ast.operator, left: Value, right: Value) -> Value:
        text = left.value if isinstance(left, Const) and isinstance(op, ast.Mod) else None
        if isinstance(text, str) and re.search(r"%[\d. +-]*[feg]", text) and nodes_in(right):
            self._event("value", right)
        result = super().binary(op, left, right)
        if isinstance(result, Node) and result not in (left, right):
            result.inputs = tuple(dict.fromkeys([*result.inputs, *self.keras.needs(left, right)]))
        return result

    def piece(self, tensor: Node, *indices: Value) -> Node:
        piece = super().piece(tensor, *indices)
        has_axes = any(isinstance(i, Container) and i.kind == "tuple" for i in indices)
        if has_axes:  # No list takes `[:, 0]`, so this is an op.
            piece.eager.is_opaque = False
        if depth := tensor.eager.depth:
            piece.eager.depth = depth - 1
        if has_axes or depth == 1:
            piece.traits &= ~Trait.STRUCTURED
        return piece

    def iterate(self, value: Value) -> Items:
        if isinstance(self.action.statement, ast.For) and is_iterated_in_graph(value):
            self._graph_loops.add(self.action)
        return super().iterate(value)

    def truth(self, value: Value) -> bool | None:
        if isinstance(self.action.statement, ast.While) and is_surely_tensor(value):
            self._graph_loops.add(self.action)
        return super().truth(value)

    def container_method(self, owner: Container, name: str, arguments: list[Argument]) -> Value:
        if name in ("insert", "appendleft"):
            self._note_growth(owner)
        return super().container_method(owner, name, arguments)

    def extend(self, container: Container, more: Items) -> None:
        self._note_growth(container)
        super().extend(container, more)

    def _note_growth(self, container: Container) -> None:
        compiled = self.trace.compiled_frame(self.frame) if self._graph_loops else None
        loops = (a for a in self.action.chain() if a in self._graph_loops)
        if compiled and any(
            container.born.start < a.start and compiled in a.frame.stack() for a in loops
        ):
            self._event("append")

    def _event(self, kind: str, *values: Value) -> None:
        tensors = [node for value in values for node in nodes_in(value)]
        if kind == "value":  # An opaque result may be a number already.
            tensors = [n for n in tensors if not (n.eager.is_array or n.eager.is_opaque)]
        self.trace.events.append(Event(self.site(), kind, tensors))

    def get_attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Tape):
            return Native(lambda arguments: self.training.call_tape(owner, name, arguments))
        if isinstance(owner, Optimizer):
            return self.training.optimizer_member(owner, name)
        if isinstance(owner, Handle):
            return self.keras.model_member(owner, name) if owner.kind == "Layer" else Unknown()
        if isinstance(owner, Node):
            if name in _PLAIN_ATTRIBUTES:
                return Unknown("a property of a tensor")
            if self.node not in self.callees:
                return self.keras.derived(name, owner, opaque=True)
        if isinstance(owner, Unknown) and name.startswith("trainable_"):
            return self.sequence("list", Items((), self._unknown_weights(owner)))
        found = super().get_attribute(owner, name)
        receiver = getattr(owner, "receiver", owner)
        inherited = isinstance(found, Unknown) and f"the attribute `{name}`, whose" in found.reason
        if inherited and isinstance(receiver, Instance) and is_module(receiver):
            is_super = receiver is not owner and name == "call"
            return found if is_super else self.keras.model_member(receiver, name)
        return found

    def set_attribute(self, owner: Value, name: str, value: Value, target: ast.AST) -> None:
        self.trace.freezes_layers |= name == "trainable"
        if isinstance(owner, Optimizer):
            outer, self.node = self.node, target
            self.training.optimizer_member(owner, name)
            self.node = outer
        elif not isinstance(owner, Handle):
            super().set_attribute(owner, name, value, target)

    def _unknown_weights(self, model: Unknown) -> Node:
        if model not in self._weights_of:
            self._weights_of[model] = self.keras.variable("the weights of a model", [])
            self._weights_of[model].eager.is_guessed = True
        return self._weights_of[model]

    def call(self, callee: Value, arguments: list[Argument]) -> Value:
        if isinstance(callee, Handle):
            return self.keras.forward(callee, arguments)
        if isinstance(callee, Unknown | Node):
            return self._outside("object.__call__", arguments, callee)
        return super().call(callee, arguments)

    def call_library(
        self, name: str, arguments: list[Argument], receiver: Value | None = None
    ) -> Value:
        values = [argument.value for argument in arguments]
        if name.startswith("tf."):
            return self._tensorflow(name, arguments)
        if isinstance(receiver, Node):
            return self._tensor_method(receiver, name.rpartition(".")[2], arguments)
        if name in ("object.minimize", "object.apply_gradients") and (
            held := self._optimizer_in(receiver)
        ):
            return self.call(
                self.training.optimizer_member(held, name.removeprefix("object.")), arguments
            )
        if _DRAWS.match(name):
            self._event("draw")
        elif name == "builtins.next" and values and self._yields_arrays(values[0]):
            self._event("read")
        elif name == "builtins.range" and any(map(is_surely_tensor, values)):
            self._graph_loops.add(self.action)
        elif name == "builtins.print":
            self._event("print", *values)
        if name.startswith(_PYTHON_VALUES) and any(map(nodes_in, values)):
            if name.endswith((".shape", "_like", ".ndim", ".size", ".prod")):
                return Unknown("a property of a tensor")
            return self._as_python(name, *values)
        if name in MODELS:
            with suppress(Refusal, IndexError, ValueError):
                return call_outside(self, name, arguments, receiver)
            return Unknown()
        return self._outside(name, arguments, receiver)

    def _optimizer_in(self, receiver: Value | None) -> Optimizer | None:
        """A parameter that is called an optimizer is taken to be one of Keras'."""
        owner = getattr(getattr(self.node, "func", None), "value", None)
        if not isinstance(receiver, Unknown) or not owner or not is_path(owner):
            return None
        if (
            not re.search(r"opt(imi[sz]er)?$", ast.unparse(owner))
            or "a parameter" not in receiver.reason
        ):
            return None
        made = self.training.optimizer("", [])
        self.trace.optimizers.remove(made)
        return made

    def _as_python(self, symbol: str, *values: Value) -> Node:
        node = self.keras.derived(symbol, *values, cut="numpy")
        node.eager.is_array = True
        if symbol not in ("builtins.float", "builtins.int"):  # AutoGraph makes casts of these.
            self._event("value", *values)
        return node

    def _yields_arrays(self, source: Value) -> bool:
        parts = within(source) if isinstance(source, Container) else ()
        return any(isinstance(part, Unknown) and part.array for part in parts)

    def _outside(self, name: str, arguments: list[Argument], receiver: Value | None) -> Value:
        values = [argument.value for argument in arguments]
        self.training.lose_track(values)
        if self.is_decorating and values and isinstance(values[0], Function):
            self.trace.wrapped.add(values[0].node)
            return Unknown()
        if any(_is_function(value) for value in values):
            return self._calls_back(name, values)
        if name == "object.numpy" and self.training.open_tapes() and receiver:
            return self._as_python("numpy", receiver)
        if isinstance(receiver, Unknown) and name == "object.__call__":
            if receiver.reason.startswith(
                ("a parameter", "the result of", "the attribute `__call__`")
            ):
                node = self.keras.derived("a model", *values, self._unknown_weights(receiver))
                node.traits |= Trait.STRUCTURED
                node.eager.depth = DEEPEST_OUTPUTS
                return node
        if isinstance(receiver, Node) and name == "object.__call__":
            node = self.keras.derived("a model", *values, receiver, self.keras.elsewhere)
            node.traits |= Trait.STRUCTURED
            return node
        result = call_outside(self, name, arguments, receiver)
        if isinstance(result, Node):
            result.eager.is_opaque = True
            if self.training.open_tapes() or not result.eager.from_model:
                result.inputs += (self.keras.elsewhere,)
        return result

    def _calls_back(self, name: str, values: list[Value]) -> Value:
        """Code like `tf.cond` or `strategy.run` calls its functions with its other arguments."""
        merged = self.keras.derived(name, *values, opaque=True)
        start, frame = len(self.trace.frames), self.frame
        results = [
            self.fork([lambda f=value: self.call(f, [Argument(merged, "*")]), lambda: None])  # type: ignore[misc]
            for value in values
            if _is_function(value)
        ]
        called = self.trace.frames[start:]
        self.trace.indirect.update(f for f in called if f.caller and f.caller.frame is frame)
        return self.keras.derived(name, merged, *results, opaque=True)

    def _tensor_method(self, tensor: Node, name: str, arguments: list[Argument]) -> Value:
        values = [argument.value for argument in arguments]
        if name.startswith("__"):
            return NONE
        if name.startswith(("assign", "scatter_")):
            return self.keras.assigned([tensor], name, arguments)
        if name == "numpy" or tensor.eager.is_array:
            return self._as_python(name, tensor, *values)
        if any(map(_is_function, values)):
            return self._calls_back(name, [tensor, *values])
        return self.keras.derived(name, tensor, *values, opaque=True)

    def _tensorflow(self, name: str, arguments: list[Argument]) -> Value:
        values, last = [argument.value for argument in arguments], name.rpartition(".")[2]
        if name == "tf.GradientTape":
            return self.training.tape(arguments)
        if name in ("tf.Variable", "tf.keras.Variable"):
            variable = self.keras.variable(name, arguments)
            variable.initial = tuple(self.consume(*values))
            return variable
        if name in ("tf.gradients", "tf.keras.backend.gradients"):
            given = named(arguments, "ys", "xs")
            return self.training.gradient(given.get("ys", NONE), given.get("xs", NONE), None)
        if name == "tf.function":
            return self._compile(arguments)
        if name in ("tf.custom_gradient", "tf.recompute_grad", "tf.grad_pass_through") and values:
            return Native(lambda given: self._with_own_gradient(values[0], given))
        if re.fullmatch(r"tf\.keras\.optimizers\.(legacy\.|experimental\.)?[A-Z]\w+", name):
            return self.training.optimizer(name, arguments)
        if makes_layer(name):
            return self.keras.layer(name, arguments)
        if last in ("numpy_function", "py_func", "py_function"):
            return self.keras.derived(name, *values, cut="" if last == "py_function" else "op")
        if last == "as_default" or name.endswith(("init_scope", ".Graph")):
            self.trace.indirect.add(self.frame)
        is_op = last[0].islower() and (
            name.count(".") == 1 or name.startswith(("tf.nn.", "tf.math.", "tf.linalg."))
        )
        makes_data = name.startswith(("tf.random.", "tf.data.")) or last == "Input"
        if any(map(_is_function, values)) or not (
            is_op or makes_data or any(map(nodes_in, values))
        ):
            return self._outside(name, arguments, None)
        is_op |= name.startswith(("tf.random.", "tf.keras.losses.", "tf.keras.backend."))
        return self.keras.derived(name, *values, cut=self._cut(name, arguments), opaque=not is_op)

    def _cut(self, name: str, arguments: list[Argument]) -> str:
        last = name.rpartition(".")[2]
        if last in _MEANT:
            return "meant"
        if last == "cast":
            dtype = named(arguments, "x", "dtype").get("dtype")
            text = dtype.name if isinstance(dtype, External) else str(getattr(dtype, "value", ""))
            return "op" if re.search(r"(int\d*|bool)$", text) else ""
        return "op" if name in self.no_gradient or last in ("argmax", "argmin", "round") else ""

    def _compile(self, arguments: list[Argument]) -> Value:
        site = self.site()

        def compiled(given: list[Argument]) -> Value:
            value = given[0].value
            function = value.function if isinstance(value, Method) else value
            if not isinstance(function, Function):
                return value
            twin = replace(function, compiled=True)
            self.trace.compilers[twin] = site
            return Method(twin, value.receiver) if isinstance(value, Method) else twin

        is_direct = arguments and arguments[0].keyword in (None, "func")
        return compiled(arguments) if is_direct else Native(compiled)

    def _with_own_gradient(self, function: Value, arguments: list[Argument]) -> Value:
        inner = ancestors(nodes_in(self.call(function, arguments)))
        variables = [node for node in inner if node.role is Role.VARIABLE]
        given = [argument.value for argument in arguments]
        return self.keras.derived("custom gradient", *given, *variables, opaque=True)


def _is_function(value: Value) -> bool:
    function = value.function if isinstance(value, Method | Partial) else value
    return isinstance(function, Function)
