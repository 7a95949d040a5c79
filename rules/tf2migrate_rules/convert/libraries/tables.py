"""Tells which expressions may be pandas' tables, columns and groups."""

import ast

from tf2migrate_rules.convert.libraries.library_uses import Use, called_name
from tf2migrate_rules.convert.libraries.provenance import Step

_GIVING_TABLES = "copy drop dropna drop_duplicates fillna merge reset_index sort_values".split()
_GIVING_SERIES = ("Series", "Index", "date_range", "to_datetime", "to_numeric", "cut", "qcut")
_REDUCING = """all any count first idxmax idxmin last mad max mean median min nunique pop prod
quantile size std sum var""".split()
_LEAVING = "argmax argmin corr dot item items squeeze to_dict to_list tolist".split()
_GIVING_VALUES = ("values", "to_numpy", "as_matrix", "unique")
_PICKING_MANY = "arange between contains isin isna isnull list notna notnull range where".split()


def is_table(use: Use, node: ast.expr) -> bool:
    callees = [getattr(origin, "func", origin) for origin in use.uses.origins(node)]
    return any(
        use.uses.dotted(use.frame, callee).startswith("pandas.")
        or getattr(callee, "attr", "") in (*_GIVING_TABLES, "read_csv", "DataFrame")
        for callee in callees
        if isinstance(callee, ast.AST)
    )


def is_column(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice | ast.Tuple)


def is_grouped(use: Use) -> bool:
    callees = [getattr(origin, "func", None) for origin in use.uses.origins(use.receiver)]
    callees.append(getattr(use.receiver, "func", None))
    return any(getattr(callee, "attr", "") == "groupby" for callee in callees)


def owner_of(node: ast.expr) -> ast.expr:
    return node.value if isinstance(node, ast.Subscript) else node


def ranks_of(use: Use, node: ast.expr, with_values: bool = False) -> set[int]:
    """The numbers of axes that it may have if it comes from pandas. Groups have one more."""
    return _Ranks(use, with_values).of(node) if use.uses.imports("pandas") else set()


def _group(source: Step, name: ast.expr) -> Step:
    """In `for key, group in table.groupby(...)`, a group is like the table."""
    match source[0]:
        case ast.For(ast.Tuple([_, group]), ast.Call(ast.Attribute(table, "groupby"))):
            if ast.unparse(group) == ast.unparse(name):
                return ast.Subscript(table, ast.Slice()), ()
    return source


class _Ranks:
    def __init__(self, use: Use, with_values: bool) -> None:
        self.use, self.with_values = use, with_values  # Whether their arrays count too.
        self.provenance = use.uses.index.provenance
        self.known: dict[ast.AST, set[int]] = {}

    def of(self, node: ast.expr) -> set[int]:
        if node not in self.known:
            self.known[node] = set()
            sources = {_group(one, node) for one in self.provenance.sources(node, ast.Subscript)}
            self.known[node] = {rank for one in sources for rank in self._of(one) if rank >= 0}
        return self.known[node]

    def _of(self, source: Step) -> set[int]:
        match source:
            case ast.Call(_, [_, *_] as tables) as call, (place,):
                if share := {"train_test_split": 2, "shuffle": 1}.get(called_name(call)):
                    return self.of(tables[min(place // share, len(tables) - 1)])
            case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right), ():
                return self.of(left) | self.of(right)
            case ast.Subscript(owner, index), ():
                singles = sum(not self._is_many(key) for key in getattr(index, "elts", [index]))
                return {rank - singles * (type(index) is not ast.List) for rank in self.of(owner)}
            case ast.Call(callee) as call, () if self._is_of_pandas(callee):
                return {1 if called_name(call) in _GIVING_SERIES else 2}
            case ast.Call(ast.Attribute(owner, name)), () if name not in _LEAVING:
                change = (name in ("groupby", "rolling", "to_frame")) - (name in _REDUCING)
                return {rank + change for rank in self._of_owner(owner, name)}
            case ast.Attribute(owner, name), () if name not in ("shape", "size", "ndim", "name"):
                ranks = self._of_owner(owner, name)
                if name in ("loc", "iloc", "ix", "at", "iat", "T", "str", "dt", "values"):
                    return ranks
                return {max(rank - 1, 1) for rank in ranks if rank}  # A column, or the index.
        return set()

    def _of_owner(self, owner: ast.expr, member: str) -> set[int]:
        return self.of(owner) if self.with_values or member not in _GIVING_VALUES else set()

    def _is_of_pandas(self, callee: ast.expr) -> bool:
        dotted = self.use.uses.dotted(self.use.frame, callee)
        return dotted.startswith("pandas.") or getattr(callee, "attr", "").startswith("read_csv")

    def _is_many(self, key: ast.expr) -> bool:
        """Whether it picks rows or columns, rather than one of them."""
        return any(
            isinstance(source, ast.Slice | ast.List | ast.ListComp | ast.Compare)
            or isinstance(getattr(source, "op", None), ast.BitAnd | ast.BitOr | ast.Invert)
            or called_name(source) in _PICKING_MANY
            for source, _ in self.provenance.sources(key)
        ) or any(self.of(key))
