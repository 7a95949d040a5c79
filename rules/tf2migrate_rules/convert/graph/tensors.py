"""Shapes, comparisons and other uses of a tensor object itself."""

import ast
from dataclasses import dataclass, field
from itertools import compress
from typing import cast

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Example,
    Node,
    Program,
    Refusal,
    Role,
    Rule,
    Site,
    Trait,
    Unknown,
    Value,
    ancestors,
    is_path,
    maker_of,
    nodes_in,
    options,
)
from tf2migrate_rules.convert.simplifying import evaluations

rule = Rule(
    "tensor-attributes",
    "Shapes hold plain integers in TF2, and `==` compares elements.",
    """
    `.value` goes from dimensions. TF1 compared tensors by identity, so `==` and `in` become `is`.
    A comparison with a dimension that a placeholder leaves open first tests that it is known, and
    so does arithmetic on it.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            x = tf.placeholder(tf.float32, [None, 2])
            mean = tf.reduce_sum(x) / x.get_shape()[1].value
            with tf.Session() as sess:
                print(sess.run(mean, {x: [[1, 2]]}))
            """,
            """
            import tensorflow as tf

            x = tf.TensorSpec([None, 2], tf.float32)


            @tf.function(input_signature=[x], autograph=False)
            def mean_step(x):
                return tf.reduce_sum(x) / x.shape[1]


            print(mean_step([[1, 2]]).numpy())
            """,
        )
    ],
)

_SIGNS = {ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}
_SETTING_SHAPES = "reshape reduce_ piece slice split stack squeeze transpose expand_dims".split()


@dataclass
class Shapes:
    """Expressions that read shapes, over all their evaluations."""

    of_placeholders: list[ast.AST] = field(default_factory=list)
    dimensions: list[Site] = field(default_factory=list)
    unknown_in_comparisons: list[tuple[ast.AST, str]] = field(default_factory=list)
    open_sizes: list[ast.AST] = field(default_factory=list)  # Operands that may be None.


@rule.attribute("Tensor.shape", "Tensor.dense_shape")
def shape(call: Call) -> Value:
    assert call.receiver
    if call.name.endswith("dense_shape"):
        return call.tensor()
    call.inspect(call.receiver, "shape")
    return call.handle("Shape")


@rule.call("Tensor.get_shape", parameters="")
def get_shape(call: Call) -> Value:
    assert isinstance(call.receiver, Node)
    call.inspect(call.receiver, "shape")
    is_spec = call.trace.state(Shapes).of_placeholders
    if call.receiver.role is Role.PLACEHOLDER:
        is_spec.append(call.site.node)
    call.later(lambda: call.replace("{self}.shape") if call.site.node in is_spec else None)
    return call.handle("Shape")


@rule.call("tf.TensorShape", reference="tf.TensorShape", parameters="dims")
@rule.call("tf.Dimension", parameters="dims")
def make_shape(call: Call) -> Value:
    if call.name == "tf.Dimension":
        call.replace("{dims}")
        return Unknown("a dimension", dimension=True)
    return call.handle("Shape")


@rule.call("Shape.__getitem__", parameters="index")
def dimension(call: Call) -> Value:
    node = call.site.node
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        return call.handle("Shape")
    if not call.trace.bare_is_tf1:
        return Unknown("a dimension", dimension=True)
    call.trace.state(Shapes).dimensions.append(call.site)
    size = Unknown("a dimension", dimension=True)
    asked = maker_of(call.receiver)
    if asked and isinstance(asked.receiver, Node):
        call.trace.facts.axes[size] = asked.receiver, call.constant("index")
    return size


def _may_be_unknown(call: Call, size: Value | None) -> bool:
    """Whether an input leaves this axis open. Most ops keep an axis where it is."""
    tensor, axis = call.trace.facts.axes.get(size, (None, 0))
    sources = ancestors([tensor]) if tensor and tensor.role is not Role.VARIABLE else ()
    for given in (node.call for node in sources if node.role is Role.PLACEHOLDER and node.call):
        shape = given["shape"]
        sizes = getattr(shape.content(), "known", ()) if isinstance(shape, Container) else ()
        fits = isinstance(axis, int) and -len(sizes) <= axis < len(sizes)
        if shape is None or NONE in ([sizes[axis]] if fits else sizes):
            return True
    return False


@rule.call("Dimension.__compare__", parameters="other")
def compare_dimensions(call: Call) -> None:
    """In TF1 every comparison with an unknown dimension was false."""
    node, guarded = call.site.node, call.trace.state(Shapes).unknown_in_comparisons
    if not isinstance(node, ast.Compare) or len(node.ops) > 1:
        return
    sign, sides = _SIGNS.get(type(node.ops[0])), {"left": call.receiver, "right": call["other"]}
    guarded += [(node, name) for name, size in sides.items() if _may_be_unknown(call, size)]
    call.bound = {"left": call.argument(node.left), "right": call.argument(node.comparators[0])}

    def spell() -> None:
        tests = [f"{{{name}}} is not None" for name in sides if (node, name) in guarded]
        if tests and sign:
            call.replace(" and ".join([*tests, f"{{left}} {sign} {{right}}"]))

    call.later(spell)


def _is_open(tensor: Node | None, axis: object) -> bool:
    """Whether a placeholder shows None at this axis, or at any, and nothing since has fixed it."""
    is_computed = tensor and tensor.role is not Role.VARIABLE
    sources = ancestors([tensor], _sets_shape, control=False) if tensor and is_computed else ()
    for node in (node for node in sources if node.role is Role.PLACEHOLDER and node.call):
        shape = node.call["shape"] if node.call else None
        sizes = getattr(shape.content(), "known", ()) if isinstance(shape, Container) else ()
        if NONE in (sizes[axis:][:1] if isinstance(axis, int) else sizes):
            return True
        if shape is None and node is tensor:
            return True
    return False


def _sets_shape(node: Node) -> bool:
    return bool(node.refined_by) or any(word in node.symbol for word in _SETTING_SHAPES)


def _refuse_open_product(call: Call) -> Refusal:
    return call.refuse(
        "One of these dimensions is unknown, which is None in TF2 and takes no arithmetic. Leave "
        "it out, as in `shape[1:]`."
    )


@rule.call("Shape.__arithmetic__", parameters="")
def total_of_shape(call: Call) -> None:
    tensor = getattr(maker_of(call.receiver), "receiver", None)
    if isinstance(tensor, Node) and _is_open(tensor, None):
        raise _refuse_open_product(call)


@rule.call("Dimension.__arithmetic__", parameters="other")
def compute_with_dimensions(call: Call) -> Value | None:
    """In TF1 arithmetic on an unknown dimension gave another one."""
    node, axes, operands = call.site.node, call.trace.facts.axes, (call.receiver, call["other"])
    is_open = [_is_open(*axes.get(size, (None, None))) for size in operands]
    if not isinstance(node, ast.BinOp):
        if any(is_open) and isinstance(call.site.action.statement, ast.AugAssign):
            raise _refuse_open_product(call)
        return None
    if type(node.op) not in _ARITHMETIC:
        return None
    unknown = compress((node.left, node.right), is_open)
    call.trace.state(Shapes).open_sizes.extend(n for n in unknown if not isinstance(n, ast.BinOp))
    user = call.site.frame.source.parents.get(node)
    is_needed = isinstance(user, ast.Call) and ast.unparse(user.func) in ("int", "float", "range")
    if not isinstance(user, ast.BinOp) and not is_needed:
        _test_sizes_first(call, node)
    if not any(is_open):
        return None
    result = Unknown("a dimension", dimension=True)
    axes[result] = axes[operands[is_open.index(True)]]
    return result


def _test_sizes_first(call: Call, node: ast.BinOp) -> None:
    call.written, unknown = True, call.trace.state(Shapes).open_sizes

    def spell() -> None:
        sizes = {f"size{i}": n for i, n in enumerate(ast.walk(node)) if n in unknown}
        operands = sizes | {"left": node.left, "right": node.right}
        call.bound = {name: call.argument(cast(ast.expr, n)) for name, n in operands.items()}
        if test := " or ".join(f"{{{name}}} is None" for name in sizes):
            call.replace(f"None if {test} else {{left}} {_ARITHMETIC[type(node.op)]} {{right}}")

    call.later(spell)


@rule.call("Shape.__eq__", parameters="other")
def compare_open_shapes(call: Call) -> None:
    if call.builds_graph:
        raise call.refuse(
            "In TF1 a shape with None in it equalled nothing, and in TF2 it does. Compare "
            "`as_list()`, or use `is_compatible_with`."
        )


@rule.attribute("Shape.dims")
def dimensions(call: Call) -> Value:
    call.replace("{self}.as_list()")
    return call.list_of(rest=Unknown("a dimension", dimension=True))


@rule.attribute("Dimension.value")
def value(call: Call) -> Value:
    call.replace("{self}")
    return Unknown("a dimension", scalar=True)


@rule.attribute("Shape.ndims", "Shape.rank", "Tensor.dtype", "Tensor.trainable", "Tensor.device")
def plain_attribute(call: Call) -> Value:
    if isinstance(call.receiver, Node):
        call.inspect(call.receiver, "shape")
    return Unknown("a property of a tensor")


@rule.call("Shape.as_list", parameters="")
def as_list(call: Call) -> Value:
    """A real list, since unknown sizes are often replaced with tensors."""
    return call.list_of(rest=Unknown("a property of a shape"))


_QUERIES = "num_elements is_fully_defined is_compatible_with assert_is_compatible_with"


@rule.call(*(f"Shape.{name}" for name in f"{_QUERIES} assert_has_rank".split()))
def shape_query(call: Call) -> Value:
    return Unknown("a property of a shape")


@rule.call(*(f"Shape.{name}" for name in ("with_rank", "with_rank_at_least", "concatenate")))
def derived_shape(call: Call) -> Value:
    return call.handle("Shape")


@rule.call("Tensor.set_shape", parameters="shape")
def set_shape(call: Call) -> None:
    """It changes the tensor in place, so whatever uses the tensor from here on needs it."""
    receiver = call.receiver
    assert isinstance(receiver, Node)
    if receiver.role is Role.PLACEHOLDER:
        raise call.refuse("Give the placeholder this shape where it is made.")
    receiver.refined_by += (call.node(Role.OP),)


@rule.attribute(*(f"Tensor.{name}" for name in "values indices c h audio sample_rate".split()))
def part(call: Call) -> Value:
    return call.tensor(Trait.NONE)


_OPERATORS = "add sub mul truediv pow matmul neg abs radd rsub rmul rtruediv"


@rule.call(*(f"Tensor.__{name}__" for name in _OPERATORS.split()))
def operator_by_name(call: Call) -> Value:
    return call.tensor()


@rule.call("Tensor.__eq__", parameters="other")
def equal(call: Call) -> None:
    node = call.site.node
    if not call.builds_graph:
        return
    if not isinstance(node, ast.Compare) or len(node.ops) > 1:
        raise call.refuse("TF2 compares tensors element by element. Use `is`, or `tf.equal`.")
    call.bound = {"left": call.argument(node.left), "right": call.argument(node.comparators[0])}
    same = isinstance(node.ops[0], ast.Eq)

    def spell() -> None:
        if any(map(_may_compare_values, evaluations(call))):
            call.replace(("" if same else "not ") + "support.same_value({left}, {right})")
        elif any(isinstance(side, ast.Constant) for side in (node.left, *node.comparators)):
            call.replace(str(not same))
        else:
            call.replace("{left} is {right}" if same else "{left} is not {right}")

    call.later(spell)


def _may_compare_values(call: Call) -> bool:
    """Like two sizes, each of which is a number where it is known and else a tensor."""
    sides = (call.receiver or NONE, call.arguments[0].value)
    return not any(all(isinstance(option, Node) for option in options(side)) for side in sides)


@rule.call("Tensor.__in__", parameters="collection")
def contained(call: Call) -> None:
    node, collection = call.site.node, call["collection"]
    is_feed = getattr(collection, "kind", "") == "dict"
    if not call.builds_graph or is_feed or not nodes_in(collection):
        return
    assert isinstance(node, ast.Compare)
    call.bound = {"left": call.argument(node.left), "right": call.argument(node.comparators[0])}
    negation = "" if isinstance(node.ops[0], ast.In) else "not "
    call.replace(negation + "any({left} is {item} for {item} in {right})")


@rule.call("Tensor.__find__", parameters="tensor")
def find_in_list(call: Call) -> None:
    """`index`, `count` and `remove` of a list, which would compare elements too."""
    if not call.builds_graph:
        return
    method, owner = (
        getattr(getattr(call.site.node, "func", None), "attr", ""),
        call.source_of("self"),
    )
    if not owner or not is_path(owner):
        raise call.refuse("TF2 compares tensors element by element. Give this list a name.")
    search = (
        "list(map(id, {self}))." + ("count" if method == "count" else "index") + "(id({tensor}))"
    )
    call.replace(f"{{self}}.pop({search})" if method == "remove" else search)


@rule.check
def sum_in_python(program: Program) -> None:
    """numpy cannot take a list of tensors for one of objects."""
    sites = program.trace.facts.numpy_sums if program.builds_graph else []
    for node, frame in {site.node: site.frame for site in sites}.items():
        assert isinstance(node, ast.Call)
        program.editor(frame).replace(node.func, "sum")
        program.report(frame, node, "numpy cannot add TF2's tensors in a step. `sum` can.")
