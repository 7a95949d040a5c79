"""Variable scopes, name scopes and graphs, which only matter for names."""

import ast

from tf2migrate.rule import (
    NONE,
    Argument,
    Call,
    Const,
    Example,
    Role,
    Rule,
    Unknown,
    Value,
    options,
)
from tf2migrate_rules.convert.lost_behaviour import loses, report_losses
from tf2migrate_rules.convert.saved.imported import whole_import
from tf2migrate_rules.convert.variables.store_use import some_variable, uses_store

rule = Rule(
    "scopes",
    "Scopes and graphs only name things in TF2; the store keeps those names.",
    """
    In a program that never looks variables up by name, variable scopes become `tf.name_scope` and
    graphs go. Otherwise the support file's `store` names and shares variables as TF1 did, and each
    graph becomes a store of its own.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            with tf.variable_scope("model"):
                w = tf.get_variable("w", initializer=2.0)
            with tf.variable_scope("model", reuse=True):
                same = tf.get_variable("w")
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(same.name, sess.run(same))
            """,
            """
            import tensorflow as tf
            from tf2_support import store

            with store.variable_scope("model"):
                w = store.get_variable("w", initializer=2.0)
            with store.variable_scope("model", reuse=True):
                same = store.get_variable("w")
            print(same.name, same.numpy())
            """,
        )
    ],
)
rule.alias({"tf2.name_scope": "tf.name_scope", "tf2.Graph": "tf.Graph", "tf2.device": "tf.device"})
rule.check(report_losses)


def _if_store(call: Call, otherwise: str | None) -> None:
    def spell() -> None:
        call.keeps_state = call.trace.facts.uses_store
        if call.keeps_state:
            call.keep()
        elif otherwise:
            call.replace(otherwise)
        else:
            call.remove()

    call.later(spell)


@rule.call(
    "tf.variable_scope",
    reference="support.store.variable_scope",
    parameters="name_or_scope, default_name, values, initializer, regularizer, *, reuse, dtype, "
    "auxiliary_name_scope, custom_getter, caching_device, use_resource",
)
def variable_scope(call: Call) -> Value:
    uses_store(call)
    call.drop("caching_device", "use_resource")
    if call.source_text("custom_getter") == "None":
        call.drop("custom_getter")
    elif "custom_getter" in call.bound:
        call.rename("support.scope_with_getter")
        call.each(call["custom_getter"] or NONE, lambda given: _follow_getter(call, given))
    return call.handle("Scope")


def _follow_getter(call: Call, getter: Value) -> None:
    """Layers do not know of the getter, so it must give a variable, as they expect."""
    if getter == NONE or call.is_dry_run:
        return
    more = [Argument(call.opaque(), star) for star in (None, "*", "**")]
    result = call.forward(getter, [Argument(call.handle("Getter")), *more])
    is_kept = any(item.optional_vars for item in getattr(call.site.action.statement, "items", ()))
    is_variable = all(getattr(found, "role", None) is Role.VARIABLE for found in options(result))
    if is_kept or not is_variable or not isinstance(call.site.action.statement, ast.With):
        raise call.refuse(
            "Only a getter that gives another variable, in a `with` that has no `as`, is "
            "converted. Pass the weights to the layers yourself."
        )


@rule.call("Getter.__call__", parameters="*args, **kwargs")
def plain_getter(call: Call) -> Value:
    return some_variable(call, True)


@rule.support({"tf.get_variable_scope": "store.get_variable_scope"})
def current_scope(call: Call) -> Value:
    uses_store(call)
    return call.handle("Scope")


@rule.call("Scope.reuse_variables", parameters="")
def reuse_variables(call: Call) -> None:
    call.keeps_state = True


@rule.call("Scope.set_partitioner", parameters="partitioner")
def set_partitioner(call: Call) -> None:
    if call["partitioner"]:
        raise call.refuse("TF2 has no partitioned variables here. Use one variable.")
    call.remove()


@rule.attribute("Scope.name", "Scope.reuse", "Scope.original_name_scope")
def scope_attribute(call: Call) -> Value:
    return Unknown("a property of a scope")


@rule.attribute("tf.AUTO_REUSE", reference="support.AUTO_REUSE")
def auto_reuse(call: Call) -> Value:
    return Unknown("AUTO_REUSE")


@rule.call("tf.name_scope", parameters="name, default_name, values", reference="tf.name_scope")
def name_scope(call: Call) -> Value:
    if "default_name" in call.bound or not call["name"]:
        call.trace.facts.uses_store = True

    def spell() -> None:
        if call.trace.facts.uses_store:
            call.rename("support.store.name_scope")
            call.drop("values")

    if call.builds_graph:
        call.later(spell)
    return call.handle("NameScope", enter=lambda: Unknown("a name scope"))


@rule.call("tf.device", reference="tf.device", parameters="device_name_or_function")
def device(call: Call) -> Value:
    names = options(call["device_name_or_function"] or Const(""))
    if not all(isinstance(name, Const | Unknown) for name in names):
        call.change("device_name_or_function", "None")
        loses(
            call,
            "TF2 takes no device function, so it now places these ops itself. The numbers stay "
            "the same. For several devices, use a `tf.distribute` strategy.",
        )
    return call.handle("Device")


@rule.call("Graph.device", parameters="device_name_or_function")
def graph_device(call: Call) -> Value:
    call.rename("tf.device")
    return device(call)


@rule.call("tf.reset_default_graph", reference="support.store.reset")
def reset(call: Call) -> None:
    call.state.graph = call.handle("Graph")
    _if_store(call, None)


@rule.call("tf.Graph", reference="support.VariableStore", parameters="")
def graph(call: Call) -> Value:
    _if_store(call, None)
    return call.handle("Graph")


@rule.call("tf.get_default_graph", reference="support.store.current", parameters="")
def default_graph(call: Call) -> Value:
    _if_store(call, None)
    return call.handle("Graph", same_as=call.state.graph)


@rule.attribute("Session.graph", "Session.graph_def")
def session_graph(call: Call) -> Value:
    if call.name.endswith("_def") and whole_import(call, call.receiver):
        return call.opaque()

    def spell() -> None:
        if call.trace.facts.uses_store:
            call.replace("support.store.current()")
        else:
            call.remove()

    call.later(spell)
    return call.handle("Graph", same_as=call.owner.info["graph"])


@rule.call("Graph.as_default", parameters="")
def as_default(call: Call) -> Value:
    def enter() -> Value | None:
        call.state.graph = getattr(call.receiver, "info", {}).get("same_as", call.receiver)
        return call.receiver

    _if_store(call, None)
    return call.handle("GraphContext", enter=enter)


@rule.call("Graph.finalize", "Graph._unsafe_unfinalize", parameters="")
def finalize(call: Call) -> None:
    call.remove()
