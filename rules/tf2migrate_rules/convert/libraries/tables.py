"""Tells which expressions may be pandas' tables, columns and groups."""

import ast

from tf2migrate_rules.convert.libraries.library_uses import Use

_GIVING_TABLES = "copy drop dropna drop_duplicates fillna merge reset_index sort_values".split()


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
