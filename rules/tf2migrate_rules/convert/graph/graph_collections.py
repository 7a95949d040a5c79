"""Collections of variables, losses, summaries and update ops."""

from collections.abc import Callable

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Example,
    Role,
    Rule,
    Trait,
    Value,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.graph.collecting import (
    KEYS,
    Collections,
    collect,
    collected,
    may_equal,
)
from tf2migrate_rules.convert.saved.imported import saved_collection
from tf2migrate_rules.convert.simplifying import apply_simplifications, written
from tf2migrate_rules.convert.variables.store_use import lists_slots, some_variable, uses_store
from tf2migrate_rules.convert.written_out import Original, write_out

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


def _key(text: str) -> Callable[[Call], Value]:
    return lambda call: Const(text)


for _name, _text in KEYS.items():
    rule.attribute(f"tf.GraphKeys.{_name}", reference=f'"{_text}"')(_key(_text))


@rule.support({"tf.add_to_collection": "store.add_to_collection"})
def add(call: Call) -> None:
    uses_store(call)
    key, members = call.constant("name"), nodes_in(call["value"])
    if key == "trainable_variables" and any(member.has(Trait.UNTRAINABLE) for member in members):
        raise call.refuse("TF2 trains by a variable's own flag. Make it with `trainable=True`.")
    if any(member.role in (Role.OP, Role.PLACEHOLDER) for member in members):
        call.trace.state(Collections).ops.append((key, call))
        call.remove()
    elif any(member.role is Role.TENSOR for member in members):
        collect(call, key, call.node(Role.OP))


def _collect_tensor_instead(site: Original) -> None:
    """An op gives nothing in TF2, so a tensor that waits for it takes its place."""
    lines: list[str] = []
    op, done = site.named("value", lines), site.editor.fresh("updated")
    lines.append(f"with {site.tf}.control_dependencies([{op}]):")
    site.precede([*lines, *site.indented([f"{done} = {site.tf}.constant(True)"])])
    site.editor.replace(written(site.call, "value"), done)


rule.check(apply_simplifications)


@rule.support({"tf.get_collection": "store.get_collection"})
def get(call: Call) -> Value:
    if saved := saved_collection(call, call.constant("key"), "{key}"):
        return saved
    key = call.constant("key")
    members = collected(call, key, scope=call.constant("scope"))
    for other, adding in call.trace.state(Collections).ops:
        if not may_equal(key, other):
            continue
        is_op = all(
            getattr(one, "role", None) is Role.OP for one in options(adding["value"] or NONE)
        )
        if not is_op or any(node.has(Trait.INITIALIZER) for node in adding.inputs()):
            raise call.refuse(
                f"This reads the op or placeholder that line {adding.site.span.line} collects. "
                "Keep it in a name instead."
            )
        write_out(adding, _collect_tensor_instead)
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
