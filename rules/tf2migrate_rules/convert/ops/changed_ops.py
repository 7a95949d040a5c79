"""Ops whose TF2 namesakes run, but compute something else."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Example,
    Role,
    Rule,
    Trait,
    Value,
    differentiable_ancestors,
    nodes_in,
)
from tf2migrate_rules.convert.ops.early_forms import name_logits_and_labels
from tf2migrate_rules.convert.ops.moved_arguments import move_arguments
from tf2migrate_rules.convert.training.gradient_nodes import differentiated_twice

rule = Rule(
    "changed-ops",
    "TF2's op of this name computes something else.",
    """
    `dropout` takes the share to drop. `softmax_cross_entropy_with_logits` sends a gradient to its
    labels. `where` broadcasts a vector along the last axis. `image.resize` samples another grid.
    `moments` has another second derivative. `div` is gone. Each is rewritten to give TF1's numbers.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None, 2])
            y = tf.nn.dropout(tf.where([True, False], x, -x), keep_prob=1.0)
            with tf.Session() as sess:
                print(sess.run(y, {x: [[1, 2], [3, 4]]}))
            """,
            """
            import tensorflow as tf
            from tf2_support import where

            x = tf.TensorSpec([None, 2], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return tf.nn.dropout(where([True, False], x, -x), rate=1 - 1.0)


            print(y_step([[1, 2], [3, 4]]).numpy())
            """,
        )
    ],
)


@dataclass
class _Labels:
    learnt: list[ast.AST] = field(default_factory=list)  # Calls whose labels may carry a gradient.


def _complement(node: ast.expr | None) -> ast.expr | None:
    """The `p` of `1 - p`."""
    match node:
        case ast.BinOp(ast.Constant(1), ast.Sub(), right):
            return right
    return None


@rule.call("tf.nn.dropout")
def dropout(call: Call) -> Value:
    call.rename("tf.nn.dropout")
    keep = call.source_of("keep_prob")
    if not call["keep_prob"]:
        call.drop("keep_prob")
    elif (rate := _complement(keep)) and call.written and len(call.arguments) == 2:
        call.bound["dropped"] = call.argument(rate)
        call.replace("tf.nn.dropout({x}, rate={dropped})")
        del call.bound["keep_prob"]
        return call.tensor(Trait.RANDOM)
    else:
        call.change("keep_prob", "1 - {}", keyword="rate")
    call.name_arguments_from("noise_shape")
    return call.tensor(Trait.RANDOM)


@rule.call(
    "tf.nn.softmax_cross_entropy_with_logits", parameters="logits, labels, *, dim, name, axis"
)
def softmax_cross_entropy(call: Call) -> Value:
    call.rename("tf.nn.softmax_cross_entropy_with_logits")
    call.change("dim", keyword="axis")
    name_logits_and_labels(call)
    behind = differentiable_ancestors(nodes_in(call["labels"]))
    learnt = any(node.role is Role.VARIABLE or node.has(Trait.VARYING) for node in behind)
    marked = call.trace.state(_Labels).learnt
    is_unseen = call.is_dry_run or not (behind or call.builds_graph)
    if learnt or is_unseen:
        marked.append(call.site.node)

    def spell() -> None:
        sources = {s for n in call.trace.nodes if n.has(Trait.GRADIENT) for s in n.sources}
        if behind & sources:
            marked.append(call.site.node)
        if call.site.node in marked:
            call.change("labels", "tf.stop_gradient({})", keyword="labels")

    call.later(spell)
    return call.tensor()


_BY_ELEMENT = "abs equal not_equal greater greater_equal less less_equal is_nan is_inf".split()
_RESIZES = ("images", "bilinear", "nearest_neighbor", "bicubic", "area")


@rule.support(
    {
        "tf.setdiff1d": "setdiff1d",
        "tf.nn.relu_layer": "relu_layer",
        "tf.sparse_to_dense": "sparse_to_dense",
        "tf.batch_gather": "batch_gather",
        **{f"tf.image.resize_{kind}": f"resize_{kind}" for kind in _RESIZES},
    }
)
def small_op(call: Call) -> Value:
    if call.name == "tf.setdiff1d":
        return call.tuple_of((call.tensor(), call.tensor()))
    return call.tensor(Trait.GATHERS if "gather" in call.name else Trait.NONE)


def _operands(node: ast.expr | None) -> set[str]:
    """An expression, and those that it has at least the rank of because it works by element."""
    match node:
        case ast.Compare(left, _, [right]):
            return _operands(left) | _operands(right)
        case ast.Call(ast.Attribute(attr=name), args) if name in _BY_ELEMENT:
            return {ast.dump(node)}.union(*map(_operands, args))
    return {ast.dump(node)} if node else set()


@rule.support({"tf.where": "where"})
def where(call: Call) -> Value:
    # The versions differ only where the condition has a lower rank than the branches.
    branches = [call.source_of(name) for name in ("x", "y")]
    tested = _operands(call.source_of("condition"))
    alike = any(_shaped_like(branch) in tested for branch in branches if branch)
    if call.is_named_at_call and all(
        a.node and a.keyword not in ("*", "**") for a in call.arguments
    ):
        if alike or not any(branches):
            call.rename("tf.where")
    return call.tensor()


def _shaped_like(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Attribute(attr="zeros_like" | "ones_like"), [model, *_]):
            return ast.dump(model)
    return ast.dump(node)


@rule.support({"tf.div": "div"})
def div(call: Call) -> Value:
    operands = (call.source_of(name) for name in ("x", "y"))
    has_float = any(isinstance(o, ast.Constant) and isinstance(o.value, float) for o in operands)
    if call.is_named_at_call and has_float:
        call.rename("tf.divide")
    return call.tensor()


@rule.support({"tf.nn.xw_plus_b": "xw_plus_b"})
def xw_plus_b(call: Call) -> Value:
    if call.is_named_at_call and all(map(call.source_of, ("x", "weights", "biases"))):
        call.replace("tf.matmul({x}, {weights}) + {biases}")
    return call.tensor()


@rule.call("tf.nn.moments", reference="tf.nn.moments")
def moments(call: Call) -> Value:
    move_arguments(call)

    def spell() -> None:
        if any(node.expression is call.site.node for node in differentiated_twice(call.trace)):
            call.rename("support.moments")

    call.later(spell)
    return call.tensor(Trait.STRUCTURED)


@rule.support({"tf.nn.fused_batch_norm": "fused_batch_norm"})
def fused_batch_norm(call: Call) -> Value:
    return call.tuple_of(call.tensor() for _ in range(3))


@rule.support({"tf.string_split": "string_split"})
def string_split(call: Call) -> Value:
    return call.tensor(Trait.STRUCTURED | Trait.NO_GRADIENT)


@rule.call("tf.io.match_filenames_once", reference="tf.io.matching_files")
def matching_files(call: Call) -> Value:
    return call.tensor(Trait.NO_GRADIENT)


@rule.support({"tf.io.tf_record_iterator": "tf_record_iterator"})
def record_iterator(call: Call) -> Value:
    call.acts()
    return call.opaque()


@rule.support({"tf.Print": "print_values"})
def print_values(call: Call) -> Value:
    return call.tensor(Trait.VARYING)


@rule.call("tf.linalg.LinearOperatorTriL", "tf.linalg.LinearOperatorLowerTriangular")
def lower_triangle(call: Call) -> Value:
    call.rename("tf.linalg.LinearOperatorLowerTriangular")
    made = call.handle("LinearOperator")
    made.holds = (call.tensor(),)
    return made


_OPERATOR_METHODS = (
    "to_dense matmul matvec solve solvevec diag_part determinant log_abs_determinant"
)


@rule.call(*(f"LinearOperator.{name}" for name in _OPERATOR_METHODS.split()))
def operator_method(call: Call) -> Value:
    return call.tensor()
