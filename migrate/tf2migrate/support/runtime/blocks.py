"""Builds a model from functions that setup names, and calls those that a step needs."""

import contextlib
import contextvars
import copy
import functools
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator, MappingView
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.feeding import _FedStep, _Values
from tf2migrate.support.runtime.memory import _block, _WithMemory, once
from tf2migrate.support.runtime.names import Input, Name, _mapped, _step, value_of
from tf2migrate.support.runtime.steps import to_numpy, with_gradient_of
from tf2migrate.support.runtime.tracing import _scratch

_awaited: contextvars.ContextVar[tuple[Any, ...]] = contextvars.ContextVar("awaited", default=())


def _leaves(item: Any) -> list[Any]:
    found: list[Any] = []
    _mapped(lambda leaf: found.append(leaf) or leaf, item)  # type: ignore[func-returns-value]
    return found


def _is_computed(item: Any, depth: int = 4) -> bool:
    """Whether it is a tensor, an op or an assign's result, or an object that holds a tensor."""
    if isinstance(item, tf.Variable):
        return hasattr(item, "op")
    if tf.is_tensor(item) or isinstance(item, tf.Operation | tf.TensorArray | tf.data.Dataset):
        return True
    held = _leaves(getattr(item, "__dict__", ())) if depth and not isinstance(item, Name) else ()
    return any(
        tf.is_symbolic_tensor(part) or not tf.is_tensor(part) and _is_computed(part, depth - 1)
        for part in held
        if not isinstance(part, type | type(tf))
    )


class _Block:
    """One call of `build`."""

    count = itertools.count()
    value_of = staticmethod(value_of)

    def __init__(self, function: Any, arguments: Any, acts: bool, has_tape: bool) -> None:
        self.function, self.acts, self.has_tape = _WithMemory(function), acts, has_tape
        # if-used: <devices>, _on_open_device
        self.function = _on_open_device(self.function)
        self.arguments = [_snapshot(argument) for argument in arguments]
        self.reads: dict[Name, None] = {}
        self.names: list[Any] = []
        self.steps: dict[Any, _FedStep] = {}
        self.is_built = False

    def call(self) -> Any:
        token = _block.set(self)
        try:
            given = self.arguments if self.has_tape else value_of(self.arguments)
            arguments = [iter(item) if isinstance(item, _Items) else item for item in given]
            result = self.function(*arguments)
        finally:
            _block.reset(token)
        return tf.no_op() or _Done if self.acts and result is None else result

    def build(self) -> Any:
        """The first trace. A tape must see the forward pass, so that is traced again for it."""
        values = _Blanks() if self.has_tape else None
        token = _step.set(values)
        try:
            with _scratch().as_default():
                result = self.call()
        finally:
            _step.reset(token)
        given = {id(values.get(name) if values else name.traced): name for name in self.reads}

        def named(item: Any) -> Any:
            is_new = id(item) not in given and _is_computed(item)
            self.names.append(given.setdefault(id(item), Name(item, self)) if is_new else None)
            return given.get(id(item), item)

        self.has_tape &= bool(self.reads)  # With no forward pass to wait for, it is like any other.
        # if-used: after
        self.reads |= dict.fromkeys(_awaited.get())
        sources = [name.block for name in self.reads if name.block not in (None, self)]
        self.acts |= any(block.acts for block in sources)
        self.follows_tape = self.has_tape or any(block.follows_tape for block in sources)
        self.order: Any = self.acts, self.follows_tape, next(self.count)
        self.is_built = True
        return _mapped(named, result, {})

    def run(self, values: _Values) -> None:
        for name, value in zip(self.names, _leaves(self.call()), strict=True):
            # if-used: passing_gradient
            if name and name in values and vars(name).get("passes_gradient"):
                values[name] = with_gradient_of(value, values[name])
            elif name:
                values.setdefault(name, value)

    def share(self, value: Any) -> Any:
        """A name for a tensor or an update that leaves by another way than `return`."""
        is_named = any(inspect.isfunction(part) or _is_computed(part) for part in _leaves(value))
        name = once(lambda: Name(value, self) if is_named else None)
        if name and (values := _step.get()) is not None:
            values[name] = value
        return name or value


class _Items(list[Any]):
    """What an iterator would give, kept for each trace."""


class _Done:
    """Stands for an update that has run eagerly."""


def _on_open_device(function: Any) -> Any:
    """`function`, which later calls place where a `tf.device` that is open now would."""
    device = tf.identity(0.0).device
    with tf.init_scope(), tf.device(None):
        if device == tf.identity(0.0).device:
            return function

    def placed(*arguments: Any) -> Any:
        with tf.device(device):
            return function(*arguments)

    return placed


def _snapshot(argument: Any) -> Any:
    """Setup may go on to change a list or dict of names that it has passed."""
    if isinstance(argument, Iterator):
        return _Items(argument)
    if isinstance(argument, MappingView):
        return list(argument)  # type: ignore[call-overload]
    has_names = any(isinstance(leaf, Name) for leaf in _leaves(argument))
    return as_it_is_now(argument) if has_names else argument


def as_it_is_now(items: Any) -> Any:
    """New lists and dicts with the same content, which later changes do not reach."""
    return copy.deepcopy(items, {id(leaf): leaf for leaf in _leaves(items)})


def _needed(names: Iterable[Any], known: Any) -> list[_Block]:
    """The blocks that give `names`: the forward pass, then gradients, then updates."""
    found: set[_Block] = set()
    waiting = [(name, False) for name in names if isinstance(name, Name)]
    seen = set(waiting)
    for name, is_taped in waiting:
        if name.block and (name not in known or is_taped and vars(name).get("passes_gradient")):
            found.add(name.block)
            reads = {(read, is_taped or name.block.has_tape) for read in name.block.reads} - seen
            seen |= reads
            waiting += reads
    return sorted(found, key=lambda block: block.order)


def _run_blocks(blocks: list[_Block], values: _Values) -> None:
    """Call each once. One with a tape goes first, and runs those before it under that tape."""
    taped = [index for index, block in enumerate(blocks) if block.has_tape]
    if taped:
        values.forward = blocks[: taped[-1]] and functools.partial(_run_blocks, blocks[: taped[-1]])
        blocks[taped[-1]].run(values)
    for block in blocks[taped[-1] + 1 :] if taped else blocks:
        block.run(values)


class _Blanks(_Values):
    """The values of a first trace, in which inputs have none."""

    def __call__(self, name: Name) -> Any:
        self.run_forward()
        if isinstance(name, Input):
            return self.setdefault(name, name.traced)
        blocks = _needed([name], self)
        if any(block.has_tape for block in blocks) and any(known.block for known in self):
            # That tape must see the whole forward pass, of which a part is done.
            token = _step.set(afresh := _Blanks())
            try:
                afresh(name)
            finally:
                _step.reset(token)
            self.update(afresh | self)
        elif name not in self:
            _run_blocks(blocks, self)
        return self[name]


def _built(function: Any, arguments: Any, acts: bool = False, has_tape: bool = False) -> Any:
    if tf.inside_function() or _block.get() or _step.get() is not None:
        return function(*value_of(arguments))  # The caller is itself part of a step.
    return _Block(function, arguments, acts, has_tape).build()


def build(function: Callable[..., Any], *arguments: Any) -> Any:
    """Trace `function` now, so that it makes its variables, and again for each step that needs it.

    It gets values for the names among `arguments`, and its caller gets names for its results.
    """
    return _built(function, arguments)


def build_update(function: Callable[..., Any], *arguments: Any) -> Any:
    """`build`, for a function that changes state. If it returns nothing, its run gets a name."""
    return _built(function, arguments, acts=True)


def build_gradients(function: Callable[..., Any], *arguments: Any) -> Any:
    """`build`, for a function that gets names, and asks for their values under its own tape."""
    return _built(function, arguments, has_tape=True)


def build_training(function: Callable[..., Any], *arguments: Any) -> Any:
    """`build_gradients`, for a function that also applies them."""
    return _built(function, arguments, acts=True, has_tape=True)


def group(*updates: Any) -> Any:
    """One name for running all of `updates`."""
    return build_update(lambda *_: None, *updates)


@contextlib.contextmanager
def after(updates: Any) -> Iterator[None]:
    """Whatever is built inside needs `updates`, and follows them."""
    names = [name for name in _leaves(updates) if isinstance(name, Name)]
    token = _awaited.set(() if updates is None else (*_awaited.get(), *names))
    try:
        with (
            tf.control_dependencies(value_of(updates)) if _block.get() else contextlib.nullcontext()
        ):
            yield
    finally:
        _awaited.reset(token)


def passing_gradient(name: Any) -> Any:
    """Have gradients go on to what `name` is computed from, also in a step that feeds it."""
    name.passes_gradient = True
    return name


def computed_again(tensor: Any) -> Any:
    """A block's input, computed once more. A branch can only take gradients of its own tensors."""
    name = next(name for name in _block.get().reads if value_of(name) is tensor)
    outer = _Blanks() if (step := _step.get()) is None else step
    token = _step.set(type(outer)({key: outer[key] for key in outer if not key.block}))
    try:
        return _results(name)
    finally:
        _step.reset(token)


def _results(names: Any) -> Any:
    values = _step.get()
    _run_blocks(_needed(_leaves(names), values), values)
    found = value_of(names)
    return _mapped(lambda item: None if isinstance(item, tf.Operation | type) else item, found)


def run_step(results: Any, feed: Any = None) -> Any:
    """Compute `results`, which are names in any structure, and return them as numpy values."""
    is_list = type(results) is list and {*map(type, results)} == {Name}  # Usual, and quicker.
    names = tuple(results if is_list else (n for n in _leaves(results) if isinstance(n, Name)))
    steps = next((name.block.steps for name in reversed(names) if name.block), _input_steps)
    if names not in steps:
        steps[names] = _FedStep(functools.partial(_results, names))
    values = iter(steps[names](feed) if names else ())
    if is_list:
        return list(values)
    return _mapped(lambda item: next(values) if isinstance(item, Name) else to_numpy(item), results)


_input_steps: dict[Any, _FedStep] = {}


def traced(inputs: list[Any], outputs: Any) -> Any:
    """A tf.function that takes a value for each of `inputs`, and computes `outputs`."""

    def serve(*values: Any) -> Any:
        token = _step.set(_Values(zip(inputs, values, strict=True)))
        try:
            return _results(outputs)
        finally:
            _step.reset(token)

    specs = [tf.type_spec_from_value(name.traced) for name in inputs]
    return tf.function(serve, input_signature=specs, autograph=False)
