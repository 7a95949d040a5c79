"""`export_meta_graph`, where collections tell its reader the names of inputs and outputs."""

import json

from tf2migrate.rule import Call, Node, Role, Unknown, conflict, options
from tf2migrate_rules.convert.saved.exportable import export


def _calls_before(call: Call, name: str) -> list[Call]:
    graph = call.owner.call.default_graph
    return [
        other
        for other in call.trace.calls
        if other.name == name and other.default_graph is graph
        if not conflict(other.site.action.guards, call.guards)
    ]


def _is_text(added: Call) -> bool:
    """Like `json.dumps(names)`, or the name itself."""
    values = options(added["value"] or Unknown())
    is_dump = added.source_text("value").startswith("json.dumps(")
    is_name = all(getattr(value, "reason", "") == "the name of a tensor" for value in values)
    return isinstance(added.constant("name"), str) and (is_dump or is_name)


def export_listed_tensors(call: Call) -> bool:
    """Whether the file is written. Its reader must have no other way to find a tensor."""
    if call.name != "Saver.export_meta_graph" or len(call.arguments) != 1 or call.is_dry_run:
        return False
    call.bind("filename, **kwargs")
    saver = call.owner.call
    if (
        not call.source_of("filename")
        or saver["var_list"]
        or saver.default_graph is not call.default_graph
    ):
        return False
    nodes = [n for n in call.trace.nodes if n.graph is call.default_graph]
    if any(n.trains for n in nodes if not conflict(n.guards, call.guards)):
        return False
    looks = _calls_before(call, "Tensor.name")
    listed = [look.receiver for look in looks if isinstance(look.receiver, Node)]
    added = _calls_before(call, "tf.add_to_collection")
    inputs = [node for node in listed if node.role is Role.PLACEHOLDER]
    outputs = [node for node in listed if node.role is Role.TENSOR]
    if not (added and outputs and all(map(_is_text, added))) or len(listed) > len(inputs + outputs):
        return False
    export(call, call.tuple_of(inputs), call.tuple_of(outputs), ())
    for look in looks:
        look.replace("support.listed_name({self})")
        look.keeps_state = True
    keys = json.dumps(sorted({each.constant("name") for each in added}))
    call.replace(f"support.export_meta_graph({{filename}}, {keys})")
    return True
