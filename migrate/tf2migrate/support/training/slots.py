"""Puts optimizers' state into the store, so that it is initialized, saved and restored."""

import copy
import functools
import itertools
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from tf2migrate.support.runtime.memory import once
from tf2migrate.support.training.optimizers import _current
from tf2migrate.support.variables.scopes import _numbered
from tf2migrate.support.variables.store import store


def _slot_path(scope: str, variable: Any, suffix: str) -> str:
    """TF1's name for state that belongs to a variable, made while `scope` was open."""
    return "/".join(filter(None, [scope, variable.name.partition(":")[0], suffix]))


def _state_variable(path: str, start: Any) -> Any:
    """An untrained variable of the store, named without regard to the open name scopes."""
    with store.name_scope(""):
        return store.variable(start, trainable=False, name=path)


class _SlotLedger:
    """Keeps the slots of one store's optimizers, and names them in checkpoints as TF1 did.

    TF1 made slots with the graph; here they may appear only at an optimizer's first step.
    """

    # Under this key a checkpoint lists the optimizers that had no slots yet.
    UNUSED = "tf2_support/v1/optimizers_without_slots"

    def __init__(self) -> None:
        self.store = copy.copy(store)  # `store` may stand for another by the first step.
        self.scopes: dict[Any, str] = {}
        # if-used: _WaitingSlots
        self.waiting: Any = None
        # if-used: _WaitingSlots
        store.on_initialize(lambda: setattr(self, "waiting", None))

    def path(self, optimizer: Any, variable: Any) -> str:
        """The name of a variable's first slot."""
        return _slot_path(self.scopes[optimizer], variable, optimizer.name)

    def new_slots(self, optimizer: Any, variable: Any) -> dict[str, Any]:
        """Create one variable's slots in the store."""

        def create(start: float) -> Any:  # In one trace only, so not through `once`.
            name = self.store._claim(self.path(optimizer, variable))
            return self.store._create(name, lambda: start + tf.zeros_like(variable), None, False)

        slots = {key: create(start) for key, start in optimizer.slot_starts.items()}
        # if-used: _WaitingSlots
        if self.waiting:
            self.waiting.load(optimizer, variable, slots)
        return slots

    def checkpoint_items(self, optimizers: list[Any]) -> dict[str, Any]:
        """What a checkpoint must hold for these optimizers."""
        named: dict[str, Any] = {}
        unused = [index for index, optimizer in enumerate(optimizers) if not optimizer.slots]
        # if-used: _WaitingSlots
        if self.waiting:
            named |= self.waiting.values
            unused = [index for index in unused if optimizers[index] not in self.waiting.owners]
        for optimizer in optimizers:
            for reference, slots in optimizer.slots.items():
                names = _numbered(self.path(optimizer, reference.deref()))
                for slot in slots.values():
                    named[next(name for name in names if name not in named)] = slot
        return named | ({self.UNUSED: tf.constant(unused)} if unused else {})

    def read_slots(self, optimizers: list[Any], variables: list[Any], reader: Any) -> None:
        """Read the slots that these optimizers keep, or will keep, for these variables."""
        unused = reader.get_tensor(self.UNUSED) if reader.has_tensor(self.UNUSED) else []
        owners = [optimizer for index, optimizer in enumerate(optimizers) if index not in unused]
        for optimizer in optimizers:
            paths = [self.path(optimizer, reference.deref()) for reference in optimizer.slots]
            if paths and optimizer in owners and not any(map(reader.has_tensor, paths)):
                raise tf.errors.NotFoundError(None, None, f"Key {paths[0]} not found in checkpoint")
            for key, slot in (item for slots in optimizer.slots.values() for item in slots.items()):
                slot.assign(optimizer.slot_starts[key] + tf.zeros_like(slot))
        # if-used: track_optimizer
        # if-used: _wait_for_owners
        if self._wait_for_owners(owners, variables, reader):
            return
        for variable in variables if len(owners) == 1 else ():
            if reader.has_tensor(self.path(owners[0], variable)):
                owners[0].slots_of(variable)
        for name, slot in self.checkpoint_items(owners).items():
            if name != self.UNUSED and reader.has_tensor(name):
                slot.assign(reader.get_tensor(name))

    def _wait_for_owners(self, owners: list[Any], variables: list[Any], reader: Any) -> bool:
        """Of several optimizers that have yet to make their slots, any may own a saved one."""
        self.waiting = None
        if len(owners) > 1:
            self.waiting = _WaitingSlots(self.path, owners, variables, reader)
            self.waiting.hand_out(variables)
        return bool(self.waiting)


class _WaitingSlots:
    """The restored slots of several optimizers, until it shows whose each of them is."""

    def __init__(self, path: Any, owners: list[Any], variables: list[Any], reader: Any) -> None:
        self._path, self.owners = path, owners
        self._saved = set(reader.get_variable_to_shape_map())
        pairs = itertools.product(owners, variables)
        self.values = {n: reader.get_tensor(n) for pair in pairs for n in self._sharers(*pair)[1]}

    def _sharers(self, optimizer: Any, variable: Any) -> tuple[list[Any], list[str]]:
        """The optimizers that name this variable's slots alike, and the names saved."""
        path = self._path(optimizer, variable)
        alike = [other for other in self.owners if self._path(other, variable) == path]
        return alike, list(itertools.takewhile(self._saved.__contains__, _numbered(path)))

    def hand_out(self, variables: list[Any]) -> None:
        """Fill the slots that exist, and create those that every optimizer must have."""
        for optimizer in self.owners:
            for reference, slots in optimizer.slots.items():
                self.load(optimizer, reference.deref(), slots)
        for optimizer, variable in itertools.product(self.owners, variables):
            alike, names = self._sharers(optimizer, variable)
            if len(names) == len(alike) * len(optimizer.slot_starts):
                optimizer.slots_of(variable)

    def load(self, optimizer: Any, variable: Any, slots: dict[str, Any]) -> None:
        """Give one variable's slots their restored values, if there are any."""
        alike, names = self._sharers(optimizer, variable)
        if optimizer not in alike or not names:
            return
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
            if name in self.values:
                slot.assign(self.values.pop(name))


def _track(optimizer: Any) -> None:
    """List an optimizer in the store's ledger, and move Adam's powers into the store."""
    ledger = store.slot_ledger = store.slot_ledger or _SlotLedger()
    if optimizer in ledger.scopes or not optimizer.slot_starts:
        return
    ledger.scopes[optimizer] = ""
    # if-used: variable_scope
    ledger.scopes[optimizer] = store.get_variable_scope().name
    optimizer.new_slots = functools.partial(ledger.new_slots, optimizer)
    for key in optimizer.powers:
        start = functools.partial(_current, optimizer.settings[key.removesuffix("_power")])
        optimizer.powers[key] = store.variable(start, trainable=False, name=key)


def _create_slots(optimizer: Any, variables: Iterable[Any]) -> None:
    for variable in variables:
        optimizer.slots_of(variable)
        optimizer.has_been_applied = True


def track_optimizer(optimizer: Any, var_list: Iterable[Any] | None = None) -> Any:
    """Keep the optimizer's state in the store, under TF1's names, and return the optimizer.

    Call it where TF1 built the step. Slots appear at the first step. Those of `var_list` do now.
    """
    once(lambda: _track(optimizer))
    if var_list is not None:
        once(lambda: _create_slots(optimizer, var_list))
    return optimizer


def track_sole_optimizer(optimizer: Any) -> Any:
    """Keep the state of the program's only optimizer in the store, under TF1's names."""
    once(lambda: _track(optimizer))
    return optimizer
