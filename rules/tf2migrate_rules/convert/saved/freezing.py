"""`convert_variables_to_constants`, for a model that the program builds."""

from dataclasses import dataclass, field

from tf2migrate.rule import NONE, Call, Const, Example, Node, Program, Rule, Value, nodes_in
from tf2migrate_rules.convert.data.layouts import entries_of
from tf2migrate_rules.convert.graph.op_names import node_named, tf1_name
from tf2migrate_rules.convert.saved.exportable import export, needed_inputs
from tf2migrate_rules.convert.saved.imported import graph_of
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    evaluations,
    name_for,
    simplify,
)

rule = Rule(
    "freezing",
    "The support file traces these outputs, and writes that graph with constants for variables.",
    """
    The outputs, and the placeholders that they need, keep their names; no other node does. Each
    must have a name that the source shows, and be held by a Python name at the call.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [], name="x")
            y = tf.multiply(x, tf.Variable(2.0), name="y")
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
            with tf.Session(graph=tf.Graph()) as sess:
                tf.import_graph_def(frozen, name="")
                print(sess.run("y:0", {"x:0": 3.0}))
            """,
            """
            import tensorflow as tf
            from tf2_support import (
                GraphRunner, Input, VariableStore, build, frozen_graph, import_graph_def, once, store
            )

            x = Input(tf.float32, [], name="x")
            y = build(lambda x: tf.multiply(x, once(lambda: store.variable(2.0)), name="y"), x)
            frozen = frozen_graph({"x": x}, {"y": y})
            with GraphRunner(VariableStore()) as sess:
                import_graph_def(frozen, name="")
                print(sess.run("y:0", {"x:0": 3.0}))
            """,  # noqa: E501
        )
    ],
)
rule.check(apply_simplifications)


@dataclass
class _Frozen:
    arguments: dict[Call, str] = field(default_factory=dict)


def _output(call: Call, name: Value) -> tuple[str | None, Node | None]:
    if isinstance(name, Const):
        return name.value, node_named(call, str(name.value), graph_of(call["sess"]))
    read = next((c for c in call.trace.calls if c.result is name), None)
    node = getattr(read.receiver, "info", {}).get("of") if read else None  # From `x.op.name`.
    return (tf1_name(call, node), node) if isinstance(node, Node) else (None, None)


def _table(call: Call, named: list[tuple[str | None, Node | None]]) -> str | None:
    held = [(name, node and name_for(call, node)) for name, node in named]
    if not all(name and text for name, text in held):
        return None
    return "{" + ", ".join(f'"{name}": {text}' for name, text in held) + "}"


def freeze(call: Call) -> Value | None:
    """Have the call written with its tensors. None where they cannot all be named."""
    names = call.items(call["output_node_names"] or NONE)
    if names.rest or call["variable_names_whitelist"] or call["variable_names_blacklist"]:
        return None
    outputs = [_output(call, name) for name in names.known]
    needs = needed_inputs(call.tuple_of(node or NONE for _, node in outputs))
    tables = _table(call, [(tf1_name(call, node), node) for node in needs]), _table(call, outputs)
    if None in tables:
        return None
    written = call.trace.state(_Frozen).arguments
    written[call] = ", ".join(map(str, tables))

    def write(program: Program, _: Call) -> None:
        if any(written.get(other) != written[call] for other in evaluations(call)):
            raise call.refuse("This freezes other nodes each time. Write a call for each.")
        editor = program.editor(call.site.frame)
        editor.replace(call.site.node, f"{editor.code('support.frozen_graph')}({written[call]})")

    call.rule = rule.id
    simplify(call, write)
    return call.opaque()


@rule.call("tf2_support.frozen_graph", reference="support.frozen_graph")
def frozen_graph(call: Call) -> Value:
    entries = (*entries_of(call["inputs"]), *entries_of(call["outputs"]))
    names = (f"{entry.key.value}:0" for entry in entries if isinstance(entry.key, Const))
    if nodes_in(call["outputs"]):
        export(call, call["inputs"] or NONE, call["outputs"] or NONE, names)
    return call.opaque()
