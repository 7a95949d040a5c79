"""Arithmetic on numpy scalars, whose result types changed in numpy 2."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from tf2migrate.rule import (
    Const,
    Editor,
    Example,
    Frame,
    Node,
    Program,
    Rule,
    is_path,
    options,
)
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, files_of
from tf2migrate_rules.convert.libraries.narrow_scalars import NarrowScalars
from tf2migrate_rules.convert.libraries.possible_arrays import fetches_behind
from tf2migrate_rules.convert.libraries.scalars import is_small_counter

rule = Rule(
    "scalar-promotion",
    "numpy 2 gives this arithmetic another type. A Python number keeps the old one.",
    """
    A running total of fetched losses now stays float32 and drifts, a float32 array times
    `np.sqrt(2.0)` becomes float64, and a sum with `np.uint8(200)` wraps around. The rewrite is made
    only where the source shows the types, or that an array comes from a file, also through
    arguments and returns. An array's largest or least item is always widened, and so is a fetched
    step count in a product. So is a fetched scalar that meets a Python number, in `sum` or in a
    test such as `accuracy >= 0.9` too, unless the result is only printed.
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
# A small integer type, or a file, whose arrays may have one.
_NARROW_TYPE = re.compile(
    r"(?<!tf\.)\bu?int(8|16)\b|(?<!json\.)\b(load|fromfile|imread|loadmat|load_data)\("
)
_SIZE = re.compile(r"(len|int|float)\([^()]*\)")
_MULTIPLYING = (ast.Mult, ast.Pow, ast.LShift)
_GROWING = (ast.Add, ast.Sub, *_MULTIPLYING)


class _Scalars:
    def __init__(self, program: Program) -> None:
        self.uses = Uses(program)
        self.provenance = self.uses.index.provenance
        self.reads = self.provenance.reads
        self.program = program

    @cached_property
    def with_attributes(self) -> set[object]:
        return {
            read.write.cell
            for _, editor in files_of(self.program)
            for node in editor.source.nodes(ast.Attribute)
            for read in self.reads.get(node.value, ())
        }

    def is_number(self, node: ast.expr) -> bool:
        if isinstance(node, ast.BinOp):
            return self.is_number(node.left) and self.is_number(node.right)
        if isinstance(node, ast.UnaryOp):
            return self.is_number(node.operand)
        values = [option for read in self.reads[node] for option in options(read.value)]
        known = bool(values) and all(isinstance(value, Const) for value in values)
        return isinstance(node, ast.Constant) or known

    def is_integer(self, node: ast.expr) -> bool:
        parts = (part for part in ast.walk(node) if isinstance(part, ast.Constant))
        return self.is_number(node) and all(isinstance(part.value, int) for part in parts)

    @cached_property
    def _named_extremes(self) -> set[str]:
        return {
            ast.unparse(node.targets[0])
            for _, editor in files_of(self.program)
            for node in editor.source.nodes(ast.Assign)
            if _is_whole_extreme(node.value)
        }

    def is_extreme(self, node: ast.expr) -> bool:
        """Whether it is the largest or least item of an array, which has the array's type."""
        if isinstance(node, ast.Name) and node.id in self._named_extremes:
            return all(map(_is_whole_extreme, self.provenance.of(node)))
        return _is_whole_extreme(node)

    def is_scalar(self, node: ast.expr) -> bool:
        """Whether it is surely no array: a number or a length."""
        return self.is_number(node) or all(
            isinstance(origin, ast.Constant)
            or (isinstance(origin, ast.expr) and _SIZE.fullmatch(ast.unparse(origin)))
            for origin in self.provenance.of(node)
        )

    def is_single(self, node: ast.expr) -> bool:
        origins = [o for o in self.provenance.of(node) if not isinstance(o, ast.Constant)]
        texts = [ast.unparse(origin) if isinstance(origin, ast.expr) else "" for origin in origins]
        return bool(texts) and all(map(_SINGLE.fullmatch, texts))

    @cached_property
    def _names_narrow_type(self) -> bool:
        return any(_NARROW_TYPE.search(editor.source.text) for _, editor in files_of(self.program))

    def is_narrow(self, node: ast.expr) -> bool:
        """Whether it is an item of an array that may have a small integer type."""
        if not self._names_narrow_type or not isinstance(node, ast.Name | ast.Subscript):
            return False
        if any(isinstance(part, ast.Slice) for part in ast.walk(node)):
            return False
        # One step only, since following a counter through its loops takes long.
        bound = {read.write.action.statement for read in self.reads[node]}
        items: list[ast.AST] = [node] if isinstance(node, ast.Subscript) else [*bound]
        items += [item.value for item in items if isinstance(item, ast.Assign)]
        arrays = [item.iter for item in items if isinstance(item, ast.For)]
        arrays += [item.value for item in items if isinstance(item, ast.Subscript)]
        return any(map(self.is_narrow_array, arrays))

    def is_beyond_a_byte(self, number: ast.expr) -> bool:
        values = [getattr(origin, "value", None) for origin in self.provenance.of(number)]
        sizes = [value for value in values if type(value) is int]
        is_negative = isinstance(number, ast.UnaryOp)
        return len(sizes) == len(values) > 0 and (is_negative or max(sizes) > 255)

    def is_narrow_array(self, node: ast.expr) -> bool:
        if ast.unparse(getattr(node, "func", node)).endswith(("wide_enough", "widened")):
            return False  # It was bridged before.
        made = self.provenance.of(node) if self._names_narrow_type else ()
        return any(isinstance(m, ast.Call) and _NARROW_TYPE.search(ast.unparse(m)) for m in made)

    def is_loss(self, node: ast.expr) -> bool:
        """Whether it only ever holds fetched means, or plain arithmetic on them."""
        fetched = [o for o in self.provenance.of(node) if not isinstance(o, ast.Constant)]
        return bool(fetched) and all(map(_is_whole_mean, fetched))

    def promotion(self, editor: Editor, operand: ast.expr) -> str:
        """A term of a plain total needs no helper."""
        user = editor.parents[operand]
        if isinstance(user, ast.BinOp) and user.left is operand:
            user = editor.parents[user] if isinstance(user.op, ast.Mult | ast.Div) else user
        is_term = isinstance(user, ast.AugAssign) and isinstance(user.op, ast.Add)
        if is_term and self.is_loss(operand) and self.starts_as_number(user.target):  # type: ignore[attr-defined]
            return "float({})"
        return "support.promoted({})"

    def is_count(self, node: ast.expr) -> bool:
        return is_path(node) and any(map(is_small_counter, fetches_behind(self.uses, node)))

    def starts_as_number(self, total: ast.expr) -> bool:
        """And is never asked for an attribute, which a Python float would lack."""
        reads = self.reads[total]
        origins = (origin for read in reads for origin in read.write.origins())
        plain = all(read.write.cell not in self.with_attributes for read in reads)
        if isinstance(total, ast.Subscript) and isinstance(total.slice, ast.Constant):
            return plain and any(isinstance(o, ast.Constant) for o in self.provenance.of(total))
        return plain and any(isinstance(origin.value, Const) for origin in origins)

    def casts(self, node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
        if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add):
            term = node.value.left if isinstance(node.value, ast.BinOp) else node.value
            if self.is_narrow(term) and self.starts_as_number(node.target):
                yield term, "support.widened({})"
        elif isinstance(node, ast.BinOp):
            for one, other in ((node.left, node.right), (node.right, node.left)):
                if isinstance(one, ast.Call) and len(one.args) == 1:
                    called, given = ast.unparse(one.func), one.args[0]
                    if _DOUBLE.fullmatch(called) and self.is_scalar(given):
                        yield from [(one, "float({})")] * self.is_single(other)
                    elif _NARROW.fullmatch(called) and self.is_number(given):
                        yield from [(one, "int({})")] * self.is_number(other)
                if isinstance(node.op, _MULTIPLYING) and self.is_count(one):
                    yield one, "support.widened({})"
                elif isinstance(node.op, _GROWING) and self.is_integer(other):
                    if self.is_narrow(one) or self.is_extreme(one):
                        yield one, "support.widened({})"
                    elif self.is_beyond_a_byte(other) and self.is_narrow_array(one):
                        yield one, f"support.wide_enough({{}}, {ast.unparse(other)})"


def _is_whole_extreme(call: object) -> bool:
    match call:
        case ast.Call(ast.Attribute(owner, "max" | "min" | "amax" | "amin"), given, []):
            return len(given) == (ast.unparse(owner) in ("np", "numpy"))
    return False


def _is_whole_mean(node: object) -> bool:
    call = node.call if isinstance(node, Node) else None
    return bool(call and call.name.endswith("reduce_mean") and len(call.arguments) == 1)


def _casts(program: Program) -> dict[ast.expr, tuple[Frame, str]]:
    scalars = _Scalars(program)
    narrow = NarrowScalars(scalars.uses)
    found: dict[ast.expr, tuple[Frame, str]] = {}
    for frame, editor in files_of(program):
        nodes = frame.source.nodes
        for node in (*nodes(ast.AugAssign), *nodes(ast.BinOp), *nodes(ast.Compare)):
            found |= {operand: (frame, form) for operand, form in scalars.casts(node)}
            for operand in narrow.operands(editor, node):
                found.setdefault(operand, (frame, scalars.promotion(editor, operand)))
    for use, terms in narrow.sums():
        is_list = terms is use.args[0]
        found[terms] = use.frame, "map(support.promoted, {})" if is_list else "support.promoted({})"
    return found


@rule.check
def keep_types(program: Program) -> None:
    if not program.has_old_libraries:
        return
    for operand, (frame, template) in program.cached(_casts).items():
        Use(Uses(program), frame, operand).wrap(operand, template)
