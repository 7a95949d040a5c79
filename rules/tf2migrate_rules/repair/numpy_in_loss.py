"""numpy or `predict` on the path from the variables to the loss."""

import ast

from tf2migrate.rule import EagerProgram, Example, Flow, Kind, Node, Rule, cut_of, names_of

rule = Rule(
    "repair-numpy-in-loss",
    "numpy and `predict` leave TensorFlow, so no gradient passes them.",
    """
    Where every call on the path has a TensorFlow twin, the repair uses the twins, and calls the
    model itself instead of `predict`. A target or a reward that goes through numpy is left alone.
    """,
    Kind.FAULT,
    [
        Example(
            """
            import numpy as np
            import tensorflow as tf

            w = tf.Variable([2.0, 1.0])
            with tf.GradientTape() as tape:
                loss = np.mean(np.square(w.numpy()))
            print(tape.gradient(loss, w).numpy())
            """,
            """
            import numpy as np
            import tensorflow as tf

            w = tf.Variable([2.0, 1.0])
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(tf.square(w))
            print(tape.gradient(loss, w).numpy())
            """,
        )
    ],
)

# For each function, its twin and how many positional arguments mean the same to both.
_TWINS = {
    **{name: (f"tf.reduce_{name}", 2) for name in ("mean", "sum", "max", "min")},
    **{name: (f"tf.{name}", 1) for name in "square sqrt abs exp tanh sin cos".split()},
    **{name: (f"tf.{name}", 2) for name in "maximum minimum matmul reshape transpose".split()},
    **{name: (f"tf.math.{name}", 1) for name in ("log", "log1p")},
    "power": ("tf.pow", 2),
    "clip": ("tf.clip_by_value", 3),
    "absolute": ("tf.abs", 1),
}
_METHODS = ("mean", "sum", "max", "min")
_PREDICT_OPTIONS = ("verbose", "batch_size")


@rule.eager_check(order=40)
def stay_in_tensorflow(program: EagerProgram) -> None:
    for flow in program.flows():
        cuts = flow.cuts("numpy")
        if not cuts or flow.cuts("op", "assign"):
            continue
        nodes = {node.expression: node for node in cuts}.values()
        if all(map(_has_twin, nodes)) and _only_feeds_tensorflow(program, flow, cuts):
            for node in nodes:
                _use_twin(program, node)
            program.report(
                cuts[0].site.frame,
                cuts[0].expression,
                "This leaves TensorFlow, which cannot differentiate what numpy computes, so "
                f"{names_of(flow.sources_of(cuts[0]))} cannot learn from here "
                f"({flow.path(cuts[0])}). `convert` computes it with tensors.",
            )
            return


def _has_twin(node: Node) -> bool:
    call, name = node.expression, node.symbol.removeprefix("numpy.")
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
        return False
    keywords = {keyword.arg for keyword in call.keywords}
    if node.symbol in ("predict", "predict_on_batch"):
        return len(call.args) == 1 and keywords <= {*_PREDICT_OPTIONS}
    if node.symbol == "numpy":
        return True
    is_method = name == node.symbol
    if name not in (_METHODS if is_method else _TWINS):
        return False
    allowed = {"axis", "keepdims"} if name in _METHODS else set()
    return len(call.args) + is_method <= _TWINS[name][1] and keywords <= allowed


def _only_feeds_tensorflow(program: EagerProgram, flow: Flow, cuts: list[Node]) -> bool:
    """What was an array becomes a tensor, which numpy's methods would not accept."""
    changed = {node.expression for node in flow.lost if node.eager.is_array}
    for user in program.trace.nodes:
        if user.expression not in changed and any(n.expression in changed for n in user.inputs):
            is_method = cut_of(user) == "numpy" and "." not in user.symbol
            if is_method or isinstance(user.expression, ast.Attribute):
                return False
    arrays = (node for node in flow.lost if node.eager.is_array and node not in cuts)
    constants = (n for n in flow.lost if n.symbol == "tf.constant" or n.eager.is_opaque)
    return not any(node.symbol == "piece" for node in arrays) and not any(
        need.eager.is_array for node in constants for need in node.inputs
    )


def _use_twin(program: EagerProgram, node: Node) -> None:
    call, editor = node.expression, program.editor(node.site.frame)
    assert isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
    owner = call.func.value
    if node.symbol == "numpy":
        editor.replace(call, lambda view: _bracketed(owner, editor.render(owner, view)))
    elif node.symbol.startswith("predict"):
        editor.replace(
            call, lambda view: f"{editor.render(owner, view)}({editor.render(call.args[0], view)})"
        )
    elif node.symbol.startswith("numpy."):
        editor.replace(call.func, editor.code(_TWINS[node.symbol.removeprefix("numpy.")][0]))
    else:
        twin, given = editor.code(_TWINS[node.symbol][0]), [owner, *call.args, *call.keywords]
        editor.replace(
            call, lambda view: f"{twin}({', '.join(editor.render(a, view) for a in given)})"
        )


def _bracketed(node: ast.expr, text: str) -> str:
    return (
        text
        if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript)
        else f"({text})"
    )
