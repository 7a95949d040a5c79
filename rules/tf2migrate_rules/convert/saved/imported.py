"""What the analysis knows of graphs that come from files, and how a program's names reach them."""

import re
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Const,
    Handle,
    Node,
    Refusal,
    Role,
    Trace,
    Trait,
    Value,
    nodes_in,
    within,
)

RULE = "saved-graphs"
KINDS = ("SavedTensor", "SavedOperation")
_TRAINING = re.compile(r"train(?!able)|optimi|minimize|adam|descent|update", re.I)
_INITIALIZED = {"global": "variables", "local": "local_variables", "tables": "table"}


@dataclass(frozen=True)
class Import:
    call: Call
    graph: object
    scope: object  # What its names start with: a string, or a value that is not known.
    has_variables: bool


@dataclass
class Imports:
    all: list[Import] = field(default_factory=list)
    wanted: list[tuple[Call, Import, str]] = field(default_factory=list)  # By a constant name.


def graph_of(value: Value | None) -> object:
    """The one value that stands for a graph, or for a session's graph."""
    info = getattr(value, "info", {})
    if getattr(value, "kind", "") == "Session":
        return graph_of(getattr(info.get("identity"), "info", info).get("graph"))
    return graph_of(info["same_as"]) if "same_as" in info else value


def imports_into(trace: Trace, graph: object) -> list[Import]:
    wanted = graph_of(graph) if isinstance(graph, Value) else graph
    return [each for each in trace.state(Imports).all if each.graph is wanted]


def own_nodes(trace: Trace, graph: object) -> list[Node]:
    return [node for node in trace.nodes if graph_of(node.graph) is graph]


def own_model(trace: Trace, graph: object) -> list[Node]:
    """The inputs, variables and layers that the program's own code puts in a graph."""
    roles = (Role.VARIABLE, Role.PLACEHOLDER)
    return [n for n in own_nodes(trace, graph) if n.role in roles or n.has(Trait.VARYING)]


def whole_import(call: Call, graph: Value | None) -> Import | None:
    """The last import into a graph that holds no op of the program's own."""
    imports = imports_into(call.trace, graph)
    nodes = own_nodes(call.trace, imports[0].graph) if imports else []
    return imports[-1] if imports and all(n.has(Trait.INITIALIZER) for n in nodes) else None


def saved_within(value: Value | None) -> list[Handle]:
    return [p for p in (within(value) if value else ()) if getattr(p, "kind", "") in KINDS]  # type: ignore[misc]


def refuse_training(origin: Import, call: Call) -> Refusal:
    return origin.call.site.refuse(
        f"Line {call.site.span.line} trains this saved graph, whose model is not in the code. "
        "Build the model from its code and restore the checkpoint, or use `--bridge refused`.",
        RULE,
    )


def origin_of(call: Call, graph: object, name: Value | None) -> Import | None:
    """The import that a name belongs to, unless the program's own code may have given it."""
    imports = imports_into(call.trace, graph)
    text = name.value if isinstance(name, Const) and isinstance(name.value, str) else None
    for each in imports if text else ():
        if each.scope and str(text).startswith(f"{each.scope}/"):
            return each
    if not imports or own_model(call.trace, imports[0].graph):
        return None
    last = (text or "").partition(":")[0].rpartition("/")[2]
    nodes = own_nodes(call.trace, imports[0].graph)
    is_own = any(node.call and node.call.constant("name") == last for node in nodes)
    return None if is_own else imports[-1]


def want(call: Call, origin: Import, name: Value | None) -> None:
    if isinstance(name, Const) and isinstance(name.value, str):
        own = name.value.removeprefix(f"{origin.scope}/")
        call.trace.state(Imports).wanted.append((call, origin, own if ":" in own else f"{own}:0"))


def element(call: Call, origin: Import, kind: str, name: object = None) -> Handle:
    """A tensor or an op of a saved graph. `name` is its own, or that of its collection."""
    return call.handle(kind, origin=origin, name=name if isinstance(name, str) else "")


def look_up(call: Call) -> Value | None:
    """`get_tensor_by_name` or `get_operation_by_name`, if the name is one of a saved graph."""
    if not (origin := origin_of(call, call.receiver, call["name"])):
        return None
    method = call.name.partition(".")[2]
    call.rule = RULE
    want(call, origin, call["name"])
    call.replace(f"support.saved_graph({{self}}).{method}({{name}})")
    return element(call, origin, KINDS["operation" in method], call.constant("name"))


def saved_collection(call: Call, key: object, key_text: str) -> Value | None:
    """A collection, if it is one that a `.meta` file or a SavedModel holds."""
    graph = call.receiver or call.default_graph
    if not (imports := [each for each in imports_into(call.trace, graph) if each.has_variables]):
        return None
    call.rule = RULE
    is_shared = own_model(call.trace, imports[0].graph) or call.trace.facts.collected
    if is_shared or not isinstance(key, str):
        raise call.refuse(
            "This collection may hold tensors of both a saved graph and the program's own. Give "
            "the saved graph a `tf.Graph` of its own, and name the collection with a constant."
        )
    owner, scope = "{self}" if call.receiver else "", ", {scope}" if call["scope"] else ""
    call.replace(f"support.saved_graph({owner}).get_collection({key_text}{scope})")
    return call.list_of(rest=element(call, imports[-1], "SavedTensor", f"{key} collection"))


def _may_train(part: Value) -> bool:
    name = str(part.value) if isinstance(part, Const) else getattr(part, "info", {}).get("name", "")
    if name.endswith(" collection"):
        return bool(_TRAINING.search(name))
    is_op = getattr(part, "kind", "") == "SavedOperation" or isinstance(part, Const)
    return is_op and ":" not in name and "init" not in name.lower()


def check_run(call: Call, origin: Import, fetches: Value) -> None:
    if any(_may_train(part) for part in within(fetches) if not _is_key(part, fetches)):
        raise refuse_training(origin, call)
    keys = [entry.key for entry in call.entries(feed)] if (feed := call["feed_dict"]) else []
    for part in (*keys, *(part for part in within(fetches) if not _is_key(part, fetches))):
        want(call, origin, part)
    if nodes_in(fetches) or nodes_in(call["feed_dict"]):
        raise call.site.refuse(
            "This run mixes a saved graph's tensors with the program's own. Run each kind by "
            "itself, and feed the results of one to the other.",
            RULE,
        )


def _is_key(part: Value, fetches: Value) -> bool:
    tables = (one.content() for one in within(fetches) if getattr(one, "kind", "") == "dict")  # type: ignore[attr-defined]
    return any(entry.key is part for table in tables for entry in table.known)


def _initialize(call: Call, fetches: Node, graph: object) -> bool:
    imports = imports_into(call.trace, graph)
    if not any(each.has_variables and each.call.site.time < fetches.site.time for each in imports):
        return False
    kind = _INITIALIZED.get(str(fetches.covers))
    if not kind or own_model(call.trace, graph) or call.name != "Session.run":
        raise call.site.refuse(
            "This also initializes the variables of a saved graph. Give the saved graph a "
            "`tf.Graph` of its own, and pass this op alone to its session's `run`.",
            RULE,
        )
    call.replace(f'{{self}}.initialize("{kind}")')
    return True


def run_saved(call: Call, fetches: Value) -> Value | None:
    """A run, if it is one of a saved graph. It stays as it is, on a `GraphRunner`."""
    if not call.trace.state(Imports).all:
        return None
    session = call.receiver if call.name == "Session.run" else call["session"]
    graph = graph_of(session or call.state.session)
    starts = [node for node in nodes_in(fetches) if node.has(Trait.INITIALIZER)]
    if starts and _initialize(call, starts[0], graph):
        if starts[0] is not fetches:
            raise call.site.refuse("Run the initializers of a saved graph one by one.", RULE)
    else:
        origins = [h.info["origin"] for v in (fetches, call["feed_dict"]) for h in saved_within(v)]
        if not origins and not nodes_in(fetches):
            names = [part for part in within(fetches) if not part.has_parts]
            origins = [found for name in names if (found := origin_of(call, graph, name))]
        if not origins:
            return None
        check_run(call, origins[0], fetches)
        if call["options"] or call["run_metadata"]:
            raise call.site.refuse("A saved graph runs without these. Take the options out.", RULE)
        call.drop("options", "run_metadata")
    call.rule = RULE
    call.acts()
    return call.opaque(array=True)
