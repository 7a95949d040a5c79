"""The names that TF1 gave to ops, as far as the source shows them."""

import ast
import re

from tf2migrate.rule import (
    Call,
    Const,
    Node,
)

_PLAIN_ACTIVATIONS = ("relu", "tanh", "sigmoid", "softmax", "elu", "softplus")
_SCOPES = {"tf.name_scope": "name", "tf.variable_scope": "name_or_scope"}


def full_name(node: Node) -> str | None:
    """The name that a node asked for. Where several ask for one, the first gets it."""
    made = node.call
    if not made or made.result is not node or not isinstance(made.constant("name"), str):
        return None
    blocks = {a for a in node.site.action.chain() if isinstance(a.statement, ast.With)}
    scopes = [
        call.constant(_SCOPES[call.name])
        for call in (made.trace.calls if blocks else ())
        if call.name in _SCOPES and call.site.action in blocks
        if node.symbol != "tf.get_variable" or call.name != "tf.name_scope"
    ]
    parts = [*scopes, made.constant("name"), *_last_op(made)]
    return "/".join(map(str, parts)) if all(isinstance(part, str) for part in parts) else None


def _last_op(made: Call) -> list[str | None]:
    """A layer's name is a scope, in which its result has the name of an op."""
    if not re.fullmatch(r"tf\.layers\.(dense|conv2d)", made.name):
        return []
    if activation := made["activation"]:
        function = getattr(activation, "name", "").rpartition(".")[2]
        return [function.title() if function in _PLAIN_ACTIVATIONS else None]
    return ["BiasAdd" if made.constant("use_bias", True) is True else None]


def tf1_name(call: Call, node: Node) -> str | None:
    """The name of a node's op, if the source shows it."""
    graph, name = node.graph, full_name(node)
    if name or node.symbol != "tf.placeholder":
        return name if name and node_named(call, name, graph) is node else None
    alike = [n for n in call.trace.nodes if n.symbol == node.symbol and n.graph is graph]
    earlier = [n for n in alike[: alike.index(node) + 1] if n.call and not n.call["name"]]
    blocks = {action for n in earlier for action in n.site.action.chain()}
    is_scoped = any(c.name in _SCOPES and c.site.action in blocks for c in call.trace.calls)
    is_unsure = any(
        n.site.action.repeated or set(n.site.action.guards) - set(call.site.action.guards)
        for n in earlier
    )
    if is_scoped or is_unsure or node not in earlier:
        return None
    return f"Placeholder_{len(earlier) - 1}".removesuffix("_0")


def node_named(call: Call, text: str, graph: object) -> Node | None:
    nodes = (
        node
        for node in call.trace.nodes
        if node.graph is graph and node.call and isinstance(node.call["name"], Const)
        if str(node.call.constant("name")) in text  # Working out a full name is slow.
    )
    return next((node for node in nodes if full_name(node) == text.removesuffix(":0")), None)
