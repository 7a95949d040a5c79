"""Code that asks which TensorFlow it runs on."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from tf2migrate.rule import Call, Example, Program, Rule, Value
from tf2migrate_rules.convert.simplifying import apply_simplifications, simplify

rule = Rule(
    "version-tests",
    "The output follows what this did on TF 1.15, so the test of the version is decided.",
    """
    Of an `if` on `tf.__version__`, the branch that TF 1.15 took stays, and an `assert` on it
    goes. Code that computes with the version gets "1.15.5"; code that only shows it gets today's.
    """,
    examples=[
        Example(
            """
            import tensorflow as tf

            assert tf.__version__[0] == "1"
            w = tf.Variable(2.0)
            if int(tf.__version__.split(".")[1]) < 12:
                double = tf.mul(w, 2.0)
            else:
                double = tf.multiply(w, 2.0)
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(double))
            """,
            """
            import tensorflow as tf

            w = tf.Variable(2.0)


            @tf.function(autograph=False)
            def double_step():
                return tf.multiply(w, 2.0)


            print(double_step().numpy())
            """,
        )
    ],
)
rule.check(apply_simplifications)

_VERSION = "1.15.5"
_NAMES = ("tf.__version__", "tf.VERSION", "tf.version.VERSION")
_WRITTEN = r"(tf|tensorflow)\.(__version__|(version\.)?VERSION)"
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {"int": int, "float": float, "str": str}
_FUNCTIONS |= dict.fromkeys(
    ("LooseVersion", "StrictVersion", "Version", "parse", "parse_version"),
    lambda text: (*map(int, re.findall(r"\d+", text)), 0, 0)[:3],
)


def _on_tf1(node: ast.expr) -> Any:
    """The value of an expression over constants and the version. Else a LookupError."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Attribute() if re.fullmatch(_WRITTEN, ast.unparse(node)):
            return _VERSION
        case ast.UnaryOp(ast.Not(), operand):
            return not _on_tf1(operand)
        case ast.BoolOp(op, values):
            return (all if isinstance(op, ast.And) else any)(_on_tf1(v) for v in values)
        case ast.Compare(left, [op], [right]):
            return _COMPARISONS[type(op)](_on_tf1(left), _on_tf1(right))
        case ast.Subscript(whole, ast.Slice(None, ast.Constant(end), None)):
            return _on_tf1(whole)[:end]
        case ast.Subscript(whole, ast.Constant(index)):
            return _on_tf1(whole)[index]
        case ast.Call(ast.Attribute(text, "split" | "startswith" | "join" as name), [given], []):
            return getattr(str, name)(_on_tf1(text), _on_tf1(given))
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [given], []):
            return _FUNCTIONS[name](_on_tf1(given))
    raise LookupError


def _branch_taken(statement: ast.If) -> list[ast.stmt] | None:
    try:
        return statement.body if _on_tf1(statement.test) else statement.orelse
    except (LookupError, TypeError, ValueError):
        return None


def _stops(block: list[ast.stmt]) -> bool:
    """A program that refuses TF 1.15 was written for TF2's `compat.v1`."""
    return any(re.match(r"raise\b|(sys\.)?exit\(", ast.unparse(inner)) for inner in block)


def _keep_branch(program: Program, call: Call, statement: ast.If, taken: list[ast.stmt]) -> None:
    editor = program.editor(call.site.frame)
    while taken and isinstance(taken[0], ast.If) and editor.is_elif(taken[0]):
        if (inner := _branch_taken(taken[0])) is None or _stops(inner):
            break
        taken = inner
    if any(map(editor.is_elif, (statement, *taken[:1]))):
        editor.replace(statement.test, str(taken is statement.body))
    elif taken:
        editor.rewrite(statement, lambda view: editor.block(taken, view))
    else:
        editor.remove(statement)


def _is_only_shown(call: Call) -> bool:
    parent = call.site.frame.source.parents.get(call.site.node)
    is_taken_apart = isinstance(parent, ast.Attribute | ast.Subscript | ast.Compare)
    callee = ast.unparse(parent.func).rpartition(".")[2] if isinstance(parent, ast.Call) else ""
    return not is_taken_apart and callee not in _FUNCTIONS.keys() - {"str"}


@rule.attribute(*_NAMES, reference="tf.__version__")
def version(call: Call) -> Value:
    statement = call.site.action.statement
    if not call.builds_graph or _is_only_shown(call):
        return call.opaque()
    in_test = call.site.node in ast.walk(getattr(statement, "test", ast.Pass()))
    in_test = in_test and not call.is_dry_run
    taken = _branch_taken(statement) if in_test and isinstance(statement, ast.If) else None
    if in_test and isinstance(statement, ast.Assert):
        call.remove_statement()
    elif taken is None:
        call.replace(f'"{_VERSION}"')
    elif isinstance(statement, ast.If) and not _stops(taken):
        call.rule = rule.id
        simplify(call, lambda program, _: _keep_branch(program, call, statement, taken))
    return call.opaque()
