"""`import_meta_graph` in a script that has built the model, and only wants its checkpoint."""

from dataclasses import dataclass, field

from tf2migrate.rule import Call, Program, Value, conflict
from tf2migrate_rules.convert.saved.imported import graph_of
from tf2migrate_rules.convert.variables.saver import lists_everything

_LISTS_VARIABLES = ("_variables", "get_collection", "minimize", "compute_gradients", "_losses")


@dataclass
class _Resumed:
    calls: list[Call] = field(default_factory=list)


def resume(call: Call) -> Value:
    """TF1 added a second copy of the graph, and then ran the first `Saver`'s op, by its name."""
    graph, guards = graph_of(call.default_graph), call.site.action.guards
    savers = [
        saver
        for saver in call.trace.calls
        if saver.name == "tf.train.Saver" and graph_of(saver.default_graph) is graph
        if not conflict(saver.site.action.guards, guards)
    ]
    if not savers:
        raise call.refuse(
            "This adds a saved graph beside the program's own, and restores only that copy. "
            "Restore with a `tf.train.Saver`, or import into a `tf.Graph` of its own."
        )
    later = (node for node in call.trace.nodes if node.site.time > savers[0].site.time)
    is_narrow = any(
        saver["var_list"] and not lists_everything(saver["var_list"], saver.source_of("var_list"))
        for saver in savers
    )
    if is_narrow or any(node.initial or node.symbol.startswith("Optimizer.") for node in later):
        raise call.refuse(
            "Which variables this restores depends on the `Saver` that wrote the file. Restore "
            "with that `Saver` itself."
        )
    call.trace.state(_Resumed).calls.append(call)
    call.does_setup = call.belongs_to_setup = True
    call.replace("support.Saver()")
    return call.handle("Saver", keeps_five="max_to_keep" not in savers[0].bound)


def check_resumed(program: Program) -> None:
    """After such an import, TF1 listed each variable twice."""
    for resumed in program.trace.state(_Resumed).calls:
        for call in program.trace.calls:
            if call.name == "Saver.save" and call.receiver is resumed.result:
                if not getattr(resumed.result, "info", {})["keeps_five"]:
                    raise call.refuse("Save with the program's own `tf.train.Saver` instead.")
            is_later = call.site.time > resumed.site.time
            is_later &= not conflict(call.site.action.guards, resumed.site.action.guards)
            is_listing = call.name.endswith(_LISTS_VARIABLES) and "initialize" not in call.name
            if is_later and is_listing and call.default_graph is resumed.default_graph:
                raise resumed.refuse(
                    f"After this, line {call.site.span.line} gets each variable twice. Restore "
                    "with the program's own `tf.train.Saver` instead."
                )
