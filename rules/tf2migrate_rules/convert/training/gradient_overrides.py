"""`RegisterGradient` and `gradient_override_map`, which a GradientTape would ignore."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Container,
    Example,
    Program,
    Rule,
    Value,
    View,
    nodes_in,
)
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    call_node,
    editor_at,
    keywords,
    simplify,
    text_of,
    written,
)

rule = Rule(
    "gradient-override",
    "A tape ignores `gradient_override_map`, so the op gets a `tf.custom_gradient`.",
    """
    The registered function stays, and still gets `op.inputs` and `op.outputs`. Each overridden op
    must be called by name inside the `with` block.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [])
            with tf.get_default_graph().gradient_override_map({"Sign": "Identity"}):
                bit = tf.sign(x)
            slope = tf.gradients(3 * bit, x)[0]
            with tf.Session() as sess:
                print(sess.run(slope, {x: 0.5}))
            """,
            """
            import tensorflow as tf
            from tf2_support import to_numpy, with_gradient

            x = tf.TensorSpec([], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def slope_step(x):
                bit = with_gradient("Identity", tf.sign, [x])
                return tf.gradients(3 * bit, x)[0]


            print(to_numpy(slope_step(0.5)))
            """,
        )
    ],
)
rule.check(apply_simplifications)
rule.alias({"tf.python.framework.ops.RegisterGradient": "tf.RegisterGradient"})

# The functions that build exactly one op, by the last part of their name.
_OP_TYPES = {
    name: name.capitalize()
    for name in "identity sign round floor ceil relu relu6 elu selu tanh sigmoid abs sqrt".split()
} | {"py_func": "PyFunc", "numpy_function": "PyFunc"}
_ARITHMETIC = ("piece", "tf.cast", "tf.reduce_", "tf.maximum", "tf.minimum", "tf.clip_by_value")


@dataclass
class _Overrides:
    names_used: list[Value | None] = field(default_factory=list)
    registered: list[tuple[Value | None, Value]] = field(default_factory=list)


@rule.call("tf.RegisterGradient", reference="tf.RegisterGradient")
def register(call: Call) -> Value:
    registration = call.handle("Registration", name=call["op_type"])
    call.later(lambda: _spell_registration(call))
    return registration


def _spell_registration(call: Call) -> None:
    """TensorFlow's own registry serves real op types, and refuses a second registration."""
    names = call.trace.state(_Overrides).names_used
    if any(_may_be(name, call["op_type"]) for name in names):
        call.rename("support.register_gradient")


def _may_be(first: Value | None, second: Value | None) -> bool:
    known = [isinstance(name, Const) for name in (first, second)]
    return first == second if all(known) else not any(known)


@rule.call("Registration.__call__", parameters="f")
def registered(call: Call) -> Value | None:
    name = call.owner.info["name"]
    call.trace.state(_Overrides).registered.append((name, call["f"] or NONE))
    return call["f"]


@rule.call("Graph.gradient_override_map", parameters="op_type_map")
def override(call: Call) -> Value:
    simplify(call, _write_overrides)
    return call.handle("Override")


def _write_overrides(program: Program, call: Call) -> None:
    editor, block = editor_at(program, call.site), call.site.action
    item, table = editor.parents[call.site.node], written(call, "op_type_map")
    keys = [getattr(key, "value", None) for key in getattr(table, "keys", [None])]
    if (
        not isinstance(item, ast.withitem)
        or not isinstance(table, ast.Dict)
        or not all(key in (*_OP_TYPES.values(), "PyFuncStateless") for key in keys)
    ):
        raise call.refuse(
            "Only `with` over a written-out dict of simple op types can be rewritten. Give the op "
            "its gradient with `tf.custom_gradient`."
        )
    names = dict(zip(keys, table.values, strict=True))
    editor.drop_item(item)
    for node in program.trace.nodes:
        if not call.site.time < node.site.time < block.end:
            continue
        inner = node.call
        op_type = _OP_TYPES.get(node.symbol.rpartition(".")[2])
        if inner and op_type == "PyFunc" and inner.constant("stateful") is False:
            op_type = "PyFuncStateless"
        is_plain = not inner or op_type or node.symbol.startswith(_ARITHMETIC)
        if op_type in names and inner and inner.written and inner.site.frame is block.frame:
            _write_op(program, inner, names[op_type])
        elif op_type in names or not is_plain:
            raise node.site.refuse(
                f"This may build an op whose gradient line {call.site.span.line} overrides. Keep "
                "only the op itself in that block, or use `tf.custom_gradient`.",
                rule.id,
            )


def _write_op(program: Program, call: Call, name: ast.expr) -> None:
    editor, node = editor_at(program, call.site), call_node(call)

    def text(view: View) -> str:
        function = editor.render(node.func, view)
        if "inp" in call.bound:
            inputs, local = text_of(editor, written(call, "inp"), view), editor.local("tensors")
            given = [text_of(editor, written(call, "func"), view), local]
            given += keywords(editor, call, ["Tout", "stateful", "name"], view)
            function = f"lambda *{local}: {function}({', '.join(given)})"
        else:
            inputs = f"[{text_of(editor, written(call, call.positional[0]), view)}]"
        arguments = f"{text_of(editor, name, view)}, {function}, {inputs}"
        return editor.code("support.with_gradient(") + arguments + ")"

    editor.replace(node, text)


@rule.call("tf2_support.with_gradient", reference="support.with_gradient")
def with_gradient(call: Call) -> Value:
    name, inputs = call["name"], call["inputs"] or NONE
    call.trace.state(_Overrides).names_used.append(name)
    found = [f for known, f in call.trace.state(_Overrides).registered if _may_be(known, name)]
    if not found and name != Const("Identity") and call.builds_graph:
        raise call.refuse(
            "This gradient is not one that the program has registered by now. Write it out with "
            "`tf.custom_gradient`."
        )
    result = call.invoke(call["function"] or NONE, *call.items(inputs).every())
    outputs = list(call.items(result).known) if isinstance(result, Container) else [result]
    op = call.handle("AppliedOp", inputs=inputs, outputs=call.list_of(outputs))
    needs = [result, inputs, *(call.invoke(f, op, *outputs) for f in found[-1:])]
    if isinstance(result, Container):
        return call.list_of([call.tensor(inputs=needs) for _ in nodes_in(result)])
    return call.tensor(inputs=needs)


@rule.attribute("AppliedOp.inputs", "AppliedOp.outputs")
def op_tensors(call: Call) -> Value | None:
    found: Value = call.owner.info[call.name.rpartition(".")[2]]
    return call.list_of([call.tensor(inputs=[part]) for part in call.items(found).every()])
