"""Models that exist only as files: frozen graphs, `.meta` files and SavedModels."""

import re

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Example,
    Handle,
    Program,
    Role,
    Rule,
    Trait,
    Unknown,
    Value,
    conflict,
    differentiable_ancestors,
    either,
    in_order,
    options,
)
from tf2migrate_rules.convert.saved.exportable import Exports
from tf2migrate_rules.convert.saved.imported import (
    KINDS,
    RULE,
    Import,
    Imports,
    check_run,
    element,
    graph_of,
    imports_into,
    own_model,
    refuse_training,
    saved_within,
    want,
    whole_import,
)
from tf2migrate_rules.convert.saved.resuming import check_resumed, resume
from tf2migrate_rules.convert.simplifying import evaluations

rule = Rule(
    RULE,
    "This model exists only as a file. The support file imports it, and runs it by its names.",
    """
    The session of such a graph becomes a `GraphRunner`, which makes a tf.function for each set of
    feeds and fetches. With an `input_map` and `return_elements`, a frozen graph is an op of the
    step. A script that builds its model, and imports the `.meta` file only to resume, restores
    with a `Saver`. Training a saved graph, or building on its tensors, is refused.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf
            from google.protobuf import text_format

            TEXT = '''
            node {name: "x" op: "Placeholder" attr {key: "dtype" value {type: DT_FLOAT}}}
            node {name: "y" op: "Square" input: "x" attr {key: "T" value {type: DT_FLOAT}}}
            '''
            tf.import_graph_def(text_format.Parse(TEXT, tf.GraphDef()), name="")
            with tf.Session() as sess:
                y = sess.graph.get_tensor_by_name("y:0")
                print(sess.run(y, {"x:0": 3}))
            """,
            """
            import tensorflow as tf
            from google.protobuf import text_format
            from tf2_support import GraphDef, GraphRunner, import_graph_def, saved_graph

            TEXT = '''
            node {name: "x" op: "Placeholder" attr {key: "dtype" value {type: DT_FLOAT}}}
            node {name: "y" op: "Square" input: "x" attr {key: "T" value {type: DT_FLOAT}}}
            '''
            import_graph_def(text_format.Parse(TEXT, GraphDef()), name="")
            with GraphRunner() as sess:
                y = saved_graph(sess.graph).get_tensor_by_name("y:0")
                print(sess.run(y, {"x:0": 3}))
            """,
        )
    ],
)
rule.check(check_resumed)
rule.alias(
    {
        "tf.graph_util.import_graph_def": "tf.import_graph_def",
        "tf.core.framework.graph_pb2.GraphDef": "tf.GraphDef",
        "tf.python.saved_model.loader.load": "tf.saved_model.load",
        "tf.python.saved_model.tag_constants": "tf.saved_model.tag_constants",
        "tf.python.saved_model.signature_constants": "tf.saved_model.signature_constants",
    }
)
rule.rename({"tf.saved_model.maybe_saved_model_directory": "tf.saved_model.contains_saved_model"})
_BUILDS_ON = (
    "This builds on a tensor of a saved graph. Fetch that tensor and feed its value to this code, "
    "or import a frozen graph with `input_map` and `return_elements`."
)
_LISTS_STATE = re.compile(
    "variable(?!_scope)|Saver$|global_step|merge_all|_losses|collection|queue_runners"
)


def _register(call: Call, graph: object, scope: object, has_variables: bool) -> Import:
    call.trace.facts.uses_store = call.trace.facts.runs_saved_graph = True
    call.does_setup = call.belongs_to_setup = True
    call.acts()
    call.trace.state(Imports).all.append(made := Import(call, graph, scope, has_variables))
    return made


@rule.call("tf.GraphDef", reference="support.GraphDef", parameters="**fields")
@rule.call("tf.GraphDef.FromString", reference="support.GraphDef.FromString", parameters="s")
@rule.support({"tf.graph_util.extract_sub_graph": "extract_sub_graph"})
def graph_def(call: Call) -> Value:
    call.acts()
    return call.opaque()


def _applied(call: Call) -> Value:
    names = call.items(call["return_elements"]) if call["return_elements"] else None
    is_op = names and any(isinstance(n, Const) and ":" not in n.value for n in names.every())
    if not names or is_op or saved_within(call["input_map"]):
        raise call.refuse(
            "With an `input_map`, a saved graph converts only as a function. Map all of its inputs "
            "to the program's own tensors, and name its results in `return_elements`."
        )
    call.rename("support.apply_graph_def")
    call.drop("name", "op_dict", "producer_op_list")
    result = call.tensor(Trait.VARYING, [call["input_map"]])
    pieces = [call.tensor(inputs=[result]) for _ in names.every()]
    return call.list_of(pieces[: len(names.known)], pieces[-1] if names.rest else None)


@rule.call(
    "tf.import_graph_def",
    reference="support.import_graph_def",
    parameters="graph_def, input_map, return_elements, name, op_dict, producer_op_list",
)
def import_graph_def(call: Call) -> Value:
    if call["input_map"]:
        return _applied(call)
    call.drop("input_map", "op_dict", "producer_op_list")
    call.name_arguments_from("return_elements")
    origin = _register(call, graph_of(call.default_graph), call.constant("name", "import"), False)
    if not (wanted := call["return_elements"]):
        return NONE

    def found(name: Value) -> Value:
        want(call, origin, name)
        text = name.value if isinstance(name, Const) else None
        return element(call, origin, KINDS[isinstance(text, str) and ":" not in text], text)

    names = call.items(wanted)
    return call.list_of(map(found, names.known), names.rest and found(names.rest))


@rule.call(
    "tf.train.import_meta_graph",
    reference="support.import_meta_graph",
    parameters="meta_graph_or_file, clear_devices, import_scope",
)
def import_meta_graph(call: Call) -> Value:
    graph = graph_of(call.default_graph)
    if not call["import_scope"] and own_model(call.trace, graph):
        return resume(call)
    origin = _register(call, graph, call.constant("import_scope", ""), True)
    return call.handle("GraphRestorer", origin=origin)


@rule.call("GraphRestorer.restore", parameters="sess, save_path")
def restore(call: Call) -> None:
    call.acts()


@rule.call("GraphRestorer.save", parameters="*args, **kwargs")
def save(call: Call) -> None:
    raise refuse_training(call.owner.info["origin"], call)


@rule.call("tf.saved_model.load", parameters="sess, tags, export_dir")
def load(call: Call) -> Value:
    if not all(getattr(one, "kind", "") == "Session" for one in options(call["sess"] or NONE)):
        raise call.refuse("This session is not known. Pass one that the program has made.")
    for session in options(call["sess"] or NONE):
        _register(call, graph_of(session), "", True)
    call.replace("{sess}.load({tags}, {export_dir})")
    return call.opaque()


@rule.call("tf.saved_model.get_tensor_from_tensor_info", parameters="tensor_info, graph")
def from_tensor_info(call: Call) -> Value:
    if not (imports := imports_into(call.trace, call["graph"] or call.default_graph)):
        raise call.refuse("No SavedModel was loaded into this graph. Use the tensor itself.")
    graph = "{graph}" if call["graph"] else ""
    call.replace(f"support.saved_graph({graph}).get_tensor_by_name({{tensor_info}}.name)")
    return element(call, imports[-1], "SavedTensor")


@rule.support({"tf.contrib.predictor.from_saved_model": "SignaturePredictor"})
def predictor(call: Call) -> Value:
    call.trace.facts.runs_saved_graph = True
    call.does_setup = True
    call.acts()
    return call.handle("Predictor")


@rule.call("Predictor.__call__", parameters="input_dict")
@rule.attribute("Predictor.feed_tensors", "Predictor.fetch_tensors")
def predict(call: Call) -> Value:
    call.acts()
    return call.opaque()


@rule.call("Graph.get_operations", parameters="")
def operations(call: Call) -> Value:
    if not (origin := whole_import(call, call.receiver)):
        raise call.refuse("TF2 has no one graph to inspect. Take this out.")
    call.replace("support.saved_graph({self}).get_operations()")
    return call.list_of(rest=element(call, origin, "SavedOperation"))


def _related(call: Call, kind: str) -> Handle:
    return element(call, call.owner.info["origin"], kind)


@rule.attribute("SavedOperation.outputs")
@rule.call("SavedOperation.values", parameters="")
def outputs(call: Call) -> Value:
    return call.list_of(rest=_related(call, "SavedTensor"))


@rule.attribute("SavedTensor.op")
def operation(call: Call) -> Value:
    return _related(call, "SavedOperation")


@rule.attribute("SavedTensor.shape")
@rule.call("SavedTensor.get_shape", parameters="")
def shape(call: Call) -> Value:
    return call.handle("Shape")


@rule.attribute(*(f"{kind}.name" for kind in KINDS), "SavedTensor.dtype", "SavedOperation.type")
@rule.call("SavedTensor.decode", parameters="encoding")  # A collection may also hold bytes.
def plain_property(call: Call) -> Value:
    return Unknown("a property of a saved graph")


@rule.call("SavedTensor.eval", "SavedOperation.run", parameters="feed_dict, session")
def evaluate(call: Call) -> Value:
    check_run(call, call.owner.info["origin"], call.receiver or NONE)
    runner = "{session}" if call["session"] else "support.default_runner()"
    call.replace(f"{runner}.run({{self}}{', {feed_dict}' if call['feed_dict'] else ''})")
    call.acts()
    return call.opaque(array=True)


@rule.call("SavedTensor.__operator__", "SavedTensor.__getitem__", parameters="*args")
def operator(call: Call) -> None:
    raise call.refuse(_BUILDS_ON)


def _check_uses(program: Program, imports: list[Import]) -> None:
    trace = program.trace
    for call in trace.calls:
        values = either([NONE, *(argument.value for argument in call.arguments)])
        if call.rule != RULE and call.name.startswith("tf") and saved_within(values):
            raise call.site.refuse(_BUILDS_ON, RULE)
        earlier = (each for each in imports_into(trace, call.default_graph) if each.has_variables)
        is_late = any(each.call.site.time < call.site.time for each in earlier)
        is_handled = call.rule == RULE or re.search("initialize|to_constants", call.name)
        if is_late and not is_handled and _LISTS_STATE.search(call.name):
            raise call.site.refuse(
                "This would also cover the variables or tensors of a saved graph. Restore with "
                "what `import_meta_graph` returns, and keep your own model in another `tf.Graph`.",
                RULE,
            )
    has_meta_export = any("meta_graph" in made.name for made, _ in trace.state(Exports).all)
    for each in (each for each in imports if each.call.name.endswith("import_meta_graph")):
        for call in (call for call in trace.calls if call.name == "Saver.save"):
            if has_meta_export and call.constant("write_meta_graph") is False:
                continue
            is_apart = conflict(call.site.action.guards, each.call.site.action.guards)
            if is_apart or call.site.time < each.call.site.time or each.call.site.action.repeated:
                raise each.call.refuse(
                    f"The .meta file that line {call.site.span.line} saves holds no graph in TF2. "
                    "Build the model from its code here, and restore the checkpoint with a `Saver`."
                )


def _check_names(program: Program) -> None:
    """What the program has exported itself has only the names of its inputs and outputs."""
    for call, origin, name in program.trace.state(Imports).wanted:
        exports = [
            (made, names)
            for made, names in program.trace.state(Exports).all
            if made.site.time < origin.call.site.time
            and made.name.endswith("frozen_graph") != origin.has_variables
        ]
        if exports and not any(name in names for _, names in exports):
            raise call.site.refuse(
                f"What line {exports[0][0].site.span.line} exports has no {name} in TF2. Make that "
                "an input or an output of the export, with a constant `name=`.",
                RULE,
            )


def _check_gradients(program: Program) -> None:
    nodes = program.trace.nodes
    applied = {n for n in nodes if n.symbol == "tf.import_graph_def" and n.has(Trait.VARYING)}
    asked = [n for n in nodes if n.has(Trait.GRADIENT) or n.symbol.startswith("Optimizer.")]
    sources = {source for node in asked for source in node.sources}
    for node in in_order(applied and applied & differentiable_ancestors(asked)):
        for one in differentiable_ancestors(node.inputs) - applied:
            has_weights = one.has(Trait.VARYING) and not one.iterator
            if one in sources or one.role is Role.VARIABLE or has_weights:
                raise node.site.refuse(
                    "A gradient may go through this saved graph. Build that model from its code, "
                    "or put `tf.stop_gradient` around its results if none is needed.",
                    RULE,
                )


def _keep_session(call: Call) -> None:
    """Spell one use of a session for the `GraphRunner` that it becomes."""
    call.deferred.clear()
    call.keep()
    if call.name == "Session.graph_def":
        call.replace("support.saved_graph({self}.graph).as_graph_def()")
    elif call.name == "tf.get_default_session":
        call.replace("support.default_runner()")
    elif call.name.startswith("tf."):
        given = ["{graph}"] * ("graph" in call.bound) + ["is_default=True"] * ("Inter" in call.name)
        call.replace(f"support.GraphRunner({', '.join(given)})")


@rule.check
def keep_sessions(program: Program) -> None:
    _check_gradients(program)
    if not (imports := program.trace.state(Imports).all):
        return
    _check_uses(program, imports)
    _check_names(program)
    members = [f"Session.{name}" for name in ("graph", "graph_def", "as_default", "close")]
    for call in program.trace.calls:
        session = call.receiver if call.name in (*members, "Session.__enter__") else call.result
        if getattr(session, "kind", "") != "Session" or not imports_into(program.trace, session):
            continue
        if not call.name.startswith("Session.") and not call.name.lower().endswith("session"):
            raise call.refuse("A saved graph needs a plain `tf.Session`. Use one.")
        for each in evaluations(call):
            _keep_session(each)
