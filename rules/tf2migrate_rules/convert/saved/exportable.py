"""What the rules for exports share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from tf2migrate.rule import Call, Node, Role, Value, ancestors, in_order, nodes_in


def check_exportable(call: Call, nodes: Iterable[Node]) -> None:
    for node in in_order(nodes):
        if node.symbol.startswith("Table."):
            raise call.refuse(
                f"This exports the table that line {node.site.span.line} reads, which has no "
                "rewrite. Look the values up before they go into the exported model."
            )


@dataclass
class Exports:
    """The program's exports, each with the tensor names that its file has."""

    all: list[tuple[Call, set[str]]] = field(default_factory=list)


def needed_inputs(outputs: Value | None, given: Collection[Node] = ()) -> list[Node]:
    needs = ancestors(nodes_in(outputs), stop=lambda node: node in given)
    return in_order(n for n in needs if n.role is Role.PLACEHOLDER and n not in given)


def export(call: Call, inputs: Value, outputs: Value, names: Iterable[str]) -> None:
    """Hand these graph values to the support file."""
    given = nodes_in(inputs)
    if any(node.role is not Role.PLACEHOLDER and not node.inputs for node in given):
        raise call.refuse("An input of this export is a variable or a constant. Use a placeholder.")
    for node in needed_inputs(outputs, given):
        if not node.default:
            raise call.refuse(
                f"This export needs the placeholder of line {node.site.span.line}, which is not "
                "among its inputs. List it there, or give it a default."
            )
    needs = ancestors(nodes_in(outputs), stop=lambda node: node in given)
    check_exportable(call, needs.difference(given))
    call.trace.state(Exports).all.append((call, set(names)))
    call.trace.facts.uses_store = True
    call.trace.facts.exported += [*given, *nodes_in(outputs)]
    call.acts()
