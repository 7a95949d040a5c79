"""Private and contrib spellings of things that TF2 has in public."""

import ast

from tf2migrate.rule import Call, Const, Example, Program, Rule, Value
from tf2migrate_rules.convert.graph.device_settings import starts_session
from tf2migrate_rules.convert.libraries.library_uses import Uses
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "private-names",
    "This private or deprecated name is gone. TF2 has the same thing under a public one.",
    "Imports from `tensorflow.python` go, and their uses are spelled with `tf.`.",
    examples=[
        Example(
            """
            import tensorflow as tf
            from tensorflow.python.framework import tensor_shape
            from tensorflow.python.ops import math_ops

            x = tf.placeholder(tf.float32, tensor_shape.vector(2))
            largest = math_ops.reduce_max(x)
            with tf.Session() as sess:
                print(sess.run(largest, {x: [1, 2]}))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec(tf.TensorShape([2]), tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def largest_step(x):
                return tf.reduce_max(x)


            print(largest_step([1, 2]).numpy())
            """,
        )
    ],
)

_PROTOS = {
    "example": "Example SequenceExample",
    "feature": "BytesList Feature FeatureList FeatureLists Features FloatList Int64List",
}
_SOFTMAX_V2 = "softmax_cross_entropy_with_logits_v2"
_SMART_COND = (
    "tf.python.layers.utils.smart_cond",
    "tf.python.framework.smart_cond.smart_cond",
    "tf.contrib.layers.utils.smart_cond",
)
rule.alias(dict.fromkeys(_SMART_COND, "tf.contrib.framework.smart_cond"))
rule.alias(
    {
        "tf.python.framework.tensor_util.constant_value": "tf.get_static_value",
        "tf.contrib.util.constant_value": "tf.get_static_value",
        "tf.contrib.util.make_tensor_proto": "tf.make_tensor_proto",
        "tf.contrib.util.make_ndarray": "tf.make_ndarray",
        "tf.python.framework.constant_op.constant": "tf.constant",
        "tf.python.ops.array_ops.constant": "tf.constant",
        **{
            f"tf.python.ops.{module}.reduce_{name}": f"tf.reduce_{name}"
            for module in ("math_ops", "standard_ops")
            for name in "all any logsumexp max mean min prod sum".split()
        },
        **{
            f"tf.core.example.{module}_pb2.{name}": f"tf.train.{name}"
            for module, names in _PROTOS.items()
            for name in names.split()
        },
        **{
            f"tf.python.util.compat.{name}": f"tf.compat.{name}"
            for name in ("as_bytes", "as_str", "as_text")
        },
        "tf.python.ops.gen_math_ops.equal": "tf.equal",
        f"tf.python.ops.nn_ops.{_SOFTMAX_V2}": f"tf.nn.{_SOFTMAX_V2}",
        "tf.contrib.slim.init_ops": "tf.python.ops.init_ops",
        "tf.contrib.rnn.rnn_cell": "tf.nn.rnn_cell",
        "tf.python.ops.nn.rnn_cell": "tf.nn.rnn_cell",
        "tf.python.ops.confusion_matrix.confusion_matrix": "tf.confusion_matrix",
        "tf.python.ops.custom_gradient.custom_gradient": "tf.custom_gradient",
        "tf.contrib.rnn.python.ops.rnn": "tf.contrib.rnn",
        "tf.python.ops.variables.Variable": "tf.Variable",
        "tf.python.platform.gfile": "tf.gfile",
        "tf.contrib.signal": "tf.signal",
        "tf.contrib.metrics.confusion_matrix": "tf.confusion_matrix",
        "tf.python.framework.ops.colocate_with": "tf.colocate_with",
        "tf.python.pywrap_tensorflow.NewCheckpointReader": "tf.train.NewCheckpointReader",
        "tf.pywrap_tensorflow.NewCheckpointReader": "tf.train.NewCheckpointReader",
        "tf.contrib.framework.list_variables": "tf.train.list_variables",
        "tf.contrib.framework.load_variable": "tf.train.load_variable",
        "tf.contrib.framework.load_checkpoint": "tf.train.load_checkpoint",
        "tf.python.eager.context.executing_eagerly": "tf.executing_eagerly",
        "tf.python.keras": "tf.keras",
        "tf.contrib.keras": "tf.keras",
    }
)
rule.rename({"tf.test.get_temp_dir": "import:tempfile:gettempdir"})

_SHAPES = {
    "scalar": ("", "tf.TensorShape([])"),
    "vector": ("length", "tf.TensorShape([{length}])"),
    "matrix": ("rows, cols", "tf.TensorShape([{rows}, {cols}])"),
    "unknown_shape": ("", "tf.TensorShape(None)"),
}


def shape(call: Call) -> Value:
    call.replace(_SHAPES[call.name.rpartition(".")[2]][1])
    return call.handle("Shape")


for _name, (_parameters, _) in _SHAPES.items():
    rule.call(f"tf.python.framework.tensor_shape.{_name}", parameters=_parameters)(shape)


@rule.call("tf.dimension_value", parameters="dimension")
def dimension_value(call: Call) -> Value:
    call.replace("{dimension}")
    return call.opaque()


@rule.call("tf.python.client.device_lib.list_local_devices", parameters="session_config")
def list_local_devices(call: Call) -> Value:
    details = ("memory_limit", "physical_device_desc", "locality", "incarnation")
    for detail in (name for name in details if f".{name}" in call.site.frame.source.text):
        raise call.refuse(
            f"TF2's devices have no `{detail}`. Ask `tf.config.experimental.get_device_details`."
        )
    if call["session_config"]:
        starts_session(call, "session_config")
    call.replace("tf.config.list_logical_devices()")
    return call.opaque()


@rule.call("tf.op_scope")
def op_scope(call: Call) -> Value:
    uses_store(call)
    call.rename("support.store.name_scope")
    call.drop("values")
    return call.handle("NameScope", enter=call.opaque)


@rule.call("tf.colocate_with", parameters="op, ignore_existing")
def colocate_with(call: Call) -> Value:
    call.remove()
    return call.handle("Device")


@rule.call("tf.executing_eagerly", reference="tf.executing_eagerly", parameters="")
def executing_eagerly(call: Call) -> Value:
    """Graph code must take its graph branch in setup too, where TF2 is eager."""
    switched = any(other.name == "tf.enable_eager_execution" for other in call.trace.calls)
    if switched or not call.builds_graph:
        return call.opaque()
    call.replace("False")
    return Const(False)


@rule.call("tf.python.eager.context.in_graph_mode", parameters="")
def in_graph_mode(call: Call) -> Value:
    """Releases up to 1.6 had it."""
    is_graph = call.builds_graph
    call.replace("True" if is_graph else "not tf.executing_eagerly()")
    return Const(True) if is_graph else call.opaque()


@rule.check
def remove_silencers(program: Program) -> None:
    """Private switches that silenced TF1's warnings."""
    uses = Uses(program)
    for use in uses.named("_PRINT_DEPRECATION_WARNINGS", "_PER_MODULE_WARNING_LIMIT", "_warning"):
        is_assigned = getattr(use.parent, "targets", None) == [use.node]
        if is_assigned and uses.dotted(use.frame, use.node).startswith("tensorflow"):
            for part in ast.walk(use.node):
                use.editor.replace(part, "")
            use.editor.remove(use.editor.statement_of(use.node))
            use.report()
