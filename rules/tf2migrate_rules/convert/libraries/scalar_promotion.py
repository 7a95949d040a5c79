"""Arithmetic on numpy scalars, whose result types changed in numpy 2."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from tf2migrate.rule import Const, Example, Node, Program, Rule, is_path, options
from tf2migrate_rules.convert.libraries.library_uses import Uses, files_of

rule = Rule(
    "scalar-promotion",
    "numpy 2 gives this arithmetic another type. A Python number keeps the old one.",
    """
    A running total of fetched losses now stays float32 and drifts, a float32 array times
    `np.sqrt(2.0)` becomes float64, and a sum with `np.uint8(200)` wraps around. The rewrite is made
    only where the source shows the types, also through arguments and returns: scalars from data
    are not seen.
    """,
    examples=[
        Example(
            """
            import numpy as np
            import tensorflow as tf

            w = tf.Variable(np.ones(2).astype(np.float32) / np.sqrt(2.0))
            with tf.Session() as sess:
                sess.run(tf.global_variables_initializer())
                print(sess.run(w).itemsize)
            """,
            """
            import numpy as np
            import tensorflow as tf

            w = tf.Variable(np.ones(2).astype(np.float32) / float(np.sqrt(2.0)))
            print(w.numpy().itemsize)
            """,
        )
    ],
)

_SINGLE = re.compile(r".*\.astype\(.*float32.*\)|(np|numpy)\.\w+\(.*, (dtype=)?\S*float32\S?\)")
_DOUBLE = re.compile(r"(np|numpy)\.(sqrt|exp|log)")
_NARROW = re.compile(r"(np|numpy)\.u?int(8|16)")
_WHOLE_REDUCTIONS = ("reduce_mean", "reduce_sum")


class _Scalars:
    def __init__(self, program: Program) -> None:
        self.provenance = Uses(program).index.provenance
        self.reads = self.provenance.reads
        self.program = program

    @cached_property
    def with_attributes(self) -> set[object]:
        return {
            read.write.cell
            for _, editor in files_of(self.program)
            for node in editor.parents
            if isinstance(node, ast.Attribute)
            for read in self.reads.get(node.value, ())
        }

    def is_number(self, node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):
            return self.is_number(node.left) and self.is_number(node.right)
        values = [option for read in self.reads[node] for option in options(read.value)]
        known = bool(values) and all(isinstance(value, Const) for value in values)
        return isinstance(node, ast.Constant) or known

    def is_loss(self, node: ast.expr) -> bool:
        """Whether a name only ever holds fetched scalars, or plain arithmetic on them."""
        origins = self.provenance.of(node) if is_path(node) else set()
        fetched = [origin for origin in origins if not isinstance(origin, ast.Constant)]
        return bool(fetched) and all(map(_is_whole_reduction, fetched))

    def starts_as_number(self, total: ast.expr) -> bool:
        """And is never asked for an attribute, which a Python float would lack."""
        reads = self.reads[total]
        origins = (origin for read in reads for origin in read.write.origins())
        plain = all(read.write.cell not in self.with_attributes for read in reads)
        return plain and any(isinstance(origin.value, Const) for origin in origins)

    def casts(self, node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
        if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add):
            term = node.value.left if isinstance(node.value, ast.BinOp) else node.value
            if self.is_loss(term) and self.starts_as_number(node.target):
                yield term, "float({})"
        elif isinstance(node, ast.BinOp):
            for one, other in ((node.left, node.right), (node.right, node.left)):
                if isinstance(one, ast.Call) and len(one.args) == 1 and self.is_number(one.args[0]):
                    called = ast.unparse(one.func)
                    if _DOUBLE.fullmatch(called) and _SINGLE.fullmatch(ast.unparse(other)):
                        yield one, "float({})"
                    elif _NARROW.fullmatch(called) and self.is_number(other):
                        yield one, "int({})"


def _is_whole_reduction(node: object) -> bool:
    call = node.call if isinstance(node, Node) else None
    return bool(call and call.name.endswith(_WHOLE_REDUCTIONS) and len(call.arguments) == 1)


@rule.check
def keep_types(program: Program) -> None:
    if not program.builds_graph:
        return
    scalars = _Scalars(program)
    for frame, editor in files_of(program):
        for node in editor.parents:
            for operand, template in scalars.casts(node):
                editor.wrap(operand, template)
                program.report(frame, operand, rule.message)
