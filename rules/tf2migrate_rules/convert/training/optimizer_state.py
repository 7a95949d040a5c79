"""What an update must know of its optimizer's rate and slots."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Container,
    Handle,
    Instance,
    Node,
    Trace,
    Value,
    maker_of,
    nodes_in,
    within,
)
from tf2migrate_rules.convert.variables.store_use import Listings

_NAMES = "GradientDescent Momentum Adam RMSProp Adagrad AdagradDA Adadelta Ftrl ProximalAdagrad"
PARTS = {
    **{f"tf.train.{name}Optimizer": f"{name}Optimizer" for name in _NAMES.split()},
    "tf.train.ProximalGradientDescentOptimizer": "ProximalGradientDescentOptimizer",
    **{
        f"tf.contrib.opt.{name}Optimizer": f"{name}Optimizer"
        for name in ("Nadam", "LazyAdam", "AdamW", "MomentumW", "AdaMax")
    },
}


@dataclass
class Optimizers:
    """The expressions of which some evaluation is so. One text must serve them all."""

    unsuited_to_keras: set[ast.AST] = field(default_factory=set)
    tracked_by_update: set[ast.AST] = field(default_factory=set)


def step_rate(optimizer: Handle) -> Value | None:
    """The learning rate, if each step computes it and hands it to the update."""
    made = optimizer.call
    return made["learning_rate"] if has_step_rate(made) and not made.trace.facts.by_names else None


def has_step_rate(made: Call) -> bool:
    return not made.trace.facts.per_step.isdisjoint(nodes_in(made["learning_rate"]))


def is_tracked_by_update(optimizer: Value | None) -> bool:
    """Whether its state enters the store where it updates, rather than where it is made."""
    made = maker_of(optimizer)
    return bool(made and made.site.node in made.trace.state(Optimizers).tracked_by_update)


def has_listed_slots(optimizer: Handle, update: Node) -> bool:
    """Whether the program's own code goes through all variables, which then include the slots."""
    made = optimizer.call
    listings = (
        call
        for call in made.trace.state(Listings).with_slots
        if call.site.time > update.site.time
        and any(node.graph is update.graph for node in nodes_in(call.result))
    )
    return any(map(_is_looked_into, listings)) and may_have_state(made)


def _is_looked_into(listing: Call) -> bool:
    """Savers and initializers of all variables find later slots by themselves."""
    if listing.name not in ("tf.global_variables", "tf.all_variables") or listing.arguments:
        return True
    parents = listing.site.frame.source.parents
    user = parents[listing.site.node]
    user = parents[user] if isinstance(user, ast.keyword) else user
    called = ast.unparse(user.func) if isinstance(user, ast.Call) else ""
    return not called.endswith(("Saver", "variables_initializer", "initialize_variables"))


def may_have_state(call: Call) -> bool:
    """One call may make any of several optimizers, as `classes[name](rate)` does."""
    names = {other.name for other in call.trace.calls_at(call.site.node)}
    return bool(names & PARTS.keys() - {"tf.train.GradientDescentOptimizer"})


def is_also_own_method(update: Call) -> bool:
    """Whether the same call also goes to an optimizer class of the program's own."""
    node, trace = update.site.node, update.trace
    inherited = (call for call in trace.calls_at(node) if isinstance(call.receiver, Instance))
    return any(inherited) or node in trace.cached(_own_calls)


def _own_calls(trace: Trace) -> set[ast.AST]:
    return {frame.caller.node for frame in trace.frames if frame.caller}


def has_slices(value: Value | None) -> bool:
    """Whether hand-made `tf.IndexedSlices` are among some gradients."""
    held = within(value) if value else ()
    return any(isinstance(part, Container) and "indices" in part.fields for part in held)
