"""`simple_save`, `SavedModelBuilder` and their signatures."""

import json
import re

from tf2migrate.rule import (
    NONE,
    Call,
    Example,
    Node,
    Rule,
    Trait,
    Value,
    ancestors,
    either,
    nodes_in,
)
from tf2migrate_rules.convert.data.layouts import entries_of
from tf2migrate_rules.convert.graph.op_names import tf1_name
from tf2migrate_rules.convert.saved.exportable import export

rule = Rule(
    "saved-model-exports",
    "The support file writes this as a TF2 SavedModel, with the same signatures.",
    """
    Tags, keys and method names stay. So do the names of a signature's tensors, where the source
    shows them; no other tensor can be found by name. Variables are in TF2's object-based format.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None], name="x")
            y = x * tf.Variable(2.0)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                tf.saved_model.simple_save(sess, "model", {"in": x}, {"out": y})
            print(tf.contrib.predictor.from_saved_model("model")({"in": [3.0]})["out"])
            """,
            """
            import tensorflow as tf
            from tf2_support import Input, SignaturePredictor, build, once, simple_save, store

            x = Input(tf.float32, [None], name="x")
            y = build(lambda x: x * once(lambda: store.variable(2.0)), x)
            simple_save("model", {"in": x}, {"out": y}, input_names={"in": "x:0"})
            print(SignaturePredictor("model")({"in": [3.0]})["out"])
            """,
        )
    ],
)
_MODULE = "tf.saved_model"
_KEY = re.compile(r"tf\.saved_model\..*(?:CLASSIFY|PREDICT|REGRESS)_(?:OUTPUT_)?([A-Z]+)")
rule.alias(
    {
        f"tf.python.saved_model.{name}": f"{_MODULE}.{name}"
        for name in ("builder", "signature_def_utils", "utils")
    }
)


def _named(call: Call, inputs: dict[str, Value], outputs: dict[str, Value]) -> dict[str, str]:
    """Export, and give the keyword arguments that name the tensors."""
    nodes = {node for value in (*inputs.values(), *outputs.values()) for node in nodes_in(value)}
    if any(node.has(Trait.STRUCTURED) and not node.inputs for node in nodes):
        raise call.refuse("A sparse tensor cannot be exported here. Export its three parts.")
    names: dict[str, dict[str, str]] = {}
    for keyword, keyed in (("input_names", inputs), ("output_names", outputs)):
        found = {k: tf1_name(call, v) for k, v in keyed.items() if k and isinstance(v, Node)}
        names[keyword] = {key: f"{name}:0" for key, name in found.items() if name}
    known = (name for table in names.values() for name in table.values())
    export(call, call.tuple_of(inputs.values()), call.tuple_of(outputs.values()), known)
    looks = [look for look in call.trace.calls if look.name == "Tensor.name"]
    if places := {look.site.node for look in looks if look.receiver in nodes}:
        # The program keeps those names, to find the tensors later.
        for look in (look for look in looks if look.site.node in places):
            look.replace("support.exported_name({self})")
        return {"own_names": "True"}
    return {keyword: json.dumps(table) for keyword, table in names.items() if table}


def _keyed(call: Call, parameter: str) -> dict[str, Value]:
    """The items of a dict. Those whose keys are not known share the empty key."""
    if not (entries := entries_of(call[parameter])):
        raise call.refuse(f"The {parameter} of this signature are not known. Pass a plain dict.")
    keyed: dict[str, list[Value]] = {}
    for entry in entries:
        constant = _KEY.fullmatch(getattr(entry.key, "name", ""))
        key = constant[1].lower() if constant else getattr(entry.key, "value", "")
        keyed.setdefault(key, []).append(entry.value)
    return {key: either(values) for key, values in keyed.items()}


def _add_names(call: Call) -> None:
    for keyword, text in _named(call, _keyed(call, "inputs"), _keyed(call, "outputs")).items():
        call.add(keyword, text)


@rule.call(f"{_MODULE}.build_tensor_info", parameters="tensor")
def tensor_info(call: Call) -> Value | None:
    call.replace("{tensor}")
    return call["tensor"]


@rule.call(
    f"{_MODULE}.build_signature_def",
    f"{_MODULE}.predict_signature_def",
    reference="support.signature",
    parameters="inputs, outputs, method_name",
)
def signature(call: Call) -> Value:
    if call.name.endswith("build_signature_def") and not call["method_name"]:
        call.drop("method_name")
        call.add("method_name", '""')
    _add_names(call)
    return call.handle("Signature", stays_in_project=True)


@rule.call(f"{_MODULE}.classification_signature_def", parameters="examples, classes, scores")
@rule.call(f"{_MODULE}.regression_signature_def", parameters="examples, predictions")
def stock_signature(call: Call) -> Value:
    keys = {"classes": "classes", "scores": "scores", "outputs": "predictions"}
    given = {key: name for key, name in keys.items() if call[name]}
    outputs = {key: call[name] or NONE for key, name in given.items()}
    names = _named(call, {"inputs": call["examples"] or NONE}, outputs)
    listed = ", ".join(f'"{key}": {{{name}}}' for key, name in given.items())
    method = f"{_MODULE}.{'REGRESS' if 'outputs' in given else 'CLASSIFY'}_METHOD_NAME"
    named = "".join(f", {keyword}={text}" for keyword, text in names.items())
    call.replace(
        f'support.signature({{{{"inputs": {{examples}}}}, {{{{{listed}}}}}, {method}{named})'
    )
    return call.handle("Signature", stays_in_project=True)


def _drop_start(call: Call, *parameters: str) -> None:
    """An op that only initializes has nothing to do in TF2."""
    needs = ancestors(node for name in parameters for node in nodes_in(call[name]))
    if not all(node.has(Trait.INITIALIZER | Trait.GROUPING) for node in needs):
        raise call.refuse("A TF2 SavedModel runs no op when it is loaded. Take that op out.")
    call.drop(*parameters)


@rule.call(
    f"{_MODULE}.simple_save",
    reference="support.simple_save",
    parameters="session, export_dir, inputs, outputs, legacy_init_op",
)
def simple_save(call: Call) -> None:
    if call.source_of("session"):
        call.drop("session")
    _drop_start(call, "legacy_init_op")
    _add_names(call)


@rule.support({f"{_MODULE}.builder.SavedModelBuilder": "SavedModelBuilder"})
def builder(call: Call) -> Value:
    call.acts()
    return call.handle("Builder")


@rule.call(
    "Builder.add_meta_graph_and_variables",
    parameters="sess, tags, signature_def_map, *, legacy_init_op, main_op, clear_devices, "
    "strip_default_attrs",
)
def add_graph(call: Call) -> None:
    kinds = {getattr(entry.value, "kind", "") for entry in entries_of(call["signature_def_map"])}
    if kinds != {"Signature"}:
        raise call.refuse(
            "A TF2 SavedModel holds only what its signatures compute. Pass a dict of them as "
            "`signature_def_map`."
        )
    _drop_start(call, "legacy_init_op", "main_op")
    call.drop("sess", "clear_devices", "strip_default_attrs")
    call.acts()


@rule.call("Builder.save", parameters="as_text")
def save(call: Call) -> Value:
    if call.constant("as_text", False) is not False:
        raise call.refuse("TF2 writes a SavedModel only as binary. Take `as_text` out.")
    call.drop("as_text")
    return call.opaque()
