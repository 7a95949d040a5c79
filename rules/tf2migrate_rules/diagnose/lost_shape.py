"""A layer whose input has lost the static size that its weights need."""

from tf2migrate.rule import (
    NONE,
    Const,
    Container,
    Example,
    Items,
    Kind,
    Node,
    Program,
    Role,
    Rule,
    Value,
)

rule = Rule(
    "lost-static-shape",
    "After this reshape the last size is unknown, and a layer needs it to make its weights.",
    """
    A size from `tf.shape` is only known when the graph runs, and so is a `-1` beside it. Write the
    width as a number, and use `-1` for the batch.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import tensorflow as tf

            frames = tf.placeholder(tf.float32, [None, 1, 2])
            flat = tf.reshape(frames, [tf.shape(frames)[0], -1])
            out = tf.layers.dense(flat, 1, kernel_initializer=tf.ones_initializer())
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(out, {frames: [[[1.0, 2.0]]]}))
            """
        )
    ],
)

_NEEDS_WIDTH = (".dense", ".fully_connected", ".conv1d", ".conv2d", ".batch_normalization")
_KEEPS_SHAPE = (".relu", ".tanh", ".sigmoid", ".dropout", ".identity", ".cast", ".elu")


def _items(value: Value | None) -> tuple[Value, ...]:
    content = value.content() if isinstance(value, Container) else None
    return content.known if isinstance(content, Items) and not content.rest else ()


def _has_open_batch(tensor: Node) -> bool:
    """Whether the first size goes back, through layers, to a placeholder's None."""
    while tensor.role is not Role.PLACEHOLDER:
        if not tensor.inputs or not (
            ".layers." in tensor.symbol or tensor.symbol.endswith(_KEEPS_SHAPE)
        ):
            return False
        tensor = tensor.inputs[0]
    return tensor.call is not None and _items(tensor.call["shape"])[:1] == (NONE,)


def _is_open_size(size: Value) -> bool:
    if not isinstance(size, Node) or size.symbol != "piece":
        return False
    shape, index = size.inputs[0], getattr(getattr(size.expression, "slice", None), "value", 0)
    is_shape = shape.symbol == "tf.shape" and bool(shape.inputs)
    return is_shape and index == 0 and _has_open_batch(shape.inputs[0])


@rule.check
def report(program: Program) -> None:
    for layer in program.trace.nodes if program.builds_graph else ():
        if not layer.symbol.endswith(_NEEDS_WIDTH) or ".nn." in layer.symbol or not layer.inputs:
            continue
        given = layer.inputs[0]
        while given.symbol.endswith(_KEEPS_SHAPE) and given.inputs:
            given = given.inputs[0]
        sizes = _items(given.call["shape"]) if given.symbol == "tf.reshape" and given.call else ()
        if sizes[-1:] == (Const(-1),) and any(map(_is_open_size, sizes)):
            advice = "Write the width as a number and use `-1` for the batch, or flatten."
            program.report(
                given.site.frame,
                given.site.node,
                "After this reshape the last size is unknown: `-1` stands beside a size from "
                f"`tf.shape`, which is only known at run time. {layer.symbol} on line "
                f"{layer.site.span.line} needs it to make its weights, and raises an error. "
                f"{advice}",
            )
            raise given.site.refuse(f"This program cannot run as written. {advice}", rule.id)
