"""Ops whose TF2 namesakes run, but compute something else."""

from tf2migrate.rule import (
    Call,
    Const,
    Role,
    Rule,
    Trait,
    Value,
    differentiable_ancestors,
    nodes_in,
)

rule = Rule(
    "changed-ops",
    "TF2's op of this name computes something else.",
    """
    `dropout` takes the share to drop. `softmax_cross_entropy_with_logits` sends a gradient to its
    labels. `where` broadcasts a vector along the last axis. `image.resize` samples another grid.
    `div` is gone. Each is rewritten to give TF1's numbers.
    """,
)


@rule.call("tf.nn.dropout")
def dropout(call: Call) -> Value:
    call.rename("tf.nn.dropout")
    keep = call["keep_prob"]
    if keep:
        call.change("keep_prob", "1 - {}", keyword="rate")
        call.name_arguments_from("noise_shape")
    else:
        call.drop("keep_prob")
    return call.tensor(Trait.RANDOM)


@rule.call(
    "tf.nn.softmax_cross_entropy_with_logits", parameters="*, labels, logits, dim, name, axis"
)
def softmax_cross_entropy(call: Call) -> Value:
    call.rename("tf.nn.softmax_cross_entropy_with_logits")
    call.change("dim", keyword="axis")
    behind = differentiable_ancestors(nodes_in(call["labels"]))
    learnt = any(node.role is Role.VARIABLE or node.has(Trait.VARYING) for node in behind)
    marked = call.trace.fact("learnt labels")
    if (
        learnt
        or not (behind or isinstance(call["labels"], Const))
        and not call.machine.must_follow_tensors
    ):
        marked.append(call.site.node)

    def spell() -> None:
        sources = {s for n in call.trace.nodes if n.has(Trait.GRADIENT) for s in n.info["sources"]}
        if behind & sources:
            marked.append(call.site.node)
        if call.site.node in marked:
            call.change("labels", "tf.stop_gradient({})")

    call.later(spell)
    return call.tensor()


_RESIZES = ("images", "bilinear", "nearest_neighbor", "bicubic", "area")


@rule.support(
    {
        "tf.where": "where",
        "tf.div": "div",
        "tf.nn.xw_plus_b": "xw_plus_b",
        "tf.nn.relu_layer": "relu_layer",
        "tf.sparse_to_dense": "sparse_to_dense",
        "tf.batch_gather": "batch_gather",
        **{f"tf.image.resize_{kind}": f"resize_{kind}" for kind in _RESIZES},
    }
)
def small_op(call: Call) -> Value:
    return call.tensor(Trait.GATHERS if "gather" in call.name else Trait.NONE)
