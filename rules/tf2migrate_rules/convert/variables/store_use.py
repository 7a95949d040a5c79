"""For rules whose output keeps variables in the store, or lists those in it."""

from dataclasses import dataclass, field

from tf2migrate.rule import Call, Node, Role, Trait


@dataclass
class Listings:
    with_slots: list[Call] = field(default_factory=list)  # Calls that list every variable.


def uses_store(call: Call) -> None:
    call.trace.facts.uses_store = True
    call.keeps_state = True


def some_variable(call: Call, may_be_untrainable: bool = False) -> Node:
    """Stands for any of the variables in the store."""
    traits = Trait.VARYING | (Trait.UNTRAINABLE if may_be_untrainable else Trait.NONE)
    return call.node(Role.VARIABLE, traits | Trait.ANY_ITEM, inputs=())


def lists_slots(call: Call, includes_them: bool = True) -> None:
    call.trace.facts.lists_optimizer_state = True
    call.trace.state(Listings).with_slots.extend([call] * includes_them)
