"""Placeholders become the specs of a step's parameters, or else `Input` keys."""

import ast
from itertools import pairwise

from tf2migrate.rule import (
    Call,
    Const,
    Example,
    External,
    Node,
    Program,
    Role,
    Rule,
    Run,
    Trait,
    Value,
    nodes_in,
)

rule = Rule(
    "placeholders",
    "A placeholder becomes a parameter of the steps that need it.",
    """
    Where every feed key can be resolved, the placeholder becomes the `tf.TensorSpec` of a plain
    parameter, and the step's signature casts feeds as `feed_dict` did. Where keys are computed,
    or helpers read placeholders from objects, it becomes an `Input`: an inert key whose value
    step code reads with `fed()`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None])
            mean = tf.reduce_mean(x)
            with tf.Session() as sess:
                print(sess.run(mean, feed_dict={x: [1, 2, 2]}))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec([None], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def mean_step(x):
                return tf.reduce_mean(x)


            print(mean_step([1, 2, 2]).numpy())
            """,
        )
    ],
)

_SCALAR_TYPES = {float: "tf.float32", int: "tf.int32", bool: "tf.bool"}


def kind_of(dtype: Value | None) -> str:
    """ "float", "int", "bool" or "unknown"."""
    name = dtype.name if isinstance(dtype, External) else str(getattr(dtype, "value", ""))
    return next((kind for kind in ("float", "int", "bool") if kind in name), "unknown")


def _placeholder(call: Call, traits: Trait = Trait.NONE) -> Node:
    call.suggested_name = str(call.constant("name")) if isinstance(call["name"], Const) else "given"
    node = call.node(Role.PLACEHOLDER, traits, inputs=())
    node.dtype_kind = kind_of(call["dtype"])
    if any(argument.node is None for argument in call.arguments):
        node.needs_input = True
    return node


@rule.call("tf.placeholder", reference="support.Input", parameters="dtype, shape, name")
def placeholder(call: Call) -> Value:
    node = _placeholder(call)
    node.needs_input = node.needs_input or not call.is_named_at_call

    def spell() -> None:
        if call.trace.facts.through_input:
            call.keep()
        elif call.written:
            shape = "{shape}" if "shape" in call.bound else "None"
            call.replace(f"tf.TensorSpec({shape}, {{dtype}})")

    call.later(spell)
    return node


@rule.call("tf.sparse_placeholder")
def sparse(call: Call) -> Value:
    call.rename("support.Input")
    call.add("sparse", "True")
    node = _placeholder(call, Trait.STRUCTURED)
    node.needs_input = True
    return node


@rule.call("tf.placeholder_with_default")
def with_default(call: Call) -> Value:
    default = call["input"]
    if nodes_in(default):
        # Any tensor can be fed, so this is only a second name for it.
        call.replace("tf.ensure_shape({input}, {shape})")
        return call.tensor()
    node = _placeholder(call)
    node.default = default
    dtype = _SCALAR_TYPES.get(type(default.value)) if isinstance(default, Const) else None
    node.dtype_kind = kind_of(Const(dtype))
    node.needs_input = dtype is None

    def spell() -> None:
        if not dtype:
            call.replace("support.Input.with_default({input}, {shape})")
        elif call.trace.facts.through_input:
            call.replace(f"support.Input({dtype}, {{shape}}, default={{input}})")
        else:
            call.replace(f"tf.TensorSpec({{shape}}, {dtype})")

    call.later(spell)
    return node


@rule.call("tf.IndexedSlices", reference="tf.IndexedSlices")
def indexed_slices(call: Call) -> Value:
    fields = ("values", "indices", "dense_shape")
    return call.tuple_of((call[name] or Const(None) for name in fields), fields)


@rule.support({"tf.SparseTensorValue": "SparseValue"})
def sparse_value(call: Call) -> Value:
    return call.opaque()


def _check_no_string_comes_back(run: Run) -> None:
    for node in nodes_in(run.fetches, run.site.time):
        dtype = node.call["dtype"] if node.call and node.role is Role.PLACEHOLDER else None
        if isinstance(dtype, External) and dtype.name.endswith(".string"):
            raise run.site.refuse(
                "This fetches a string that it feeds. TF1 gave it back as it was, and TF2 gives "
                "bytes. Use the fed value itself.",
                rule.id,
            )


@rule.check
def keep_what_feeds_gave(program: Program) -> None:
    """A feed of the wrong shape raised ValueError, and a step raises TypeError."""
    widened = {}
    for run in program.trace.runs if not program.trace.facts.to_simplify else ():
        if not run.feeds:
            continue
        _check_no_string_comes_back(run)
        for inner, outer in pairwise(run.site.action.chain()):
            if isinstance(block := outer.statement, ast.Try) and inner.statement in block.body:
                types = (handler.type for handler in block.handlers if handler.type)
                caught = {ast.unparse(n): n for t in types for n in getattr(t, "elts", [t])}
                if "ValueError" in caught and "TypeError" not in caught:
                    widened[caught["ValueError"]] = outer.frame
    for node, frame in widened.items():
        editor = program.editor(frame)
        is_listed = isinstance(editor.parents[node], ast.Tuple)
        editor.replace(node, "ValueError, TypeError" if is_listed else "(ValueError, TypeError)")
        program.report(frame, node, "A feed of the wrong shape now raises TypeError.")
