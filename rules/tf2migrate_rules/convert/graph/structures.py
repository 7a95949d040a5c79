"""`tf.nest`, `tf.TensorArray` and `tf.case`: TF2 keeps them, and the analysis follows them."""

import ast
from collections.abc import Callable

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Example,
    Items,
    Node,
    Program,
    Role,
    Rule,
    Trait,
    Value,
    View,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.simplifying import apply_simplifications, simplify, text_of

rule = Rule(
    "structures",
    "TF2 keeps this, under its public name.",
    """
    A TensorArray is made in each step, since one made in setup would keep what an earlier step
    wrote. `tf.case` takes its branches as a list, as tensors are no longer keys of a dict.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            powers = tf.TensorArray(tf.float32, 2).write(0, x).write(1, x * x)
            stacked, more = tf.contrib.framework.nest.flatten([powers.stack(), [x + 1]])
            with tf.Session() as sess:
                print(*sess.run([stacked, more], {x: 2.0}))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec([], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def stacked_and_more_step(x):
                powers = tf.TensorArray(tf.float32, 2).write(0, x).write(1, x * x)
                stacked, more = tf.nest.flatten([powers.stack(), [x + 1]])
                return [stacked, more]


            print(*[t.numpy() for t in stacked_and_more_step(2.0)])
            """,
        )
    ],
)
rule.alias(
    {
        "tf.python.util.nest.is_sequence": "tf.nest.is_nested",
        "tf.contrib.framework.nest.is_sequence": "tf.nest.is_nested",
    }
)


def _known_items(call: Call, value: Value) -> tuple[Value, ...] | None:
    if isinstance(value, Container) and value.kind in ("list", "tuple"):
        items = call.items(value)
        return None if items.rest else items.known
    return None


def _is_leaf(value: Value) -> bool:
    return isinstance(value, Const) or (isinstance(value, Node) and not value.has(Trait.STRUCTURED))


def mapped(call: Call, model: Value, make: Callable[[Value, Trait], Value]) -> Value:
    """`make` of each leaf of `model`. A part whose structure is unknown counts as one leaf."""
    if (items := _known_items(call, model)) is None:
        return make(model, Trait.NONE if _is_leaf(model) else Trait.STRUCTURED)
    assert isinstance(model, Container)
    parts = [mapped(call, item, make) for item in items]
    return call.tuple_of(parts, model.fields) if model.kind == "tuple" else call.list_of(parts)


def _leaves(call: Call, value: Value) -> Items:
    if _is_leaf(value):
        return Items((value,))
    if (items := _known_items(call, value)) is not None:
        parts = [_leaves(call, item) for item in items]
        if not any(part.rest for part in parts):
            return Items(tuple(leaf for part in parts for leaf in part.known))
    return Items(rest=call.opaque())


@rule.call("tf.nest.flatten", reference="tf.nest.flatten")
def flatten(call: Call) -> Value:
    structure = call["structure"] or NONE
    if not (leaves := _leaves(call, structure)).rest:
        return call.list_of(leaves.known)
    return call.tensor(Trait.STRUCTURED) if nodes_in(structure) else call.opaque()


@rule.call("tf.nest.pack_sequence_as", reference="tf.nest.pack_sequence_as")
def pack(call: Call) -> Value:
    if not call.inputs():
        return call.opaque()
    return mapped(call, call["structure"] or NONE, lambda _, traits: call.tensor(traits))


@rule.call("tf.nest.map_structure", reference="tf.nest.map_structure")
def map_structure(call: Call) -> Value:
    structures = [argument.value for argument in call.arguments[1:] if not argument.keyword]
    if call.is_dry_run or not structures:
        return call.opaque()

    def some_leaf(structure: Value) -> Value:
        return call.tensor(inputs=[structure]) if nodes_in(structure) else call.opaque()

    result = call.invoke(call["func"] or NONE, *map(some_leaf, structures))
    if not nodes_in(result):
        for structure in structures:
            call.inspect(structure, "shape")
        return call.opaque()
    role = Role.OP if all(node.role is Role.OP for node in nodes_in(result)) else Role.TENSOR
    inner = Trait.NONE if _is_leaf(result) else Trait.STRUCTURED
    needs = [result, *structures]
    return mapped(call, structures[0], lambda _, traits: call.node(role, traits | inner, needs))


@rule.call("tf.nest.is_nested", reference="tf.nest.is_nested", parameters="seq")
def is_nested(call: Call) -> Value:
    call.inspect(call["seq"] or NONE, "shape")
    return call.opaque()


@rule.call("tf.TensorArray", reference="tf.TensorArray")
def tensor_array(call: Call) -> Value:
    return call.tensor(Trait.VARYING)


_ARRAY_METHODS = "write read stack unstack gather scatter concat split size"


# A loop hands its variables back as plain tensors, so these are methods of any tensor.
@rule.call(*(f"Tensor.{name}" for name in _ARRAY_METHODS.split()))
def array_method(call: Call) -> Value:
    return call.tensor()


@rule.call("Tensor.pack", "Tensor.unpack")
def early_array_method(call: Call) -> Value:
    call.rename("{self}." + call.name.partition(".")[2].replace("pack", "stack"))
    return call.tensor()


def _list_pairs(program: Program, call: Call) -> None:
    """TF2's tensors cannot be keys."""
    editor, table = program.editor(call.site.frame), call.source_of("pred_fn_pairs")
    assert isinstance(table, ast.Dict)

    def text(view: View) -> str:
        pairs = [
            f"({text_of(editor, key, view)}, {editor.render(value, view)})"
            for key, value in zip(table.keys, table.values, strict=True)
            if key
        ]
        return f"[{', '.join(pairs)}]"

    editor.replace(table, text)


rule.check(apply_simplifications)


@rule.call("tf.case", reference="tf.case")
def case(call: Call) -> Value:
    pairs = call["pred_fn_pairs"] or NONE
    if any(isinstance(o, Container) and o.kind == "dict" for o in options(pairs)):
        # Unless they are exclusive, TF1 tried a dict's predicates in the order of their names.
        table = call.source_of("pred_fn_pairs")
        if isinstance(table, ast.Dict) and all(table.keys) and call.constant("exclusive") is True:
            simplify(call, _list_pairs)
        raise call.refuse("Give these branches as a list of (predicate, function) pairs.")
    if call.is_dry_run:
        return call.opaque()
    functions = [call.items(pair).every()[-1] for pair in call.items(pairs).every()]
    with call.state.changed(in_branch=True):
        results = [call.invoke(function) for function in (*functions, call["default"]) if function]
    if len(_known_items(call, results[0]) or ()) == 1:
        raise call.refuse("TF1 unpacked this branch's one-item list. Return the item.")
    role = Role.OP if all(node.role is Role.OP for node in nodes_in(results[0])) else Role.TENSOR
    return mapped(call, results[0], lambda _, traits: call.node(role, traits, [pairs, *results]))
