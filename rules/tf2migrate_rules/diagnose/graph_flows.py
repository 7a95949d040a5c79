"""The gradients that a TF1 graph asks for, in the form that the diagnoses of TF2 code use."""

from tf2migrate.rule import Flow, Gradient, Node, Program, Role, Trace, Trait, ancestors, in_order


def has_weights(node: Node) -> bool:
    if node.role is Role.VARIABLE:
        return not node.has(Trait.UNTRAINABLE) and node.symbol.endswith("ariable")
    return node.has(Trait.VARYING) and ".layers." in node.symbol


def graph_flows(program: Program) -> list[Flow]:
    """One flow for each call. "All trainable variables" are those behind the loss."""
    return list(program.trace.cached(_flows)) if program.builds_graph else []


def _flows(trace: Trace) -> list[Flow]:
    by_call: dict[object, list[Node]] = {}
    for node in trace.nodes:
        if node.has(Trait.GRADIENT):
            by_call.setdefault(node.call, []).append(node)
    return [_flow(nodes) for nodes in by_call.values()]


def _flow(results: list[Node]) -> Flow:
    first = results[0]
    targets = list(first.targets)
    sources = [source for node in results for source in node.sources]
    if any(source.call is first.call for source in sources):
        sources = in_order(filter(has_weights, ancestors(targets, control=False)))
    return Flow(Gradient(first.site, targets, sources, None, results))
