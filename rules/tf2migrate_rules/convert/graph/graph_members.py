"""Methods and attributes of graphs, variable scopes and optimizers."""

import ast
from dataclasses import dataclass, field

from tf2migrate.rule import NONE, Call, Const, Example, Handle, Node, Program, Rule, Unknown, Value
from tf2migrate_rules.convert.saved.imported import saved_collection
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    editor_at,
    evaluations,
    name_for,
    simplify,
)
from tf2migrate_rules.convert.variables.store_use import lists_slots, some_variable, uses_store

rule = Rule(
    "graph-members",
    "This object is gone. What its member did is done by the store, or by a plain function.",
    """
    A method of the default graph is converted as the `tf` function of that name. A variable scope
    lists its variables through the store. An optimizer's private learning rate becomes the name
    that holds it.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            with tf.variable_scope("model") as scope:
                w = tf.get_variable("w", initializer=2.0)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(len(sess.graph.get_collection("variables")))
                print(sess.run(scope.global_variables()))
            """,
            """
            import tensorflow as tf
            from tf2_support import store

            with store.variable_scope("model") as scope:
                w = store.get_variable("w", initializer=2.0)
            print(len(store.get_collection("variables")))
            print([t.numpy() for t in store.global_variables(scope.name + "/")])
            """,
        )
    ],
)
rule.check(apply_simplifications)

_OF_VARIABLES = ("variables", "trainable_variables", "local_variables")


@dataclass
class _Respelled:
    calls: list[tuple[Call, str]] = field(default_factory=list)  # Each with its new text.


def _respell(call: Call, node: ast.AST, text: str) -> None:
    """Have the program analysed again with plainer TF1 in the place of `node`."""
    call.trace.state(_Respelled).calls.append((call, text))

    def write(program: Program, _: Call) -> None:
        same = evaluations(call)
        if any(
            other != text for made, other in program.trace.state(_Respelled).calls if made in same
        ):
            raise call.refuse(f"{call.name} means several things here. Pass the value instead.")
        editor = editor_at(program, call.site)
        editor.replace(node, editor.code(text))

    simplify(call, write)


def _graph_of(call: Call) -> object:
    return getattr(call.receiver, "info", {}).get("same_as", call.receiver)


def _as_function(call: Call) -> None:
    function = getattr(call.site.node, "func", None)
    if _graph_of(call) is not call.default_graph or not call.is_named_at_call or not function:
        raise call.refuse(
            f"{call.name} is converted only for the default graph. Call it inside "
            "`with graph.as_default():`."
        )
    _respell(call, function, f"tf.{call.name.partition('.')[2]}")


@rule.call("Graph.name_scope", parameters="name")
@rule.call("Graph.control_dependencies", parameters="control_inputs")
@rule.call("Graph.add_to_collection", parameters="name, value")
def default_graph_method(call: Call) -> Value:
    _as_function(call)
    return call.handle("Device")


@rule.call("Graph.get_collection", parameters="name, scope")
def get_collection(call: Call) -> Value:
    key = call.constant("name")
    if saved := saved_collection(call, key, "{name}"):
        return saved
    made = call.owner.call
    if made.name == "tf.Graph" and key in _OF_VARIABLES:  # It is a store of its own.
        call.change("name", keyword="key" if call.bound["name"].keyword else None)
        return _variables(call, key)
    if call.bound["name"].keyword:
        raise call.refuse("Pass the collection's name without a keyword.")
    _as_function(call)
    return call.list_of(rest=some_variable(call, True))


def _variables(call: Call, key: str) -> Value:
    uses_store(call)
    call.belongs_to_setup, call.suggested_name = True, "variables"
    if key == "variables":
        lists_slots(call)
    return call.list_of(rest=some_variable(call, key != "trainable_variables"))


@rule.attribute("Tensor.initial_value")
def initial_value(call: Call) -> None:
    raise call.refuse("TF2's variables forget their initial value. Keep it in a name of its own.")


@rule.attribute("Options.rewrite_options", "Options.experimental")
def nested_options(call: Call) -> Value | None:
    return call.receiver


@rule.attribute("Tensor.graph", "Operation.graph")
def graph_of_tensor(call: Call) -> Value:
    tensor = call.receiver if isinstance(call.receiver, Node) else call.owner.info["of"]
    graph = getattr(tensor, "graph", None)
    if graph is not call.default_graph:
        raise call.refuse("TF2's tensors belong to no graph. Keep the graph in a name of its own.")
    _respell(call, call.site.node, "tf.get_default_graph()")
    return call.handle("Graph", same_as=graph)


@rule.call(*(f"Scope.{kind}_variables" for kind in ("trainable", "global", "local")), parameters="")
def variables_of_scope(call: Call) -> Value:
    method = call.name.partition(".")[2]
    call.replace(f'support.store.{method}({{self}}.name + "/")')
    return _variables(call, method.removeprefix("global_"))


@rule.call("Scope.set_initializer", parameters="initializer")
@rule.call("Scope.set_regularizer", parameters="regularizer")
@rule.call("Scope.set_dtype", parameters="dtype")
def set_default(call: Call) -> None:
    if call.inputs():
        raise call.refuse("This default is a tensor. Pass it to `tf.get_variable` itself.")
    call.keeps_state = True


@rule.attribute("Scope.initializer", "Scope.dtype")
def default_of_scope(call: Call) -> Value:
    return Unknown("a property of a scope")


@rule.attribute("Scope.caching_device", "Scope.partitioner", "Scope.custom_getter")
def no_placement(call: Call) -> Value:
    if call.name.endswith("getter") and any("custom_getter" in c.bound for c in call.trace.calls):
        raise call.refuse(
            "Reading a scope's getter has no rewrite. Keep the getter in a name, and pass that."
        )
    call.replace("None")
    return NONE


@rule.call("Scope.set_caching_device", "Scope.set_use_resource", parameters="setting")
def set_placement(call: Call) -> None:
    call.remove()


@rule.attribute(
    *(f"Optimizer.{name}" for name in ("_lr", "_learning_rate", "_lr_t", "_learning_rate_tensor"))
)
def learning_rate(call: Call) -> Value:
    assert isinstance(call.receiver, Handle)
    rate = call.owner.call["learning_rate"]
    text = repr(rate.value) if isinstance(rate, Const) else rate and name_for(call, rate)
    if not rate or not text:
        raise call.refuse(
            "This reads an optimizer's private learning rate. Keep the rate in a name or an "
            "attribute, and use that."
        )
    is_tensor = call.name.endswith(("_t", "_tensor"))
    _respell(call, call.site.node, f"tf.identity({text})" if is_tensor else text)
    return call.tensor(inputs=[rate]) if is_tensor else rate


@rule.call("Optimizer.variables", parameters="")
def optimizer_state(call: Call) -> Value:
    user = call.site.frame.source.parents.get(call.site.node)
    if not ast.unparse(getattr(user, "func", call.site.node)).endswith("variables_initializer"):
        raise call.refuse(
            "This reads an optimizer's state, which TF2 only makes at the first update. Leave it "
            "to a `tf.train.Saver` without a `var_list`, or keep that state in variables of your "
            "own."
        )
    call.trace.facts.lists_optimizer_state = True
    call.trace.facts.uses_store = True
    call.replace("support.OptimizerState({self})")
    return call.list_of(rest=some_variable(call, True))
