"""`cond`, `while_loop`, `map_fn` and `scan`, whose functions the analysis follows."""

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Example,
    Items,
    Role,
    Rule,
    Value,
    nodes_in,
)
from tf2migrate_rules.convert.graph.branches import inside_branch, tensors_like
from tf2migrate_rules.convert.ops.moved_arguments import move_arguments

rule = Rule(
    "control-flow",
    "TF2 keeps these, with other argument names.",
    """
    An op made outside a branch of `tf.cond` ran whichever branch was taken, and still does: it
    stays before the `tf.cond`.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            y = tf.while_loop(lambda v: v < 10, lambda v: v * 2, [x])
            with tf.Session() as sess:
                print(sess.run(y, {x: 3}))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec([], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def y_step(x):
                return tf.while_loop(lambda v: v < 10, lambda v: v * 2, [x])[0]


            print(y_step(3).numpy())
            """,
        )
    ],
)
rule.alias({f"tf2.{name}": f"tf.{name}" for name in ("cond", "map_fn", "scan")})

_SEQUENCES = ("list", "tuple")


def _is_single(value: Value) -> bool:
    content = value.content() if isinstance(value, Container) else None
    return isinstance(content, Items) and len(content.known) == 1 and not content.rest


@rule.call("tf.cond", reference="tf.cond")
def cond(call: Call) -> Value:
    started = call.trace.clock
    call.change("fn1", keyword="true_fn")
    call.change("fn2", keyword="false_fn")
    results = [
        inside_branch(call, call[new] or call[old])
        for new, old in (("true_fn", "fn1"), ("false_fn", "fn2"))
    ]
    returned = (node for result in results for node in nodes_in(result))
    if any(node.role is Role.OP and node.site.time < started for node in returned):
        raise call.refuse(
            "A branch returns an op that is built outside it, so TF1 ran that op whichever branch "
            "was taken. Build it in the branch, or fetch it by itself."
        )
    unpacks = call.constant("strict", False) is not True and any(map(_is_single, results))
    if unpacks and call.builds_graph:
        raise call.refuse(
            "TF1 unpacked this branch's one-item list, and TF2 does not. Return the item."
        )
    call.drop("strict")
    call.name_arguments_from("name")
    return _chosen(call, results)


def _chosen(call: Call, results: list[Value]) -> Value:
    """Each result of a `cond` needs only its own place in the branches."""
    first = results[0]
    rows = [call.items(result) for result in results if getattr(result, "kind", "") in _SEQUENCES]
    if len(rows) < 2 or any(row.rest or len(row.known) != len(rows[0].known) for row in rows):
        return tensors_like(call, first, [call["pred"], *results])
    assert isinstance(first, Container)
    items = [_chosen(call, list(pair)) for pair in zip(*(row.known for row in rows), strict=True)]
    return call.tuple_of(items, first.fields) if first.kind == "tuple" else call.list_of(items)


@rule.support({"tf.contrib.framework.smart_cond": "smart_cond"})
def smart_cond(call: Call) -> Value:
    results = [inside_branch(call, call[name]) for name in ("true_fn", "false_fn")]
    return tensors_like(call, results[0], [call["pred"], *results])


@rule.call("tf.while_loop", reference="tf.while_loop")
def while_loop(call: Call) -> Value:
    given = call["loop_vars"] or NONE
    items = call.items(given)
    if items.rest:
        raise call.refuse(
            "The number of this loop's variables is only known when the program runs. Write them "
            "out as a list."
        )
    state = [tensors_like(call, item, [given]) for item in items.known]
    results = [inside_branch(call, call[name], *state) for name in ("cond", "body")]
    call.drop("return_same_structure")
    call.name_arguments_from("name")
    inputs = [given, call["maximum_iterations"], *results]
    if len(state) == 1 and call.constant("return_same_structure", False) is not True:
        call.wrap("{}[0]")
        return tensors_like(call, state[0], inputs)
    return tensors_like(call, given, inputs)


@rule.call("tf.map_fn", reference="tf.map_fn")
def map_fn(call: Call) -> Value:
    move_arguments(call)
    result = inside_branch(
        call, call["fn"], tensors_like(call, call["elems"] or NONE, [call["elems"]])
    )
    return tensors_like(call, result, [result, call["elems"]])


@rule.call("tf.scan", "tf.foldl", "tf.foldr")
def fold(call: Call) -> Value:
    call.rename(call.name)
    move_arguments(call)
    given = [call["elems"], call["initializer"]]
    item = tensors_like(call, call["elems"] or NONE, given)
    result = inside_branch(
        call, call["fn"], tensors_like(call, call["initializer"] or item, given), item
    )
    return tensors_like(call, result, [result, *given])
