"""Tells the tensors that surely have no axis."""

import ast
import re

from tf2migrate.rule import Const, Container, Items, Node, Role, options

_SCALARS = re.compile(
    r"(l2_loss|global_norm|_decay|global_step|regulariz\w+|piecewise_constant|zero_fraction)$"
    r"|^tf\.(size|rank)$|\.(losses|metrics|summary)\.",
    re.IGNORECASE,
)
_REDUCTIONS = re.compile(r"\.(reduce_\w+|norm|count_nonzero)$")
_INTEGER = re.compile(r"global_step|\.int(32|64)\b")
_AXES = ("axis", "reduction_indices", "keepdims", "keep_dims")
_ELEMENT_WISE = re.compile(
    r"\.(abs|add|add_n|assign\w*|cast|clip_by_value|cond|div|divide|exp|identity|log|maximum|minimum"
    r"|multiply|negative|pow|round|sigmoid|sqrt|square|stop_gradient|subtract|to_float|truediv)$"
)


def is_scalar(fetched: Node) -> bool:
    waiting, seen = [fetched], {fetched}
    for node in waiting:
        if (sources := _shaped_like(node)) is None:
            return False
        waiting += (source for source in sources if source not in seen)
        seen.update(sources)
    return True


def is_small_counter(node: Node) -> bool:
    """Whether it is a variable of 32 bits, such as `tf.Variable(0)`."""
    call = node.call if node.role is Role.VARIABLE else None
    start = call["initial_value"] if call and not call["dtype"] else None
    return isinstance(start, Const) and type(start.value) is int


def counts_steps(node: Node) -> bool:
    """Whether it is an integer variable, or one plus or less a number."""
    if node.role is not Role.VARIABLE and len(node.inputs) == 1:
        is_same = not node.call or node.symbol.endswith(("assign", "assign_add", "add", "identity"))
        return is_same and counts_steps(node.inputs[0])
    written = ast.unparse(node.expression) if node.role is Role.VARIABLE and node.expression else ""
    return is_small_counter(node) or bool(_INTEGER.search(f"{node.symbol} {written}"))


def _shaped_like(node: Node) -> tuple[Node, ...] | None:
    """The nodes whose axes it gets, or None if it may have some of its own."""
    call = node.call
    if node.role is Role.OP or _SCALARS.search(node.symbol):
        return ()
    if not call or _ELEMENT_WISE.search(node.symbol):
        return node.inputs
    written = node.expression
    if _REDUCTIONS.search(node.symbol) and isinstance(written, ast.Call):
        names = {keyword.arg for keyword in written.keywords}
        return () if len(written.args) < 2 and names.isdisjoint(_AXES) else None
    if shape := call["shape"]:
        sizes = (one.content() if isinstance(one, Container) else None for one in options(shape))
        return () if all(isinstance(one, Items) and not one.every() for one in sizes) else None
    if node.role is Role.PLACEHOLDER:
        return ()
    start = call["initial_value"] or call["initializer"] or call["value"]
    if start and all(isinstance(one, Const | Node) for one in options(start)):
        return tuple(one for one in options(start) if isinstance(one, Node))
    return None
