"""For rules that put tensors in TF1's collections, or read them."""

import re
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Handle,
    Node,
    Unknown,
    conflict,
)
from tf2migrate_rules.convert.variables.store_use import uses_store

KEYS = {
    "GLOBAL_VARIABLES": "variables",
    "VARIABLES": "variables",
    "TRAINABLE_VARIABLES": "trainable_variables",
    "LOCAL_VARIABLES": "local_variables",
    "MODEL_VARIABLES": "model_variables",
    "MOVING_AVERAGE_VARIABLES": "moving_average_variables",
    "REGULARIZATION_LOSSES": "regularization_losses",
    "LOSSES": "losses",
    "SUMMARIES": "summaries",
    "UPDATE_OPS": "update_ops",
    "GLOBAL_STEP": "global_step",
    "WEIGHTS": "weights",
    "BIASES": "biases",
    "ACTIVATIONS": "activations",
    "TRAIN_OP": "train_op",
    "METRIC_VARIABLES": "metric_variables",
}


@dataclass
class Collections:
    keys_read: list[object] = field(default_factory=list)
    ops: list[tuple[object, Call]] = field(default_factory=list)  # Each under its key.


def collect(call: Call, key: object, member: Node) -> None:
    """Note that a call puts a tensor in a collection. It must then remember its place there."""
    call.trace.facts.collected.append((key, member))
    member.is_collected, member.top_scope = True, _top_scope(call)

    def decide() -> None:
        read = call.trace.state(Collections).keys_read
        call.keeps_state |= any(may_equal(key, other) for other in read)

    call.later(decide)


def _top_scope(call: Call) -> str | None:
    """The first part of the names that are given here, before its numbering, if that is certain."""
    names = []
    for context in call.state.contexts:
        if not isinstance(context, Handle | Unknown):
            return None  # The program's own manager may have opened a scope.
        if isinstance(context, Handle) and context.kind in ("Scope", "NameScope"):
            opened = context.call
            name = opened.constant("name_or_scope") or opened.constant("name")
            is_plain = isinstance(name, str) and not name.endswith("/")
            if not is_plain or "auxiliary_name_scope" in opened.bound:
                return None
            names.append(name)
    return names[0].partition("/")[0] if names else None


def _in_scope(members: list[Node], scope: object) -> list[Node]:
    """Leave out the members that are under a scope which the pattern `scope` cannot match."""
    if not isinstance(scope, str) or not re.fullmatch(r"[\w/]+", scope):
        return members
    wanted, tops = scope.partition("/")[0], [member.top_scope for member in members]
    if wanted not in tops:
        return members
    return [
        member
        for member, top in zip(members, tops, strict=True)
        if top is None or top.startswith(wanted) or re.fullmatch(rf"{re.escape(top)}_\d*", wanted)
    ]


def may_equal(key: object, other: object) -> bool:
    return key == other or not isinstance(key, str) or not isinstance(other, str)


def collected(call: Call, *keys: object, scope: object = None) -> list[Node]:
    """The tensors that are in some collections by now."""
    uses_store(call)
    call.trace.state(Collections).keys_read.extend(keys)
    members = [
        member
        for key, member in call.trace.facts.collected
        if member.graph is call.default_graph and any(may_equal(key, k) for k in keys)
        if not conflict(member.site.action.guards, call.guards)
    ]
    known = len(call.trace.facts.collected)

    def decide() -> None:
        """It must remember which items there were, unless none can come later."""
        later = (key for key, _ in call.trace.facts.collected[known:])
        grows = any(may_equal(key, other) for key in later for other in keys)
        call.keeps_state = grows or bool(call.site.action.repeated) or not is_of_tensors

    is_of_tensors = all(key in ("update_ops", "summaries", "losses") for key in keys)
    call.later(decide)
    return _in_scope(members, scope)
