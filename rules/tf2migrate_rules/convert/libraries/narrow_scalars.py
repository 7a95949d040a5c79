"""Finds where a fetched float32 scalar meets a Python number, which made it float64."""

import ast
import struct
from collections.abc import Iterator
from enum import Flag, auto

from tf2migrate.rule import Editor, Node, Unknown, is_path, nodes_in, within
from tf2migrate_rules.convert.libraries.library_uses import Use, Uses, called_name, files_of
from tf2migrate_rules.convert.libraries.one_element_arrays import is_only_shown
from tf2migrate_rules.convert.libraries.possible_arrays import fetches_behind
from tf2migrate_rules.convert.libraries.provenance import Origin
from tf2migrate_rules.convert.libraries.provenance_by_name import Fetched, ProvenanceByName
from tf2migrate_rules.convert.libraries.scalars import counts_steps, is_scalar

_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.Pow
_REDUCTIONS = "amax amin average max mean median min norm std sum var".split()
_NUMBERS = ("len", "int", "float", "item", "promoted")
_OF_ARRAYS = ("astype", "copy", "dot", "flatten", "reshape")


class Is(Flag):
    """What an expression may be."""

    NUMBER = auto()  # Python's, or what has been widened.
    SCALAR = auto()  # It comes from a run, and has no axis.
    RESULT = auto()  # It comes from a run, and perhaps has none.
    OTHER = auto()


_NARROW = Is.SCALAR | Is.RESULT


class NarrowScalars:
    def __init__(self, uses: Uses) -> None:
        self.uses, self.provenance = uses, uses.index.provenance
        self.known: dict[ast.AST, Is] = {}
        self._fetched: dict[ast.AST, bool] = {}
        self.editors = [editor for _, editor in files_of(uses.program)]
        assignments = (node for e in self.editors for node in e.source.nodes(ast.Assign))
        # The analysis no longer counts these as fetched.
        self.reduced = {ast.unparse(a.targets[0]) for a in assignments if _reduced(a.value)}

    def _parent(self, node: ast.AST) -> ast.AST:
        return next(editor.parents[node] for editor in self.editors if node in editor.parents)

    def _is_fetched(self, node: ast.expr) -> bool:
        """Or holds or was computed from what is. This is quick, and rules out most expressions."""
        if node not in self._fetched:
            self._fetched[node] = False
            self._fetched[node] = self._shows_fetched(node)
        return self._fetched[node]

    def _shows_fetched(self, node: ast.expr) -> bool:
        if whole := _reduced(node):
            return self._is_fetched(whole)
        if isinstance(node, ast.BinOp | ast.UnaryOp):
            parts = ast.iter_child_nodes(node)
            return any(self._is_fetched(part) for part in parts if isinstance(part, ast.expr))
        if isinstance(node, ast.Name) and node.id in self.reduced:
            wholes = filter(None, map(_reduced, self.provenance.of(node)))
            if any(map(self._is_fetched, wholes)):
                return True
        if isinstance(self.provenance, ProvenanceByName):
            return self._is_fetched_by_name(self.provenance, node)
        held = (part for read in self.provenance.reads[node] for part in within(read.value))
        return any(fetches_behind(self.uses, node)) or any(
            isinstance(part, Unknown) and part.fetched for part in held
        )

    def _is_fetched_by_name(self, provenance: ProvenanceByName, node: ast.expr) -> bool:
        origins = provenance.of(node.value if isinstance(node, ast.Subscript) else node)
        lists = [origin for origin in origins if isinstance(origin, ast.List)]
        added = (item for made in lists for item in provenance.added_to(made))
        return Fetched() in origins or any(map(self._is_fetched, added))

    def kind(self, node: ast.expr) -> Is:
        if node not in self.known:
            self.known[node] = found = Is(0)
            if is_path(node) and any(nodes_in(read.value) for read in self.provenance.reads[node]):
                found = Is.OTHER
            elif self._is_item_total(node):
                found = Is.NUMBER
            for source, indices in () if found else self.provenance.sources(node):
                is_item = bool(indices) and isinstance(source, Node)
                found |= Is.RESULT if is_item else self._kind(source, node)
            self.known[node] = found
        return self.known[node]

    def _kind(self, source: Origin, node: ast.expr) -> Is:
        match source:
            case Node():
                return _of_fetches([source])
            case ast.Constant(value):
                return Is(0) if value is None else Is.OTHER if type(value) is str else Is.NUMBER
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
                one, other = self.kind(left), self.kind(right)
                if Is.OTHER in one | other:
                    return Is.OTHER
                if Is.RESULT in one | other and not self._adds_up(source):
                    return Is.RESULT
                return Is.NUMBER if Is.NUMBER in one | other else one | other
            case ast.Attribute(attr="shape" | "size") | ast.Subscript(ast.Attribute(attr="shape")):
                return Is.NUMBER
            case ast.Call() if called_name(source) in _NUMBERS:
                return Is.NUMBER
            case ast.Call(ast.Name("sum")):
                return Is.NUMBER
            case ast.Call() if (whole := _reduced(source)) and self._holds_floats(whole):
                return Is.SCALAR
            case ast.Compare() | ast.JoinedStr() | ast.List() | ast.Tuple() | Fetched():
                return Is.OTHER  # The bridge gives what it fetches the old promotion itself.
        if self._is_fetched(node):
            is_item = isinstance(source, ast.For | ast.Subscript) and not _is_array(source)
            fetches = list(fetches_behind(self.uses, node))
            return _of_fetches(fetches) if is_item and fetches else Is.RESULT
        return Is.OTHER if _is_array(source) else Is.NUMBER

    def _is_item_total(self, node: ast.expr) -> bool:
        """As in `totals[key] += x`. Those in a list or a dict start as Python's numbers."""
        if not isinstance(node, ast.Subscript) or not isinstance(node.ctx, ast.Store):
            return False
        origins = self.provenance.of(node.value)
        return not any(_is_array(one) or isinstance(one, Node | Fetched) for one in origins)

    def _holds_floats(self, values: ast.expr) -> bool:
        """Whether they are fetched, and no mere count of matches."""
        return self._is_fetched(values) and not any(
            isinstance(origin, ast.Compare) or called_name(origin) in ("equal", "argmax")
            for origin in self.provenance.of(values)
        )

    def _adds_up(self, node: ast.AST) -> bool:
        """Whether it is part of the update of a total that starts as a Python number."""
        while isinstance(node, ast.BinOp | ast.UnaryOp):
            node = self._parent(node)
        totals: list[ast.expr] = []
        match node:
            case ast.AugAssign(target):
                totals = [target]
            case ast.Assign([target], value):
                parts = (part for part in ast.walk(value) if isinstance(part, type(target)))
                totals = [part for part in parts if ast.unparse(part) == ast.unparse(target)]
        starts = (start for total in totals for start, _ in self.provenance.sources(total))
        is_item = any(map(self._is_item_total, totals))
        return is_item or any(isinstance(start, ast.Constant) for start in starts)

    def operands(self, editor: Editor, node: ast.AST) -> Iterator[ast.expr]:
        """Those of an operation that numpy used to widen, where that may show."""
        match node:
            case ast.Compare(left, [op], [right]) if not isinstance(op, ast.In | ast.NotIn):
                for one, other in ((left, right), (right, left)):
                    if self._is_fetched(one) and self._may_round(other):
                        yield from [one] * (Is.SCALAR in self.kind(one))
            case ast.AugAssign(left, op, right) | ast.BinOp(left, op, right):
                for one, other in ((right, left), (left, right)):
                    if isinstance(getattr(one, "ctx", None), ast.Store):
                        continue
                    if isinstance(op, _ARITHMETIC) and self._is_widened(editor, node, one, other):
                        yield one
                        return

    def _is_widened(self, editor: Editor, node: ast.AST, one: ast.expr, other: ast.expr) -> bool:
        if not self._is_fetched(one) or not (kind := self.kind(one)) & _NARROW:
            return False
        if Is.NUMBER not in self.kind(other) or (Is.RESULT in kind and not self._adds_up(node)):
            return False
        while isinstance(outer := editor.parents[node], ast.BinOp | ast.UnaryOp):
            if isinstance(outer.op, ast.Mod) and getattr(outer, "right", None) is node:
                break
            node = outer
        if not isinstance(node, ast.expr):
            return True
        # With an array it went back to float32.
        return self.kind(node) != Is.OTHER and not is_only_shown(self.uses, editor, node)

    def _may_round(self, limit: ast.expr) -> bool:
        """Whether it is a float that float32 cannot hold, as in `accuracy >= 0.9`."""
        if self._is_fetched(limit):
            return False
        values = [getattr(origin, "value", origin) for origin in self.provenance.of(limit)]
        return self.kind(limit) == Is.NUMBER and any(
            not isinstance(value, int | float) or _rounds(value) for value in values
        )

    def sums(self) -> Iterator[tuple[Use, ast.expr]]:
        """Python's own `sum` starts from the number 0. Each comes with its terms, or their form."""
        for use in self.uses.named("sum"):
            is_own = isinstance(use.node, ast.Name) and not self.uses.dotted(use.frame, use.node)
            if is_own and len(use.args) == 1 and called_name(use.args[0]) != "map":
                values, is_lazy = (
                    getattr(use.args[0], "elt", use.args[0]),
                    hasattr(use.args[0], "elt"),
                )
                if self._holds_floats(values) and (not is_lazy or self.kind(values) & _NARROW):
                    yield use, values


def _of_fetches(fetches: list[Node]) -> Is:
    if all(map(counts_steps, fetches)):
        return Is.OTHER
    return Is.SCALAR if all(map(is_scalar, fetches)) else Is.RESULT


def _rounds(number: float) -> bool:
    return abs(number) < 2**24 and struct.unpack("f", struct.pack("f", number))[0] != number


def _reduced(node: Origin) -> ast.expr | None:
    """The `x` of `np.mean(x)` or `x.mean()`."""
    match node:
        case ast.Call(ast.Attribute(owner, name), given, []) if name in _REDUCTIONS:
            is_function = ast.unparse(owner) in ("np", "numpy", "np.linalg")
            return (*given, owner)[0] if len(given) == is_function else None
    return None


def _is_array(source: Origin) -> bool:
    if isinstance(source, ast.Subscript):
        return any(isinstance(part, ast.Slice) for part in ast.walk(source.slice))
    callee = ast.unparse(source.func) if isinstance(source, ast.Call) else ""
    return callee.startswith(("np.", "numpy.", "tf.")) or called_name(source) in _OF_ARRAYS
