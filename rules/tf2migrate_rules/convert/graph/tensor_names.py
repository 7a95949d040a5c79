"""Tensors and ops that are looked up, fetched or fed by a constant name."""

import ast
import re
from dataclasses import dataclass, field

from tf2migrate.rule import (
    Call,
    Const,
    Example,
    Node,
    Program,
    Refusal,
    Role,
    Rule,
    Trait,
    Value,
    View,
)
from tf2migrate_rules.convert.graph.op_names import node_named
from tf2migrate_rules.convert.saved.imported import RULE as SAVED_GRAPHS
from tf2migrate_rules.convert.saved.imported import look_up
from tf2migrate_rules.convert.simplifying import (
    apply_simplifications,
    call_node,
    evaluations,
    name_for,
    simplify,
    target_of,
    written,
)

rule = Rule(
    "tensor-names",
    "TF2 finds no tensor by its name, so the Python name that holds it takes its place.",
    """
    The tensor must have got that name by a constant `name=`, under constant scopes. A variable
    is found by any name, a dict of the module keeps a tensor that no name in sight holds, and
    a placeholder can be fed by its `name` attribute.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [], name="x")
            y = tf.multiply(x, 2.0, name="double")
            found = tf.get_default_graph().get_tensor_by_name("double:0")
            with tf.Session() as sess:
                print(sess.run(found, {x: 4.0}))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec([], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def found_step(x):
                y = tf.multiply(x, 2.0, name="double")
                return y


            print(found_step(4.0).numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)

_OF_VARIABLES = re.compile(r"(^|/)(kernel|bias|weights|biases|gamma|beta|Variable(_\d+)?):0$")


@dataclass(frozen=True)
class _Lookup:
    """One evaluation of an expression that finds a tensor by its name."""

    call: Call
    name: str
    node: Node
    in_sight: str | None  # A Python name that holds it there.


@dataclass
class _Names:
    files_with_table: list[object] = field(default_factory=list)
    lookups: list[tuple[ast.expr, _Lookup]] = field(default_factory=list)


def _find(call: Call, name: Value | None, graph: object, is_here: bool = True) -> _Lookup:
    text = getattr(name, "value", None)
    node = node_named(call, text, graph) if isinstance(text, str) else None
    found = node and _Lookup(call, str(text), node, name_for(call, node) if is_here else None)
    if not found or not (found.in_sight or _can_be_kept(found)):
        raise _not_held(call)
    return found


def _not_held(call: Call) -> Refusal:
    for earlier in call.trace.refusals:
        if earlier.rule == SAVED_GRAPHS:  # The name is one of that graph's.
            return Refusal(earlier.span, earlier.message, earlier.rule)
    return call.site.refuse(
        "This finds a tensor by its name, which TF2 cannot do, and no Python name here is "
        "known to hold it. Keep the tensor in a variable or an attribute, and use that.",
        rule.id,
    )


def _can_be_kept(found: _Lookup) -> bool:
    made, site = found.node.call, found.node.site
    is_beside = site.frame.source is found.call.site.frame.source and not site.action.repeated
    return bool(made and target_of(made) and is_beside and re.fullmatch(r"[\w./:-]+", found.name))


def _keep(program: Program, found: _Lookup) -> str:
    """Have a dict of the module keep a tensor under its name. Returns the dict's name."""
    made, source = found.node.call, found.node.site.frame.source
    if not made or not _can_be_kept(found) or len(evaluations(made)) > 1:
        raise _not_held(found.call)
    editor, kept = program.editor(made.site.frame), program.trace.state(_Names).files_with_table
    table = editor.local("TENSORS_BY_NAME")
    if source not in kept:
        leading = (ast.Import, ast.ImportFrom, ast.Expr)
        first = next(s for s in source.tree.body if not isinstance(s, leading))
        editor.insert(first, lambda: [f"{table} = {{}}"], before=True)
    if (made, found.name) not in kept:
        line = (
            f"{table}[{editor.string(found.name)}] = {ast.unparse(target_of(made) or ast.Pass())}"
        )
        editor.insert(made.site.action.statement, lambda: [line])
    kept += [source, (made, found.name)]
    return table


def _substitute(call: Call, found: dict[ast.expr, _Lookup]) -> None:
    """`found` has each expression to replace: a string, or a call that is given the name."""
    call.trace.state(_Names).lookups.extend(found.items())

    def write(program: Program, _: Call) -> None:
        editor = program.editor(call.site.frame)
        for node in found:
            lookups = [one for at, one in program.trace.state(_Names).lookups if at is node]
            if len(names := {one.in_sight for one in lookups}) == 1 and (name := names.pop()):
                editor.replace(node, name)
                continue
            (table,) = {_keep(program, one) for one in lookups}
            key = written(call, "name") if isinstance(node, ast.Call) else node
            editor.replace(node, f"{table}[{editor.written(key, View())}]")

    call.rule = rule.id
    simplify(call, write)


def _names_variable(call: Call, graph: object) -> bool:
    """Whether the result is assigned to, or has a name that TF1 gave only to variables."""
    if call.name.endswith("operation_by_name") or not call.written:
        return False
    if isinstance(text := call.constant("name"), str):
        node = node_named(call, text, graph)
        is_variable = node.role is Role.VARIABLE if node else _OF_VARIABLES.search(text)
        return bool(is_variable) and not (node and name_for(call, node))
    held = ast.unparse(target_of(call) or call.site.node)
    calls = (node for node in ast.walk(call.site.frame.node) if isinstance(node, ast.Call))
    return any(
        held in map(ast.unparse, (node.func.value, *node.args[:1]))
        for node in calls
        if isinstance(node.func, ast.Attribute) and node.func.attr == "assign"
    )


def _look_up_variable(call: Call) -> Value:
    call.trace.facts.uses_store = True
    call.trace.facts.lists_optimizer_state = True
    call.replace("support.variable_named({name})")
    call.keeps_state = call.belongs_to_setup = True
    return call.node(Role.VARIABLE, Trait.VARYING | Trait.UNTRAINABLE, inputs=())


@rule.call("Graph.get_tensor_by_name", "Graph.get_operation_by_name", parameters="name")
def by_name(call: Call) -> Value:
    if saved := look_up(call):
        return saved
    graph = getattr(call.receiver, "info", {}).get("same_as", call.receiver)
    if graph is call.default_graph and _names_variable(call, graph):
        return _look_up_variable(call)
    found = _find(call, call["name"], graph)
    statement = call.site.action.statement
    is_looked_into = any(
        getattr(n, "value", None) is call.site.node
        for n in ast.walk(statement)
        if isinstance(n, ast.Attribute)
    )
    if call.name.endswith("operation_by_name") and (
        is_looked_into or found.node.role is not Role.OP
    ):
        raise call.refuse("TF2 has no operation objects. Use the tensor itself.")
    _substitute(call, {call_node(call): found})
    return found.node


def drop_name_of_feed_key(call: Call) -> bool:
    """Have `feed[x.name] = ...` written as `feed[x] = ...`, which is the same to a run."""
    node, statement = call.site.node, call.site.action.statement
    user = call.site.frame.source.parents.get(node)
    is_key = (
        node in getattr(user, "keys", ())
        or (isinstance(user, ast.DictComp) and user.key is node)
        or (isinstance(user, ast.Subscript) and isinstance(user.ctx, ast.Store))
    )
    if not is_key or not isinstance(node, ast.Attribute) or call.is_dry_run:
        return False
    is_input = isinstance(call.receiver, Node) and call.receiver.role is Role.PLACEHOLDER
    if not is_input or not any(word in ast.unparse(statement) for word in ("feed", ".run(")):
        return False

    def write(program: Program, _: Call) -> None:
        editor = program.editor(call.site.frame)
        editor.replace(node, lambda view: editor.render(node.value, view))

    call.rule = rule.id
    simplify(call, write)
    return True


def resolve_names(call: Call, fetch_parameter: str) -> None:
    """Replace the strings among a run's written fetches and feed keys."""
    waiting = [call.source_of(fetch_parameter), *getattr(call.source_of("feed_dict"), "keys", [])]
    owner = call.receiver
    graph = owner.graph if isinstance(owner, Node) else getattr(owner, "info", {}).get("graph")
    found: dict[ast.expr, _Lookup] = {}
    for item in waiting:
        waiting += getattr(item, "elts", None) or getattr(item, "values", [])
        if isinstance(item, ast.Constant) and isinstance(item.value, str):
            found[item] = _find(call, Const(item.value), graph)
    for entry in call.entries(feed) if (feed := call["feed_dict"]) else ():
        for key in entry.spelt if isinstance(entry.key, Const) else ():
            if isinstance(key, ast.Constant) and key not in found:
                if key in call.site.frame.source.parents:
                    found[key] = _find(call, entry.key, graph, is_here=False)
    if found:
        _substitute(call, found)
