"""What no export can hold."""

from collections.abc import Iterable

from tf2migrate.rule import Call, Node, in_order


def check_exportable(call: Call, nodes: Iterable[Node]) -> None:
    for node in in_order(nodes):
        if node.symbol.startswith("Table."):
            raise call.refuse(
                f"This exports the table that line {node.site.span.line} reads, which has no "
                "rewrite. Look the values up before they go into the exported model."
            )
