"""Calls that write the graph to a file, and those that start from another model's checkpoint."""

import ast

from tf2migrate.rule import (
    NONE,
    Call,
    Const,
    Example,
    Rule,
    Trait,
    Unknown,
    Value,
    options,
)
from tf2migrate_rules.convert.lost_behaviour import loses, report_losses
from tf2migrate_rules.convert.saved.freezing import freeze
from tf2migrate_rules.convert.saved.imported import whole_import
from tf2migrate_rules.convert.saved.meta_exports import export_listed_tensors
from tf2migrate_rules.convert.variables.store_use import uses_store

rule = Rule(
    "exports",
    "TF2 has no one graph to write. Variables are still written and read under their TF1 names.",
    """
    `write_graph` and `export_meta_graph` go, unless the graph is frozen, comes from a file, or
    lists the names of its inputs and outputs in collections. Each leaves a `manual` finding, since
    a file is then missing. `init_from_checkpoint` and slim's
    `assign_from_checkpoint_fn` are in the support file.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            w = tf.Variable(1.0, name="w")
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                tf.train.write_graph(sess.graph.as_graph_def(), "out", "graph.pbtxt")
                print(sess.run(w))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(1.0, name="w")
            tf.io.gfile.makedirs("out")
            print(w.numpy())
            """,
        )
    ],
)
_WRITERS = ("write_graph", "convert_variables_to_constants", "FileWriter", "add_graph")
_NAME_OUTPUTS = (
    "Give each output and placeholder a constant `name=`, as with `tf.identity`, and hold it in a "
    "Python name here."
)
_NOT_WRITTEN = (
    "This graph file is no longer written. If you need it, freeze the graph, or export a "
    "SavedModel."
)
_RESTORER = "tf.contrib.framework.assign_from_checkpoint_fn"
rule.alias(
    {
        "tf.contrib.slim.assign_from_checkpoint_fn": _RESTORER,
        "tf.contrib.framework.init_from_checkpoint": "tf.train.init_from_checkpoint",
    }
)
rule.check(report_losses)


def _is_statement(call: Call) -> bool:
    statement = call.site.action.statement
    return isinstance(statement, ast.Expr) and statement.value is call.site.node


def _is_only_written(call: Call, node: ast.AST) -> bool:
    """Whether an expression, or the one name that it is given, only goes to calls that go too."""
    parents = call.site.frame.source.parents
    user = parents[parents[node]] if isinstance(parents[node], ast.keyword) else parents[node]
    match user:
        case ast.Call(callee):
            return ast.unparse(callee).endswith(_WRITERS)
        case ast.Assign([ast.Name(name) as target]) if node is call.site.node:
            mentions = (n for n in ast.walk(call.site.frame.node) if getattr(n, "id", "") == name)
            return all(n is target or _is_only_written(call, n) for n in mentions)
    return False


@rule.call("Graph.as_graph_def", parameters="from_version, add_shapes")
def graph_def(call: Call) -> Value:
    if whole_import(call, call.receiver):
        call.replace("support.saved_graph({self}).as_graph_def()")
        return call.opaque()
    if not _is_only_written(call, call.site.node):
        advice = _NAME_OUTPUTS if call.name.endswith("constants") else "Take this out."
        raise call.refuse(f"TF2 has no one graph to inspect or to serialize. {advice}")
    call.remove()
    return call.handle("GraphDef", stays_in_project=True)


@rule.call("tf.graph_util.convert_variables_to_constants")
def frozen_graph(call: Call) -> Value:
    if whole_import(call, call["sess"]):
        given = [f"{name}={{{name}}}" for name in call.bound if name.startswith("variable_")]
        listed = ", ".join(["{input_graph_def}", "{output_node_names}", *given])
        call.replace(f"{{sess}}.frozen({listed})")
        call.acts()
        return call.opaque()
    return freeze(call) or graph_def(call)


@rule.call("tf.io.write_graph", parameters="graph_or_graph_def, logdir, name, as_text")
def write_graph(call: Call) -> Value | None:
    call.acts()
    if all(isinstance(one, Unknown) for one in options(call["graph_or_graph_def"] or NONE)):
        call.rename("tf.io.write_graph")
        return call.opaque()
    if not _is_statement(call):
        raise call.refuse("No graph file is written in TF2, so there is no path. Take this out.")
    # The program may rely on the folder.
    call.replace("tf.io.gfile.makedirs({logdir})")
    loses(call, _NOT_WRITTEN)
    return None


@rule.call("Saver.export_meta_graph", "tf.train.export_meta_graph", parameters="*args, **kwargs")
def export_meta_graph(call: Call) -> None:
    if not _is_statement(call):
        raise call.refuse("TF2 has no one graph to describe. Take this out.")
    if export_listed_tensors(call):
        return
    call.remove()
    loses(call, _NOT_WRITTEN)


@rule.support({"tf.train.init_from_checkpoint": "init_from_checkpoint"})
def init_from_checkpoint(call: Call) -> None:
    ours = (node for node in call.trace.nodes if node.graph is call.default_graph)
    restored = any(graph is call.default_graph for _, graph in call.trace.facts.restores)
    if restored or any(node.has(Trait.INITIALIZER) for node in ours):
        raise call.refuse(
            "This takes effect only through an initializer that is made after it. Call it first."
        )
    uses_store(call)
    call.does_setup = True
    call.acts()


@rule.support({_RESTORER: "assign_from_checkpoint_fn"})
def restorer(call: Call) -> Value:
    uses_store(call)
    call.does_setup = call.belongs_to_setup = True
    return call.handle("Restorer", stays_in_project=True)


@rule.call("Restorer.__call__", parameters="session")
def restore(call: Call) -> None:
    if call.written:
        call.drop("session")
    call.acts()
    made = call.owner.call
    call.trace.facts.restores.append((call.site, made.default_graph))


@rule.call("Saver.recover_last_checkpoints", parameters="checkpoint_paths")
def recover(call: Call) -> None:
    call.acts()


@rule.attribute("tf.train.SaverDef.V2", reference="2")
def checkpoint_format(call: Call) -> Value:
    return Const(2)
