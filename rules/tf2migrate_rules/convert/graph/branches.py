"""For rules whose op calls a function of the program, as a branch or a loop body."""

from dataclasses import replace

from tf2migrate.rule import (
    NONE,
    Call,
    Container,
    Items,
    Node,
    Role,
    Trait,
    Value,
    nodes_in,
)


def inside_branch(call: Call, function: Value | None, *values: Value, **named: Value) -> Value:
    call.trace.facts.branch_functions.append(getattr(function, "node", None))
    with call.state.changed(in_branch=True):
        return call.invoke(function or NONE, *values, **named)


def tensors_like(call: Call, model: Value, inputs: list[Value | None]) -> Value:
    """New tensors in the structure of `model`."""
    content = model.content() if isinstance(model, Container) else None
    if isinstance(model, Container) and isinstance(content, Items) and not content.rest:
        items = [tensors_like(call, item, inputs) for item in content.known]
        return call.tuple_of(items, model.fields) if model.kind == "tuple" else call.list_of(items)
    if isinstance(model, Container) and model.kind == "dict":
        entries = call.entries(model)
        made = (replace(entry, value=tensors_like(call, entry.value, inputs)) for entry in entries)
        return call.dict_of(made)
    if isinstance(model, Node) and model.role is Role.OP:
        return call.node(Role.OP, inputs=inputs)
    plain = not isinstance(model, Container) and not any(
        n.has(Trait.STRUCTURED) for n in nodes_in(model)
    )
    return call.tensor(Trait.NONE if plain else Trait.STRUCTURED, inputs)
