"""Collections of variables, losses, summaries and update ops."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Const,
    Example,
    Handle,
    Node,
    Role,
    Rule,
    Site,
    Trait,
    Unknown,
    Value,
    nodes_in,
)
from tf2migrate_rules.convert.saved.imported import saved_collection
from tf2migrate_rules.convert.variables.variables import lists_slots, some_variable, uses_store

rule = Rule(
    "collections",
    "TF2 has no collections; the store keeps them.",
    """
    Variables stay in their collections for good. Tensors are collected anew in each step, which
    runs the code of every tensor that TF1 had collected by then. Reading `UPDATE_OPS` becomes
    `store.run_updates()`, in the steps that fetched them.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            tf.add_to_collection("costs", x * x)
            tf.add_to_collection("costs", x + 1)
            total = tf.add_n(tf.get_collection("costs"))
            with tf.Session() as sess:
                print(sess.run(total, {x: 3}))
            """,
            """
            import tensorflow as tf
            from tf2_support import keeps_state, store, trace_once

            x = tf.TensorSpec([], tf.float32)


            @keeps_state
            def compute_total(x):
                store.add_to_collection("costs", x * x)
                store.add_to_collection("costs", x + 1)
                return tf.add_n(store.get_collection("costs"))


            trace_once(compute_total, x)


            @tf.function(input_signature=[x], autograph=False)
            def total_step(x):
                return compute_total(x)


            print(total_step(3).numpy())
            """,
        )
    ],
)

_KEYS = {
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
class _Collections:
    keys_read: list[object] = field(default_factory=list)
    ops: list[tuple[object, Site]] = field(default_factory=list)  # Each under its key.


def _key(text: str) -> Callable[[Call], Value]:
    return lambda call: Const(text)


for _name, _text in _KEYS.items():
    rule.attribute(f"tf.GraphKeys.{_name}", reference=f'"{_text}"')(_key(_text))


def collect(call: Call, key: object, member: Node) -> None:
    """Note that a call puts a tensor in a collection. It must then remember its place there."""
    call.trace.facts.collected.append((key, member))
    member.info["top scope"] = _top_scope(call)

    def decide() -> None:
        read = call.trace.state(_Collections).keys_read
        call.keeps_state |= any(_may_equal(key, other) for other in read)

    call.later(decide)


def _top_scope(call: Call) -> str | None:
    """The first part of the names that are given here, before its numbering, if that is certain."""
    names = []
    for context in call.state.contexts:
        if not isinstance(context, Handle | Unknown):
            return None  # The program's own manager may have opened a scope.
        if isinstance(context, Handle) and context.kind in ("Scope", "NameScope"):
            opened: Call = context.info["call"]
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
    wanted, tops = scope.partition("/")[0], [member.info["top scope"] for member in members]
    if wanted not in tops:
        return members
    return [
        member
        for member, top in zip(members, tops, strict=True)
        if top is None or top.startswith(wanted) or re.fullmatch(rf"{re.escape(top)}_\d*", wanted)
    ]


def on_other_branch(first: Iterable[tuple[int, int]], second: Iterable[tuple[int, int]]) -> bool:
    """Whether two places, given by their guards, lie on different branches of one test."""
    taken = dict(first)
    return any(taken.get(fork, branch) != branch for fork, branch in second)


def _may_equal(key: object, other: object) -> bool:
    return key == other or not isinstance(key, str) or not isinstance(other, str)


def collected(call: Call, *keys: object, scope: object = None) -> list[Node]:
    """The tensors that are in some collections by now."""
    uses_store(call)
    call.trace.state(_Collections).keys_read.extend(keys)
    members = [
        member
        for key, member in call.trace.facts.collected
        if member.info["graph"] is call.default_graph and any(_may_equal(key, k) for k in keys)
        if not on_other_branch(member.site.action.guards, call.guards)
    ]
    known = len(call.trace.facts.collected)

    def decide() -> None:
        """It must remember which items there were, unless none can come later."""
        later = (key for key, _ in call.trace.facts.collected[known:])
        grows = any(_may_equal(key, other) for key in later for other in keys)
        call.keeps_state = grows or bool(call.site.action.repeated) or not is_of_tensors

    is_of_tensors = all(key in ("update_ops", "summaries", "losses") for key in keys)
    call.later(decide)
    return _in_scope(members, scope)


@rule.support({"tf.add_to_collection": "store.add_to_collection"})
def add(call: Call) -> None:
    uses_store(call)
    key, members = call.constant("name"), nodes_in(call["value"])
    if key == "trainable_variables" and any(member.has(Trait.UNTRAINABLE) for member in members):
        raise call.refuse("TF2 trains by a variable's own flag. Make it with `trainable=True`.")
    if any(member.role in (Role.OP, Role.PLACEHOLDER) for member in members):
        call.trace.state(_Collections).ops.append((key, call.site))
        call.remove()
    elif any(member.role is Role.TENSOR for member in members):
        collect(call, key, call.node(Role.OP))


@rule.support({"tf.get_collection": "store.get_collection"})
def get(call: Call) -> Value:
    if saved := saved_collection(call, call.constant("key"), "{key}"):
        return saved
    key = call.constant("key")
    members = collected(call, key, scope=call.constant("scope"))
    for other, site in call.trace.state(_Collections).ops:
        if _may_equal(key, other):
            raise call.refuse(
                f"This reads the op or placeholder that line {site.span.line} collects. Keep it "
                "in a name instead."
            )
    if key == "update_ops":
        call.replace(
            "support.store.run_updates({scope})" if call["scope"] else "support.store.run_updates()"
        )
        call.suggested_name = "update_ops"
        return call.list_of([call.node(Role.OP, Trait.EFFECT | Trait.STEP_COLLECTION, members)])
    if members or key in ("regularization_losses", "losses", "summaries"):
        traits = Trait.STRUCTURED | Trait.VARYING | Trait.STEP_COLLECTION
        return call.tensor(traits, members)
    call.belongs_to_setup, call.suggested_name = True, "variables"
    if key == "variables":
        lists_slots(call)
    return call.list_of(rest=some_variable(call, key != "trainable_variables"))
