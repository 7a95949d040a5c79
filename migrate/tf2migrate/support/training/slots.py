"""Puts optimizers' state into the store, so that it is initialized, saved and restored."""

import contextvars
import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import once
from tf2migrate.support.training.optimizers import _current
from tf2migrate.support.variables.store import store


def _slot_path(scope: str, variable: Any, suffix: str) -> str:
    """TF1's name for state that belongs to a variable, made while `scope` was open."""
    return "/".join(filter(None, [scope, variable.name.partition(":")[0], suffix]))


def _state_variable(path: str, start: Any) -> Any:
    """An untrained variable of the store, named without regard to the open name scopes."""
    with store.name_scope(""):
        return store.variable(start, trainable=False, name=path)


def _numbered(path: str) -> Iterator[str]:
    """The names that TF1 handed out in turn: W/Adam, W/Adam_1, ..."""
    return (f"{path}_{count}" if count else path for count in itertools.count())


class _SlotLedger:
    """Names the slots of one store's optimizers as TF1 did, in whatever order they appear.

    TF1 made slots with the graph; here they may appear only at an optimizer's first step. So
    restored values wait in `waiting`, and a checkpoint lists the optimizers that have no slots yet.
    """

    UNUSED = "tf2_support/v1/optimizers_without_slots"

    def __init__(self) -> None:
        self.store = store.current()
        self.scopes: dict[Any, str] = {}
        self.forget()
        store.on_initialize(self.forget)

    def forget(self) -> None:
        """Drop what was restored for slots that do not exist yet."""
        self.waiting: dict[str, Any] = {}
        self.saved: set[str] = set()
        self.restored: list[Any] = []

    def _path(self, optimizer: Any, variable: Any) -> str:
        return _slot_path(self.scopes[optimizer], variable, optimizer.name)

    def new_slots(self, optimizer: Any, variable: Any) -> dict[str, Any]:
        """Create one variable's slots in the store, with their restored values if there are any."""

        def create(start: float) -> Any:
            path = self._path(optimizer, variable)
            with self.store.as_default():
                return _state_variable(path, lambda: start + tf.zeros_like(variable))

        # An empty context, because this happens in one trace only and `once` must not count it.
        starts = optimizer.slot_starts
        slots = {key: contextvars.Context().run(create, start) for key, start in starts.items()}
        self._load(optimizer, variable, slots)
        return slots

    def _sharers(self, optimizer: Any, variable: Any) -> tuple[list[Any], list[str]]:
        """The restored optimizers that name this variable's slots alike, and the names saved."""
        path = self._path(optimizer, variable)
        alike = [other for other in self.restored if self._path(other, variable) == path]
        return alike, list(itertools.takewhile(self.saved.__contains__, _numbered(path)))

    def _load(self, optimizer: Any, variable: Any, slots: dict[str, Any]) -> bool:
        alike, names = self._sharers(optimizer, variable)
        if optimizer not in alike or not names:
            return False
        # Each earlier optimizer of this variable took a set of names before this one.
        place = alike.index(optimizer)
        sides = alike[:place], alike[place + 1 :]
        sure = [sum(variable.ref() in other.slots for other in side) for side in sides]
        maybe = [
            sum(not o.has_been_applied and variable.ref() not in o.slots for o in side)
            for side in sides
        ]
        spare = max(len(names) // len(slots) - 1 - sum(sure), 0)
        earlier = min(spare, maybe[0])
        if spare - maybe[1] < earlier > 0:
            raise ValueError(
                f"Several optimizers could own {names[0]} in the checkpoint; "
                "give track_optimizer the variables that each one trains"
            )
        own = names[(sure[0] + earlier) * len(slots) :]
        for name, slot in zip(own, slots.values(), strict=False):
            if name in self.waiting:
                slot.assign(self.waiting.pop(name))
        return bool(own)

    def contents(self, optimizers: list[Any]) -> dict[str, Any]:
        """What a checkpoint must hold for these optimizers."""
        named = dict(self.waiting)
        for optimizer in optimizers:
            for reference, slots in optimizer.slots.items():
                names = _numbered(self._path(optimizer, reference.deref()))
                for slot in slots.values():
                    named[next(name for name in names if name not in named)] = slot
        unused = [i for i, o in enumerate(optimizers) if not o.slots and o not in self.restored]
        return named | ({self.UNUSED: tf.constant(unused)} if unused else {})

    def restore(self, optimizers: list[Any], variables: list[Any], reader: Any) -> None:
        """Read the slots that these optimizers keep, or will keep, for these variables."""
        self.forget()
        unused = reader.get_tensor(self.UNUSED) if reader.has_tensor(self.UNUSED) else []
        self.restored = [o for index, o in enumerate(optimizers) if index not in unused]
        self.saved = set(reader.get_variable_to_shape_map())
        pairs = list(itertools.product(self.restored, variables))
        names = {name for pair in pairs for name in self._sharers(*pair)[1]}
        self.waiting = {name: reader.get_tensor(name) for name in names}
        for optimizer in optimizers:
            self.store.initialize(s for slots in optimizer.slots.values() for s in slots.values())
            found = [self._load(optimizer, r.deref(), s) for r, s in optimizer.slots.items()]
            if found and not any(found) and optimizer in self.restored:
                name = self._path(optimizer, next(iter(optimizer.slots)).deref())
                raise tf.errors.NotFoundError(None, None, f"Key {name} not found in checkpoint")
        for optimizer, variable in pairs:
            alike, own = self._sharers(optimizer, variable)
            if len(own) == len(alike) * len(optimizer.slot_starts):
                optimizer.slots_of(variable)


def track_optimizer(optimizer: Any, var_list: Iterable[Any] | None = None) -> Any:
    """Keep the optimizer's state in the store, under TF1's names. Call it where TF1 built the step.

    Slots are created now for `var_list`, and otherwise at the first step. Returns the optimizer.
    """

    def track() -> None:
        if not store.get_collection("slot_ledger"):
            store.add_to_collection("slot_ledger", _SlotLedger())
        (ledger,) = store.get_collection("slot_ledger")
        if optimizer not in ledger.scopes:
            ledger.scopes[optimizer] = store.get_variable_scope().name
            optimizer.new_slots = functools.partial(ledger.new_slots, optimizer)
            for key in optimizer.powers:
                start = functools.partial(_current, optimizer.settings[key.removesuffix("_power")])
                optimizer.powers[key] = store.variable(start, trainable=False, name=key)
        for variable in var_list or ():
            optimizer.slots_of(variable)
            optimizer.has_been_applied = True

    if optimizer.slot_starts:
        once(track)
    return optimizer
