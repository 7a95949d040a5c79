"""Keeps the program's variables under their TF1 names, in their TF1 order."""

import contextlib
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import _block, first_call, once
from tf2migrate.support.variables.initializers import glorot_uniform_initializer
from tf2migrate.support.variables.scopes import VariableScope, _numbered


def _starting_value(initializer: Any, shape: Any, dtype: Any) -> Any:
    """Turn what `get_variable` was given into a value, or a function that makes one."""
    if initializer is None:
        initializer = glorot_uniform_initializer() if dtype.is_floating else tf.zeros
    is_ours = getattr(initializer, "__module__", None) == glorot_uniform_initializer.__module__
    if inspect.isclass(initializer) or (is_ours and initializer.__name__.endswith("_initializer")):
        initializer = initializer()
    if not callable(initializer) or shape is None:
        return initializer
    if not tf.TensorShape(shape).is_fully_defined():
        raise ValueError(f"a new variable needs a fully known shape, not {shape}")
    wanted = inspect.signature(initializer).parameters
    extra = {"partition_info": None} if "partition_info" in wanted else {}
    sizes = tf.TensorShape(shape).as_list()
    return lambda: tf.convert_to_tensor(initializer(sizes, dtype=dtype, **extra), dtype)


@dataclasses.dataclass(eq=False)
class _Entry:
    """One place in a collection. A tensor there holds only in the step that has set it."""

    key: str
    name: str
    value: Any = None
    compute: Callable[[], Any] | None = None


class VariableStore:
    """Creates, names, shares and lists variables. Only a function's first call changes it."""

    def __init__(self) -> None:
        self._prefix = ""
        # if-used: get_variable_scope, variable_scope
        self._scope = VariableScope()
        self._names: set[str] = set()
        # if-used: variable_scope(default_name)
        self._opened: set[str] = set()
        self._entries: list[_Entry] = []
        # if-used: get_variable, init_from_checkpoint
        self._shared: dict[str, tf.Variable] = {}
        # if-used: initialize, init_from_checkpoint
        self._starts: dict[Any, Any] = {}
        # if-used: on_initialize
        self._resets: list[Callable[[], Any]] = []
        # if-used: _SlotLedger
        self.slot_ledger: Any = None

    def _claim(self, name: str) -> str:
        unique = next(free for free in _numbered(name) if free.lower() not in self._names)
        self._names.add(unique.lower())
        return unique

    def unique_name(self, name: str) -> Any:
        """`name` under the open name scopes, numbered if taken. A final "/" means "as it is"."""
        return once(lambda: name[:-1] if name.endswith("/") else self._claim(self._prefix + name))

    @contextlib.contextmanager
    def name_scope(
        self, name: str | None, default_name: str | None = None, values: Any = None
    ) -> Iterator[str]:
        """Prefix the names of `variable`s and summaries. An empty name goes back to the top."""
        if default_name and name is None:
            name = default_name
        prefix = self.unique_name(name) + "/" if name else ""
        # if-used: _WithMemory
        if not first_call():
            yield prefix
            return
        outer, self._prefix = self._prefix, prefix
        try:
            yield prefix
        finally:
            self._prefix = outer

    def get_variable_scope(self) -> Any:
        """The innermost open variable scope."""
        # if-used: _WithMemory
        as_first_seen = once(lambda: dataclasses.replace(self._scope))
        # if-used: _WithMemory
        if not first_call():
            return dataclasses.replace(as_first_seen)
        return self._scope

    def _inner_scope(self, name: Any, default_name: str | None, own_prefix: bool = True) -> Any:
        """The scope that `variable_scope` opens, and the name prefix inside it."""
        reopened = isinstance(name, VariableScope)
        label = name.name.split("/")[-1] if reopened else name
        if default_name is not None and name is None:
            label = default_name
        if label is None:
            raise TypeError("variable_scope needs a name or a default_name")
        prefix = self.unique_name(label) + "/" if label and own_prefix else self._prefix
        if reopened:
            return dataclasses.replace(name), prefix
        path = f"{self._scope.name}/{label}" if self._scope.name else label
        # if-used: variable_scope(default_name)
        if name is None:
            path = next(free for free in _numbered(path) if free not in self._opened)
        return dataclasses.replace(self._scope, name=path, original_name_scope=prefix), prefix

    @contextlib.contextmanager
    def variable_scope(
        self,
        name_or_scope: Any,
        default_name: str | None = None,
        values: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        *,
        reuse: Any = None,
        dtype: Any = None,
        auxiliary_name_scope: bool = True,
    ) -> Iterator[VariableScope]:
        """Prefix the names of all variables, and set the defaults of `get_variable`."""
        if reuse and name_or_scope is None:
            raise ValueError("reuse needs a named variable scope")
        scope, prefix = once(
            lambda: self._inner_scope(name_or_scope, default_name, auxiliary_name_scope)
        )
        scope = dataclasses.replace(scope)
        if reuse:
            scope.reuse = reuse
        if initializer is not None:
            scope.initializer = initializer
        if regularizer:
            scope.regularizer = regularizer
        if dtype:
            scope.dtype = dtype
        # if-used: _WithMemory
        if not first_call():
            yield scope
            return
        # if-used: variable_scope(default_name)
        opened = self._opened = self._opened | {scope.name}
        outer = self._scope, self._prefix
        self._scope, self._prefix = scope, prefix
        try:
            yield scope
        finally:
            self._scope, self._prefix = outer
            # Default names inside start afresh, so that a second visit finds the same variables.
            # if-used: variable_scope(default_name)
            self._opened = (
                opened
                if isinstance(name_or_scope, VariableScope)
                else {path for path in self._opened if not path.startswith(scope.name + "/")}
            )

    def _add(self, entry: _Entry) -> _Entry:
        self._entries.append(entry)
        return entry

    def add_to_collection(self, name: str, value: Any) -> None:
        """Append `value`. Each step renews traced tensors and updates (callables)."""
        label = value.name if isinstance(value, tf.Variable) else self._prefix + name
        entry = once(lambda: self._add(_Entry(name, label)))
        # if-used: _Block
        if block := _block.get():
            value = block.share(value)
        entry.value = value

    def get_collection(self, key: str, scope: str | None = None) -> list[Any]:
        """What `key` held when the program first came here. Names must match `scope`."""
        named = (e for e in self._entries if re.match(scope, e.name)) if scope else self._entries
        entries = once(lambda: [entry for entry in named if entry.key == key])
        values = [entry.compute() if entry.compute else entry.value for entry in entries]
        # if-used: _Block
        # if-used: add_to_collection, regularize
        if block := _block.get():
            values = block.value_of(values)
        return [value for value in values if value is not None]

    def run_updates(self, scope: str | None = None) -> list[Any]:
        """Perform the "update_ops", such as those of batch norm's moving averages."""
        for update in filter(callable, tf.nest.flatten(self.get_collection("update_ops", scope))):
            update()
        return [tf.no_op()]

    def _create(
        self,
        name: str,
        start: Any,
        dtype: Any,
        trainable: Any,
        collections: Any = None,
        constraint: Any = None,
    ) -> Any:
        if tf.is_symbolic_tensor(start):
            start = tf.get_static_value(start)
            if start is None:
                raise ValueError(f"give the initial value of {name} as a function: lambda: ...")
        trainable = trainable is None or bool(trainable)
        if isinstance(start, tf.Variable):
            start = start.read_value  # A copy follows its source through `initialize`.
        if not callable(start):
            start = tf.convert_to_tensor(start, dtype)
        # The final slash keeps TensorFlow's own name scopes out of the name.
        variable = tf.Variable(
            start, trainable, name=name + "/", dtype=dtype, constraint=constraint
        )
        # if-used: initialize
        self._starts[variable.ref()] = start
        keys = ["variables"] if collections is None else list(collections)
        for key in dict.fromkeys(keys + ["trainable_variables"] * trainable):
            self._entries.append(_Entry(key, variable.name, variable))
        return variable

    def variable(
        self,
        initial_value: Any,
        trainable: bool | None = True,
        collections: Iterable[str] | None = None,
        *,
        name: str | None = None,
        dtype: Any = None,
        constraint: Any = None,
    ) -> Any:
        """A new variable, named under the open name scopes. The value may be a function."""
        unique = self.unique_name(name or "Variable")
        return once(
            lambda: self._create(unique, initial_value, dtype, trainable, collections, constraint)
        )

    def get_variable(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        collections: Iterable[str] | None = None,
        *,
        constraint: Any = None,
        caching_device: Any = None,  # None of these changes any number.
        use_resource: bool | None = None,
        validate_shape: bool = True,
    ) -> Any:
        """The variable `name` of the open variable scope: a new one, unless the scope reuses."""
        scope = self.get_variable_scope()
        path = f"{scope.name}/{name}" if scope.name else name

        def find() -> Any:
            if path in self._shared:
                found = self._shared[path]
                if not scope.reuse:
                    raise ValueError(f"Variable {path} already exists; set reuse to share it")
                if not found.shape.is_compatible_with(shape) or (dtype and found.dtype != dtype):
                    raise ValueError(f"Variable {path} exists with another shape or dtype")
                return found
            if scope.reuse is True:
                raise ValueError(f"Variable {path} does not exist, so it cannot be reused")
            chosen = scope.initializer if initializer is None else initializer
            if chosen is None and shape is None:
                raise ValueError(f"Variable {path} is new, so it needs a shape")
            start = _starting_value(chosen, shape, tf.as_dtype(dtype or scope.dtype))
            made = self._create(self._claim(path), start, dtype, trainable, collections, constraint)
            return self._shared.setdefault(path, made)

        # if-used: get_variable(regularizer), variable_scope(regularizer), set_regularizer
        is_new = once(lambda: path not in self._shared)
        variable = once(find)
        # if-used: get_variable(regularizer), variable_scope(regularizer), set_regularizer
        if is_new:
            self.regularize(variable, regularizer or scope.regularizer, f"{path}/Regularizer")
        return variable

    def regularize(self, variable: Any, regularizer: Any, name: str) -> None:
        """List `regularizer(variable)` in "regularization_losses"; each read computes it."""
        entry = once(lambda: self._add(_Entry("regularization_losses", name)))
        if isinstance(regularizer, str):  # Keras 3 has other defaults.
            factors = {key: 0.01 for key in ("l1", "l2") if key in regularizer.split("_")}
            regularizer = tf.keras.regularizers.L1L2(**factors)
        if regularizer:
            entry.compute = functools.partial(regularizer, variable)

    def global_variables(self, scope: str | None = None) -> list[Any]:
        """The variables that checkpoints hold."""
        return self.get_collection("variables", scope)

    def trainable_variables(self, scope: str | None = None) -> list[Any]:
        """The variables that optimizers train by default."""
        return self.get_collection("trainable_variables", scope)

    def local_variables(self, scope: str | None = None) -> list[Any]:
        """The variables that checkpoints leave out, such as the counts of metrics."""
        return self.get_collection("local_variables", scope)

    def get_global_step(self) -> Any:
        """The variable that counts training steps, or None."""
        found = self.get_collection("global_step") + self.global_variables("global_step:0")
        return found[0] if found else None

    def get_or_create_global_step(self) -> Any:
        """The variable that counts training steps, created if there is none."""

        def find() -> Any:
            step, keys = self.get_global_step(), ["variables", "global_step"]
            if step is not None:
                return step
            return self.get_variable("global_step", [], tf.int64, tf.zeros, None, False, keys)

        return once(find)

    def on_initialize(self, reset: Callable[[], Any]) -> None:
        """Have `initialize()` also call `reset`, for state that is kept outside the store."""
        once(lambda: self._resets.append(reset))

    def initialize(self, variables: Iterable[Any] | None = None) -> None:
        """Give `variables` (by default all global ones) fresh initial values."""
        for variable in self.global_variables() if variables is None else variables:
            if variable.ref() not in self._starts:
                raise ValueError(f"{variable.name} was not created by this store")
            start = self._starts[variable.ref()]
            variable.assign(start() if callable(start) else start)
        # if-used: on_initialize
        if variables is None:
            for reset in self._resets:
                reset()

    def initialize_local(self) -> None:
        """Give the local variables their initial values, which restarts the metrics."""
        self.initialize(self.local_variables())

    @contextlib.contextmanager
    def values_put_back(self) -> Iterator[None]:
        """For what was a second session, whose changes to the variables the first never saw."""
        earlier = [(v, v.numpy()) for v in self.global_variables() + self.local_variables()]
        try:
            yield
        finally:
            for variable, value in earlier:
                variable.assign(value)

    def reset(self) -> None:
        """Start again with no variables, names or collections."""
        once(lambda: setattr(self, "__dict__", vars(VariableStore())))

    def current(self) -> "VariableStore":
        """A handle on what this store holds now, which `reset` and `as_default` leave alone."""
        handle = VariableStore()
        handle.__dict__ = once(lambda: self.__dict__)
        return handle

    @contextlib.contextmanager
    def as_default(self) -> Iterator["VariableStore"]:
        """Inside this block, `store` stands for this store."""
        outer, store.__dict__ = store.__dict__, self.__dict__
        try:
            yield self
        finally:
            store.__dict__ = outer


# The store that layers, cells, losses and optimizers use.
store = VariableStore()
