"""Calls under plain `tf` that mean one thing on TF 1.15 and another on TF2."""

import ast

from tf2migrate.rule import (
    Call,
    Const,
    Container,
    Example,
    Kind,
    Node,
    Program,
    Role,
    Rule,
    ancestors,
    in_order,
    nodes_in,
)

rule = Rule(
    "either-version",
    "This call computes one thing on TF 1.15 and another on TF2.",
    """
    A program that builds its graph through `compat.v1` may be meant for either version, and its
    plain `tf` is then read as TF2's. It is refused where a call looks written for TF1: `tf.where`
    whose condition may be a vector that chooses between matrices, or `tf.nn.dropout` with a share
    to keep.
    """,
    kind=Kind.MANUAL,
    examples=[
        Example(
            """
            import tensorflow as tf

            tf.compat.v1.disable_v2_behavior()
            x = tf.compat.v1.placeholder(tf.float32, [None, 2])
            y = tf.where(tf.reduce_sum(x, axis=1) > 4, x, -x)
            print(tf.compat.v1.Session().run(y, {x: [[1, 2], [3, 4]]}))
            """
        )
    ],
)

_LOWERS_RANK = ("argmax", "argmin", "squeeze", "in_top_k", "cross_entropy")
_RAISES_RANK = ("expand_dims", "reshape", "one_hot", "stack", "gather", "embedding", "mask")


def _makes_vector(node: Node) -> bool | None:
    """None for an op that gives the rank of its operands."""
    call = node.call
    if node.role is Role.PLACEHOLDER:
        shape = call["shape"] if call else None
        return bool(call and isinstance(shape, Container) and len(call.items(shape).known) == 1)
    if call and "reduce_" in node.symbol:
        return len(call.arguments) > 1 and not any(
            "keep" in (a.keyword or "") for a in call.arguments
        )
    if isinstance(node.expression, ast.Subscript):
        index = node.expression.slice
        picks = [ast.unparse(part) for part in getattr(index, "elts", [index])]
        if any(pick == "None" or pick.endswith("newaxis") for pick in picks):
            return False
        return any(":" not in pick for pick in picks) or None
    if any(word in node.symbol for word in _RAISES_RANK):
        return False
    return any(word in node.symbol for word in _LOWERS_RANK) or None


def _looks_like_vector(tensor: Node) -> bool:
    """A guess, since the analysis knows no shapes."""
    vectors: set[Node] = set()
    for node in in_order(ancestors([tensor], control=False)):
        operands = [need for need in node.inputs if need.symbol != "tf.constant"]
        is_vector = _makes_vector(node)
        if is_vector or (is_vector is None and operands and vectors.issuperset(operands)):
            vectors.add(node)
    return tensor in vectors


def _hides_rank(node: Node) -> bool:
    """Whether a tensor comes from data whose rank the source need not show."""
    if node.role is Role.PLACEHOLDER:
        return not (node.call and isinstance(node.call["shape"], Container))
    return not node.inputs


def _picks_rows(call: Call) -> bool:
    given = [a.value for a in call.arguments if a.keyword is None]
    given += [a.value for n in ("condition", "x", "y") for a in call.arguments if a.keyword == n]
    if len(given) < 3 or any(isinstance(value, Const) for value in given[:3]):
        return False  # TF1 took no scalar for a branch.
    tested, *chosen = (nodes_in(value) for value in given[:3])
    if any(_looks_like_vector(node) for nodes in chosen for node in nodes):
        return False
    behind = ancestors(tested, control=False)
    is_apart = behind.isdisjoint(ancestors([*chosen[0], *chosen[1]], control=False))
    is_hidden = is_apart and all(_hides_rank(node) for node in behind if not node.inputs)
    return is_hidden or any(map(_looks_like_vector, tested))


def _takes_share_to_keep(call: Call) -> bool:
    given = [argument.node for argument in call.arguments[1:2] if not argument.keyword]
    names = (n for n in given if isinstance(n, ast.Name | ast.Attribute | ast.Subscript))
    return any("keep" in ast.unparse(name).lower() for name in names)


_SIGNS = {
    "tf2.where": (_picks_rows, "A vector condition picks rows on TF 1.15, and columns on TF2."),
    "tf2.nn.dropout": (_takes_share_to_keep, "TF 1.15 keeps this share, and TF2 drops it."),
}


@rule.check
def check(program: Program) -> None:
    for call in program.trace.calls if program.builds_graph else ():
        node = call.site.node
        if (
            call.name in _SIGNS
            and isinstance(node, ast.Call)
            and "v2" not in ast.unparse(node.func)
        ):
            looks_old, difference = _SIGNS[call.name]
            if looks_old(call):
                name = call.name.removeprefix("tf2.")
                raise call.site.refuse(
                    f"{difference} This program could be meant for either. Write "
                    f"tf.compat.v1.{name} or tf.compat.v2.{name}, then convert again.",
                    rule.id,
                )
